"""Problems with how Tercet is installed or set up. The command shows each as one line."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import currentframe
from pathlib import Path


class SettingError(ValueError):
    """Something cannot start with the settings, files or services that it was given."""


class MissingExtra(ImportError):
    """A feature's libraries are not installed."""


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into a one-line install hint."""
    try:
        yield
    except ModuleNotFoundError as error:
        # Another environment's pip would not find this Tercet, and would look for the name in an index.
        command = f"{sys.executable} -m pip install 'tercet[{extra}]'"
        raise MissingExtra(f"This needs {error.name}. Install it: {command}") from None


def beside_caller(path: str | os.PathLike[str]) -> Path:
    """A path that starts from the file of whoever called the caller: hosts start a server in any folder."""
    frame = currentframe()
    for _ in range(2):
        frame = frame and frame.f_back
    file = frame.f_globals.get("__file__") if frame else None
    return (Path(file).resolve().parent if file else Path.cwd()) / Path(path).expanduser()
