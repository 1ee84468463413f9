"""URLs, kept as they were written."""

from contextlib import suppress
from urllib.parse import quote, urlsplit

import aiohttp
from yarl import URL


def parse_url(text: str) -> URL:
    """The path and query stay as written, as a signed URL needs. Raises `aiohttp.InvalidURL`."""
    try:
        url, parts = URL(text.strip()), urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            path, query = (quote(part, safe="%/?:@!$&'()*+,;=[]") for part in (parts.path, parts.query))
            return URL(f"{url.scheme}://{url.raw_authority}{path}{'?' if query else ''}{query}", encoded=True)
    except ValueError:
        pass
    raise aiohttp.InvalidURL("", "The URL must be http or https, with a valid host and port")


def redirect_of(response: aiohttp.ClientResponse) -> URL | None:
    if response.status in (301, 302, 303, 307, 308) and (location := response.headers.get("Location")):
        with suppress(ValueError):
            return parse_url(str(response.url.join(URL(location, encoded=True))))
    return None


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


def shown(url: URL) -> str:
    """Without the parts that can hold a secret."""
    return f"{url.scheme}://{url.host_port_subcomponent}{url.raw_path}"
