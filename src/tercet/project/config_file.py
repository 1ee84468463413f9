"""Changing one entry of a host's config, and losing nothing else."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tercet.client.config import is_server
from tercet.client.files import TargetError, decode, format_of, parse
from tercet.extras import SettingError
from tercet.project.edits import change, edit
from tercet.protocol.wire import Json


class WouldLose(Exception):
    """Writing the file again would lose this."""


class ConfigFile:
    def __init__(self, path: Path, key: str) -> None:
        self.path, self._format = path, format_of(path)
        self._data = self._read()
        self._text = decode(self._data or b"", path)
        self._document = self._parse(self._text)
        if not isinstance(self._document, dict) or not isinstance(self._document.get(key), dict | None):
            raise SettingError(f"{path} must hold an object, with an object as its `{key}`.")
        self.keys = [key]
        self.servers: Json = self._document.get(key) or {}
        inner = self.servers.get("servers")
        if key == "mcp" and isinstance(inner, dict) and not is_server(inner):  # OpenCode 2.
            self.keys, self.servers = [key, "servers"], inner

    def put(self, name: str, entry: Json | None) -> Path | None:
        """Write the file with this entry, or without it for None. Returns any backup."""
        if (
            self.keys[0] not in self._document
            and self._document
            and all(map(is_server, self._document.values()))
        ):
            raise WouldLose(f"the servers that are outside `{self.keys[0]}`")
        data = self._edited([*self.keys, name], entry)
        try:
            if self._data is not None and not os.access(self.path, os.W_OK):
                raise SettingError(f"{self.path} is read-only, so it was left alone.")
            backup = None if self._data is None else _back_up(self.path.name, self._data)
            self._replace(data)
        except OSError as error:
            raise SettingError(f"Could not write {error.filename or self.path}: {error.strerror}.") from None
        return backup

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SettingError(f"Could not read {self.path}: {error.strerror}.") from None

    def _parse(self, text: str) -> Any:
        is_blank = all(line.lstrip()[:2] in ("", "//") for line in text.splitlines())
        document = None if is_blank else parse(text, self._format, self.path)
        return {} if document is None else document

    def _edited(self, keys: list[str], entry: Json | None) -> bytes:
        """The new text is read back, and must differ from the old in this entry alone."""
        change(expected := self._parse(self._text), keys, entry)
        with suppress(ValueError, LookupError, TargetError):
            text = edit(self._text.replace("\r\n", "\n"), self._format, keys, entry)
            if {keys[0]: {}, **self._parse(text)} == expected:  # TOML spells out no empty table of tables.
                return (text.replace("\n", "\r\n") if "\r\n" in self._text else text).encode()
        raise WouldLose("something in its unusual layout")

    def _replace(self, data: bytes) -> None:
        target = Path(os.path.realpath(self.path))  # A link stays a link.
        draft = _private_file(target.parent, f".{target.name}.", ".tmp", data)
        try:
            if self._data is not None:
                _copy_access(target, draft)
            if self._read() != self._data:
                raise SettingError(f"Another program changed {self.path} just now. Try again.")
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def _back_up(name: str, data: bytes) -> Path:
    """Configs hold keys, so a copy must not lie where it could be committed."""
    prefix = f"{name.lstrip('.')}.{time.strftime('%Y%m%d-%H%M%S')}."
    return _private_file(Path.home() / ".tercet" / "backups", prefix, ".bak", data)


def _private_file(folder: Path, prefix: str, suffix: str, data: bytes) -> Path:
    """A new file, under a name that no other has, and safely on the disk."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, path = tempfile.mkstemp(suffix, prefix, folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        os.unlink(path)
        raise
    return Path(path)


def _copy_access(source: Path, target: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # Only root can give a file away.
            os.chown(target, source.stat().st_uid, source.stat().st_gid)
    shutil.copymode(source, target)
