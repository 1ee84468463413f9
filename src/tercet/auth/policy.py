"""Patterns of users, and the scopes that they and other scopes bring."""

import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from tercet.core.peers import scope_set
from tercet.extras import SettingError

Claims = Mapping[str, Any]
ScopeTable = Mapping[str, str | Collection[str]]

# Where providers list what a user belongs to. `hd` is the domain of a Google Workspace.
_MEMBERSHIPS = {
    "group": ("groups", "cognito:groups"),
    "role": ("roles", "realm_access.roles"),
    "org": ("orgs", "hd"),
}
_ADDRESS = re.compile(r"[^\s,;@:]+@[^\s,;@:]+")


def claim_values(claims: Claims, name: str) -> list[str]:
    """The strings of a claim, which may be a list. Dots lead into objects, unless they are in its name."""
    value = claims.get(name)
    if value is None and "." in name:
        outer, _, inner = name.partition(".")
        return claim_values(claims[outer], inner) if isinstance(claims.get(outer), dict) else []
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def scopes_in(claims: Claims) -> list[str]:
    return " ".join(claim_values(claims, "scope") or claim_values(claims, "scp")).split()


def has_verified_email(claims: Claims) -> bool:
    """Cognito says so with a string, and Entra ID with a claim of its own."""
    verdict = claims.get("email_verified", claims.get("xms_edov"))
    return isinstance(claims.get("email"), str) and (verdict is True or verdict == "true")


class UserPattern:
    """`*`, a pattern of verified addresses, `group:NAME`, `role:NAME` or `org:NAME`."""

    def __init__(self, text: str) -> None:
        kind, _, name = text.strip().partition(":")
        if kind in _MEMBERSHIPS and name.strip():
            self.kind, self._name = kind, name.strip()
        elif kind == "*" and not name:
            self.kind, self._name = "anyone", ""
        elif _ADDRESS.fullmatch(text.strip()):
            self.kind, self._name = "address", kind
        else:
            raise SettingError(
                f"{text!r} names no users. Write ann@example.com, *@example.com, group:NAME, role:NAME, "
                "org:NAME, or * for anyone with an account."
            )

    def matches(self, claims: Claims) -> bool:
        if self.kind == "anyone":
            return True
        if self.kind == "address":
            addresses = [claims["email"]] if has_verified_email(claims) else []
            addresses += claim_values(claims, "verified_emails")
            return any(fnmatchcase(_lower(each), _lower(self._name)) for each in addresses)
        names = [each for claim in _MEMBERSHIPS[self.kind] for each in claim_values(claims, claim)]
        return _lower(self._name) in map(_lower, names) if self.kind == "org" else self._name in names


def _lower(text: str) -> bytes:
    """Only ASCII: `str.lower` would turn the Kelvin sign of someone else's address into a k."""
    return text.encode(errors="replace").lower()


class ScopeRules:
    def __init__(self, grants: ScopeTable | None, implies: ScopeTable | None) -> None:
        self._grants = [(UserPattern(who), scope_set(scopes)) for who, scopes in (grants or {}).items()]
        self._implies = {scope: scope_set(narrower) for scope, narrower in (implies or {}).items()}
        self.patterns = [pattern for pattern, _ in self._grants]
        self.grantable = self.with_implied(scope for _, scopes in self._grants for scope in scopes)

    def granted_to(self, claims: Claims) -> frozenset[str]:
        matching = (scopes for pattern, scopes in self._grants if pattern.matches(claims))
        return self.with_implied(scope for scopes in matching for scope in scopes)

    def with_implied(self, scopes: Iterable[str]) -> frozenset[str]:
        found: set[str] = set()
        new = set(scopes)
        while new:
            found |= new
            new = {narrower for scope in new for narrower in self._implies.get(scope, ())} - found
        return frozenset(found)
