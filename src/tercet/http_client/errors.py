"""Why a request failed, in words that hold no secret."""

import aiohttp


class BadSetting(aiohttp.ClientError, ValueError):
    """The environment names a proxy or certificates that cannot be used."""


def was_sent(error: aiohttp.ClientError) -> bool:
    """False only where the server cannot have acted on the request."""
    unsent = aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError | aiohttp.TooManyRedirects
    return not isinstance(error, unsent | aiohttp.InvalidURL | BadSetting)


def describe(error: aiohttp.ClientError) -> str:
    """Why a request failed. aiohttp's own text may quote a URL, with its secrets."""
    if isinstance(error, aiohttp.TooManyRedirects):
        return "It redirects in a loop"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"The proxy answered HTTP {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "Its response is not valid HTTP"
    if isinstance(error, aiohttp.InvalidURL):
        return error.description or "The URL is not valid"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return str(error.certificate_error)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return f"The proxy at {error.host}:{error.port} cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.os_error)
    return str(error) if isinstance(error, BadSetting) else "The connection broke off"
