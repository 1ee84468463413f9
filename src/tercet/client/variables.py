"""Variables in a config's text, such as `${NAME}`."""

import os
import re
from collections.abc import Callable

from tercet.extras import SettingError

_BRACED = re.compile(r"\$(?P<escaped>\$)?\{(env:)?(?P<name>[^{}]*?)(:-(?P<default>[^{}]*))?\}")


class UnsetVariable(SettingError):
    """Its text goes after the name of the setting: "uses ${A}, so set the environment variable A"."""

    def __init__(self, written: str, name: str) -> None:
        super().__init__(f"uses {written}, so set the environment variable {name}")
        self.written, self.name = written, name


def _unless_empty(name: str) -> str | None:
    return os.environ.get(name) or None


def expand_variables(
    text: str, look_up: Callable[[str], str | None] = _unless_empty, syntax: re.Pattern[str] = _BRACED
) -> str:
    """With `${NAME}`, `${env:NAME}` and `${NAME:-default}` taken from the environment. `$${` is a plain `${`.

    One that is unset or empty, and has no default, raises `UnsetVariable`.
    Another `syntax` needs the group `name`, and may have `default` and `escaped`.
    """

    def replace(found: re.Match[str]) -> str:
        parts = found.groupdict()
        if parts.get("escaped"):
            return found[0][1:]
        value, default = look_up(parts["name"]), parts.get("default")
        if default is not None:
            return value or default
        if value is None:
            raise UnsetVariable(found[0], parts["name"])
        return value

    return syntax.sub(replace, text)
