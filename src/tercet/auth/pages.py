"""The frame of every page that a server shows its users. It has no scripts, and cannot be framed."""

from html import escape

from starlette.responses import HTMLResponse

_HEADERS = {
    # No form-action: browsers would apply it to the redirects that follow, wherever the provider leads.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 32rem; margin: 10vh auto; padding: 0 1.25rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; line-height: 1.3 }
dt { margin-top: 1rem; font-weight: 600 }
dd, ul { margin: 0 }
ul { padding-left: 1.25rem }
.note { margin: 1.5rem 0; padding: .75rem 1rem; border-left: 4px solid #d97706; background: #d977061a }
.text { white-space: pre-wrap }
label, small, fieldset { display: block; margin-top: 1rem }
small, fieldset label { margin-top: 0 }
select, input:not([type=checkbox]) { display: block; box-sizing: border-box; width: 100%; font: inherit }
button { margin-right: .5rem; font: inherit }
button { padding: .5rem 1.5rem; border: 1px solid #8888; border-radius: 6px }
button:first-of-type { border-color: #1d4ed8; background: #1d4ed8; color: white }
"""


def page(title: str, body: str, status: int = 200) -> HTMLResponse:
    """`title` is text, and `body` is HTML."""
    html = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><main><h1>{escape(title)}</h1>{body}</main></html>"
    )
    return HTMLResponse(html, status, _HEADERS)
