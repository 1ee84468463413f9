"""`App`: a page, and what it asks of the host."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypedDict, get_args

from tercet.extras import beside_caller
from tercet.protocol import Json, nearest, present

Permission = Literal["camera", "microphone", "geolocation", "clipboardWrite"]

# Nothing that could end a source or a directive in the header that a host builds.
_ORIGIN = re.compile(
    r"(https?|wss?)://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:(\d+|\*))?(/[\w./~%@+-]*)?", re.I | re.A
)


class Csp(TypedDict, total=False):
    connectDomains: Sequence[str]
    resourceDomains: Sequence[str]
    frameDomains: Sequence[str]
    baseUriDomains: Sequence[str]


class App:
    """A page in which hosts that have MCP Apps show a tool's result."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        csp: Csp | None = None,
        permissions: Collection[Permission] = (),
        border: bool = True,
        domain: str | None = None,
        uri: str | None = None,
        description: str | None = None,
    ) -> None:
        """
        Args:
            path: An HTML file. A relative path starts from the file that calls this.
            csp: The origins that the page may reach. By default it reaches none.
            permissions: The browser features that it asks for.
            border: Whether the host should draw a border and a background around it.
            domain: An origin of its own, in the form that the host's documentation gives.
            uri: By default, `ui://SERVER/FILE`.
        """
        if uri is not None and not re.fullmatch(r"ui://[^\s{}]+", uri):
            raise ValueError(f"uri= takes a URI such as 'ui://shop/orders.html', not {uri!r}.")
        self.path = beside_caller(path)
        self.uri = uri
        self.description = description
        self.settings: Json = present(
            csp=_checked_csp(csp or {}) or None,
            permissions=_checked_permissions(permissions) or None,
            domain=domain,
            prefersBorder=bool(border),
        )


def _checked_csp(csp: Mapping[str, object]) -> Json:
    known, checked = list(Csp.__annotations__), {}
    if not isinstance(csp, Mapping):
        raise TypeError("csp= takes a dict, such as {'connectDomains': ['https://api.example.com']}.")
    for key, origins in csp.items():
        if key not in known:
            raise ValueError(f"csp= has no {key!r}.{nearest(key, known) or f' Use one of {known}.'}")
        if isinstance(origins, str) or not isinstance(origins, Collection):
            raise TypeError(f"csp[{key!r}] takes a list of origins.")
        for origin in origins:
            if not (isinstance(origin, str) and _ORIGIN.fullmatch(origin)):
                raise ValueError(f"csp[{key!r}]: {origin!r} is no origin such as 'https://api.example.com'.")
        checked[key] = list(origins)
    return checked


def _checked_permissions(permissions: Collection[str]) -> Json:
    known = list(get_args(Permission))
    names = [permissions] if isinstance(permissions, str) else list(permissions)
    for name in names:
        if name not in known:
            raise ValueError(f"{name!r} is no permission.{nearest(name, known) or f' Use one of {known}.'}")
    return {name: {} for name in names}
