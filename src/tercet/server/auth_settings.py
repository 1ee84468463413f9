"""Auth from the environment, for a server whose code sets none."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tercet.core.peers import Caller
from tercet.extras import SettingError
from tercet.server.settings import flag, listed, setting

if TYPE_CHECKING:
    from tercet.auth.verifier import Verifier


def auth_from_environment(public_url: str | None) -> "Verifier | None":
    chosen = [name for name in ("SIGNIN_PROVIDER", "AUTH_ISSUER", "AUTH_TOKENS") if setting(name)]
    if len(chosen) > 1:
        raise SettingError(f"Set either TERCET_{chosen[0]} or TERCET_{chosen[1]}, not both.")
    sign_in = _options("SIGNIN_", "PROVIDER", _SIGNIN)
    jwt = _options("AUTH_", "ISSUER", _JWT)
    if sign_in:
        from tercet.auth.signin import SignIn

        if missing := [name for name in ("client_id", "client_secret", "allow") if name not in sign_in]:
            names = " and ".join(f"TERCET_SIGNIN_{name.upper()}" for name in missing)
            raise SettingError(f"TERCET_SIGNIN_PROVIDER needs {names} too.")
        return SignIn(**sign_in)
    if jwt:
        from tercet.auth.jwt import JWTAuth

        if not jwt.setdefault("audience", public_url):
            raise SettingError("TERCET_AUTH_ISSUER needs TERCET_AUTH_AUDIENCE or TERCET_PUBLIC_URL too.")
        return JWTAuth(**jwt)
    if tokens := listed("AUTH_TOKENS"):
        from tercet.auth.verifier import StaticTokens

        return StaticTokens(dict(_static_token(number, entry) for number, entry in enumerate(tokens, 1)))
    return None


def _options(prefix: str, main: str, readers: dict[str, Callable[[str], Any]]) -> dict[str, Any]:
    """A misspelt or stray name would leave the server more open than was meant, so it stops the start."""
    given = [name.removeprefix("TERCET_") for name in os.environ if name.startswith(f"TERCET_{prefix}")]
    options = {}
    for name in filter(setting, sorted(set(given) - {"AUTH_TOKENS"})):
        if (option := name.removeprefix(prefix).lower()) not in readers:
            raise SettingError(f"TERCET_{name} is no setting. These are: {', '.join(readers).upper()}.")
        if not setting(prefix + main):
            raise SettingError(f"TERCET_{name} needs TERCET_{prefix}{main} too.")
        options[option] = readers[option](name)
    return options


def _words(name: str) -> list[str]:
    return " ".join(listed(name)).split()


def _number(name: str) -> int:
    if not (text := setting(name) or "").isdecimal():
        raise SettingError(f"TERCET_{name} takes a number above zero, not {text!r}.")
    return int(text)


def _table(name: str) -> dict[str, str]:
    """`KEY=WORD WORD, KEY=WORD`, or a JSON object of strings or of lists of them."""
    text, table = setting(name) or "", dict[str, str]()
    try:
        pairs = (
            json.loads(text).items()
            if text.startswith("{")
            else [each.split("=", 1) for each in listed(name)]
        )
        for key, value in pairs:
            words = [value] if isinstance(value, str) else value
            table[key.strip()] = " ".join([table.get(key.strip(), ""), *words]).strip()
    except (ValueError, TypeError):
        raise SettingError(
            f'TERCET_{name} takes KEY=VALUE VALUE, KEY=VALUE or {{"KEY": ["VALUE"]}}.'
        ) from None
    return table


def _static_token(number: int, entry: str) -> tuple[str, Caller]:
    """An entry is `TOKEN [SUBJECT [SCOPE…]]`."""
    token, *rest = entry.split()
    return token, Caller(rest[0] if rest else f"token-{number}", rest[1:])


_SIGNIN: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("provider", "client_id", "client_secret"), setting),
    **dict.fromkeys(("allow", "encryption_keys"), listed),
    **dict.fromkeys(("scopes", "provider_scopes"), _words),
    **dict.fromkeys(("grants", "implies", "provider_parameters"), _table),
    "token_seconds": _number,
    "client_documents": flag,
}
_JWT: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("issuer", "jwks_url", "audience_claim", "scope_prefix"), setting),
    **dict.fromkeys(("client_id", "client_secret", "introspection_url"), setting),
    **dict.fromkeys(("audience", "algorithms", "tenants"), listed),
    **dict.fromkeys(("scopes", "required_scopes", "step_up_scopes", "scope_claims"), _words),
    **dict.fromkeys(("grants", "implies"), _table),
}
