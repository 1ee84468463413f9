"""What the gateway needs to pass on an upstream's skills."""

from collections.abc import Iterator

from tercet import Entry, Handler, NotFound, Request
from tercet.protocol import Json, as_dict, as_list
from tercet.skills import EXTENSION as EXTENSION
from tercet.skills import GET
from tercet.skills import LIST as LIST
from tercet.skills import METHODS as METHODS

SCHEME = "skill:"


def methods_of(capabilities: Json) -> Iterator[str]:
    if (settings := as_dict(capabilities.get("extensions")).get(EXTENSION)) is not None:
        yield from METHODS if as_dict(settings).get("directoryRead") else (LIST, GET)


def only(reviewed: dict[str, Json], method: Entry) -> Entry:
    """The method, with just these skills by URI. A skill's entry holds the digest of each of its files."""

    def is_reviewed(skill: object) -> bool:
        return reviewed.get(str(as_dict(skill).get("uri"))) == skill

    async def withhold(request: Request, call_next: Handler) -> Json:
        result = await call_next(request)
        if "skill" in result and not is_reviewed(result["skill"]):
            raise NotFound("This skill is new or has changed, and is withheld until it has been reviewed.")
        listed = (
            {"skills": list(filter(is_reviewed, as_list(result["skills"])))} if "skills" in result else {}
        )
        return {**result, **listed}

    return method.behind(withhold)
