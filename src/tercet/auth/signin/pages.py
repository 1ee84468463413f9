"""The pages that a user sees while they sign in."""

from collections.abc import Sequence
from html import escape
from urllib.parse import urlsplit

from starlette.responses import HTMLResponse

from tercet.auth.pages import page
from tercet.auth.signin.clients import OAuthClient, stays_on_the_device


def error_page(reason: str, status: int) -> HTMLResponse:
    return page("You are not signed in", f"<p>{escape(reason)}</p>", status)


def consent_page(
    server_name: str,
    client: OAuthClient,
    redirect_uri: str,
    *,
    scopes: Sequence[str],
    provider: str,
    provider_scopes: Sequence[str],
    action: str,
    request: str,
) -> HTMLResponse:
    server, provider_host = escape(server_name), escape(urlsplit(provider).netloc)
    if client.fetch_again_at is None:
        origin = "It chose this name itself, and nobody has checked it."
    else:
        origin = f"It is published by <strong>{escape(urlsplit(client.id).netloc)}</strong>."
    if stays_on_the_device(redirect_uri):
        destination = "A program on this device"
        warning = "Any program on this device can use that name. Allow it only if you just asked to sign in."
    else:
        destination = escape(urlsplit(redirect_uri).netloc)
        warning = (
            f"Allow it only if you have just asked to sign in, and you trust <strong>{destination}</strong>."
        )
    may = [f"Use the tools, resources and prompts of {server} as you"]
    may += [f"Use <code>{escape(scope)}</code>, if your account has it" for scope in scopes]
    may += [f"Have {server} use <code>{escape(scope)}</code> at {provider_host}" for scope in provider_scopes]
    body = f"""
<dl>
<dt>Who is asking</dt><dd><bdi>{escape(client.name)}</bdi>. {origin}</dd>
<dt>Where your access goes</dt><dd><strong>{destination}</strong><br><code>{escape(redirect_uri)}</code></dd>
<dt>What it may do</dt><dd><ul>{"".join(f"<li>{each}</li>" for each in may)}</ul></dd>
<dt>What comes next</dt><dd>You sign in at {provider_host}.</dd>
</dl>
<p class="note">{warning}</p>
<form method="post" action="{escape(action)}">
<input type="hidden" name="request" value="{escape(request)}">
<button name="decision" value="allow">Allow</button><button name="decision" value="deny">Deny</button>
</form>
"""
    return page(f"Let {client.name} use {server_name}?", body)
