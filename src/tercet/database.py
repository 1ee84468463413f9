"""Where a server keeps what may not be lost: sign-ins and durable calls."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

from tercet.extras import SettingError, needs

_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(.*)", re.IGNORECASE)
# What is left of a mistyped address may hold a password, so it must not become a file's name.
_ADDRESS = re.compile(r"://|^postgres(ql)?:|\bpassword\s*=|^[^/\\:]{2,}:.*@|^:memory:$", re.IGNORECASE)
_FORMS = "TERCET_DATABASE takes a file's path, or postgresql://USER:PASSWORD@HOST/NAME."


@dataclass(frozen=True)
class DatabaseLocation:
    url: str = field(repr=False)
    """For SQLAlchemy: `sqlite:///PATH` or `postgresql+psycopg://…`."""
    shown: str
    """For messages. It has no password."""
    file: Path | None = None
    """None for PostgreSQL."""


def locate_database(database: str | os.PathLike[str] | None, server_name: str) -> DatabaseLocation:
    """`database`, else TERCET_DATABASE, else a file in the user's data folder, named after the server.

    A file that does not exist yet is made, empty, for its owner alone.
    """
    text = os.fspath(database or os.environ.get("TERCET_DATABASE", "")).strip()
    if postgres := _POSTGRES.fullmatch(text):
        return _postgres(postgres[1])
    if _ADDRESS.search(text := text.removeprefix("sqlite:///")):
        raise SettingError(_FORMS)
    file = Path(text).expanduser().absolute() if text else _default_file(server_name)
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Closing a file drops this process's locks on it, so one that exists is never opened here.
        if not file.is_file():
            os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise SettingError(f"Cannot make the database {file}: {error.strerror}. {_FORMS}") from None
    return DatabaseLocation(f"sqlite:///{quote(str(file), safe='/:')}", str(file), file)


def _postgres(rest: str) -> DatabaseLocation:
    with needs("postgres"):
        import psycopg  # noqa: F401
    try:
        parts = urlsplit(f"//{rest}")
        port = f":{parts.port}" if parts.port else ""
    except ValueError:  # Its message quotes the URL.
        raise SettingError(f"The database URL is malformed. {_FORMS}") from None
    if parts.netloc.count("@") > 1 or "@" in parts.path:
        raise SettingError("In a database URL's password, write @ as %40 and / as %2F.")
    shown = f"postgresql://{parts.hostname or ''}{port}{parts.path}"
    return DatabaseLocation(f"postgresql+psycopg://{rest}", shown)


def _default_file(server_name: str) -> Path:
    with needs("sql"):
        from platformdirs import user_data_path
    return user_data_path("tercet", appauthor=False) / "servers" / f"{quote(server_name, safe='')}.db"
