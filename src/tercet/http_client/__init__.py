"""Every HTTP request that Tercet makes, with one set of rules for proxies, certificates and redirects."""

from tercet.http_client.bodies import read_body
from tercet.http_client.client import HttpClient
from tercet.http_client.errors import describe, was_sent
from tercet.http_client.urls import parse_url, redirect_of, same_origin, shown

__all__ = [
    "HttpClient",
    "describe",
    "parse_url",
    "read_body",
    "redirect_of",
    "same_origin",
    "shown",
    "was_sent",
]
