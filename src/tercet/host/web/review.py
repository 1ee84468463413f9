"""What `tercet check` says of the servers."""

from collections.abc import Callable, Sequence

from tercet.check import MAX_LISTED_RESOURCES, Settings, review
from tercet.host.web.link import Link
from tercet.protocol import Json


def reviewer(links: Sequence[Link], settings: Settings | None) -> Callable[[], Json]:
    """A function for a thread, which reviews the catalogs as they are now.

    Some rules judge a server's name, so each goes by the one that `tercet check` would use.
    """
    listed = [link for link in links if link.is_listed]
    keys = {link.own_name: link.name for link in listed}
    catalogs = {
        link.own_name: link.catalog | {"resources": link.catalog["resources"][:MAX_LISTED_RESOURCES]}
        for link in listed
    }
    unchecked = [link.name for link in links if not link.is_listed]

    def report() -> Json:
        found = review(catalogs, settings).to_dict()
        for each in (*found["findings"], *found["tools"]):
            own_name, each["server"] = each["server"], keys.get(each["server"], each["server"])
            if each.get("target") == own_name:
                each["target"] = each["server"]
        return found | {"budget": settings.budget if settings else None, "unchecked": unchecked}

    return report
