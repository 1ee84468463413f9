"""The resources that a message names as `@uri`."""

import re
from collections.abc import Iterable, Iterator

from tercet.host.web.link import Link

_MENTION = re.compile(r"""(?<![^\s(\["'])@([A-Za-z][\w+.-]*:\S+)""")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_PUNCTUATION = ".,;:!?)]\"'”’。，、；：！？）"


def mentions(text: str, links: Iterable[Link]) -> Iterator[tuple[str, str]]:
    """Each server and URI. One whose scheme no server uses is left as text, and so is code."""
    links = list(links)
    for written in _MENTION.findall(_CODE.sub(" ", text)):
        bare = written.rstrip(_PUNCTUATION)
        spellings = [written[:end] for end in range(min(len(written), len(bare) + 4), len(bare) - 1, -1)]
        listed = ((link.name, uri) for uri in spellings for link in links if link.shelf.lists(uri))
        possible = ((link.name, bare) for link in links if _uses_scheme(link, bare))
        if found := next(listed, None) or next(possible, None):
            yield found


def _uses_scheme(link: Link, uri: str) -> bool:
    known = [each["uriTemplate"] for each in link.catalog["resourceTemplates"]]
    known += [each["uri"] for each in link.catalog["resources"]]
    return any(each.startswith(uri.partition(":")[0] + ":") for each in known)
