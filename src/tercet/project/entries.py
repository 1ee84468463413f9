"""A server's entry, as one host wants it written."""

import os
import re
from collections.abc import Mapping, Sequence

from tercet.client.hosts import HOSTS, Host
from tercet.extras import SettingError
from tercet.protocol.wire import Json

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_REFERENCE = re.compile(rf"\$\{{(?:env:)?({_NAME})\}}")
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:(.*)", re.ASCII)


def parse_env(setting: str) -> tuple[str, str]:
    """From NAME=VALUE, or from a NAME, which is short for NAME=${NAME}."""
    name, has_value, value = setting.partition("=")
    if not re.fullmatch(_NAME, name):  # It is not quoted, in case it is a secret.
        raise SettingError("Write --env as NAME=VALUE, or as NAME.")
    return name, value if has_value else f"${{{name}}}"


def parse_header(setting: str) -> tuple[str, str]:
    if not (found := _HEADER.fullmatch(setting)):
        raise SettingError("Write --header as 'Name: value'.")
    return found[1], found[2].strip()


class EntryWriter:
    """`${NAME}` in a value stays out of the file wherever the host can look it up itself."""

    def __init__(self, host: Host, name: str, *, shared: bool) -> None:
        self._host, self._shared = host, shared
        self._named = {host.name: name} if host.name else {}

    def for_command(self, command: Sequence[str], env: Mapping[str, str]) -> Json:
        host = self._host
        words: Json = (
            {host.command: command[0], host.args: list(command[1:])}
            if host.args
            else {host.command: list(command)}
        )
        if not host.passed_env:
            values = {name: self._value(name, value, host.reference) for name, value in env.items()}
            return _filled({**self._named, **host.stdio, **words, host.env: values})
        passed = [name for name, value in env.items() if _variable(value) == name]
        values = {name: self._value(name, value, None) for name, value in env.items() if name not in passed}
        return _filled({**self._named, **host.stdio, **words, host.env: values, host.passed_env: passed})

    def for_url(self, url: str, headers: Mapping[str, str]) -> Json:
        host = self._host
        entry: Json = {**self._named, **(host.http or {}), host.url: url, host.headers: {}}
        for name, value in headers.items():
            scheme, _, rest = value.partition(" ")
            is_bearer = (name.lower(), scheme.lower()) == ("authorization", "bearer")
            if host is HOSTS["codex"] and is_bearer and (variable := _variable(rest)):
                entry["bearer_token_env_var"] = variable
            elif host is HOSTS["codex"] and (variable := _variable(value)):
                entry.setdefault("env_http_headers", {})[name] = variable
            else:
                entry[host.headers][name] = self._value(name, value, host.reference)
                if host.passed_env and host.reference:  # goose expands only those that are listed.
                    entry.setdefault(host.passed_env, []).extend(_REFERENCE.findall(value))
        return _filled(entry)

    def _value(self, name: str, text: str, reference: str | None) -> str:
        host = self._host
        if not reference:
            return _REFERENCE.sub(lambda found: self._current(found[1]), text)
        if host.variable and host.variable.search(re.sub(r"\$?\{[^{}]*\}", "", text)):
            raise SettingError(
                f"{host.title} would take the `$` in {name} for the start of a variable. "
                "Put the value in an environment variable, and write ${VARIABLE} in its place."
            )
        return _REFERENCE.sub(lambda found: reference % found[1], text)

    def _current(self, name: str) -> str:
        needs = f"{self._host.title} needs the value of {name} in its file"
        if self._shared:
            raise SettingError(f"{needs}, and a project's config is shared. Leave out --scope.")
        if name not in os.environ:
            raise SettingError(f"{needs}, and it is not set.")
        return os.environ[name]


def _variable(text: str) -> str | None:
    """The name, if the text is one variable and nothing else."""
    return found[1] if (found := _REFERENCE.fullmatch(text)) else None


def _filled(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if value not in ({}, [])}
