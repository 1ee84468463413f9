"""Which servers share their state on one Redis: those of one name, on one database or folder."""

import os
from hashlib import sha256
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psycopg import Connection
    from sqlalchemy import URL

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_PLACE = """
    SELECT current_database(), current_schema(), has_function_privilege('pg_control_system()', 'EXECUTE')
"""
_CLUSTER = "SELECT system_identifier FROM pg_control_system()"


def state_namespace(name: str, *identity: object) -> str:
    return f"{name}-{sha256(ascii(identity).encode()).hexdigest()[:16]}"


def postgres_identity(connection: "Connection[Any]", url: "URL") -> tuple[object, ...]:
    """The address tells a cluster from a clone of its disk, and its id tells apart two at `localhost`."""
    host = str(url.query.get("host") or url.host or os.environ.get("PGHOST", "")).lower()
    port = str(url.query.get("port") or url.port or os.environ.get("PGPORT", 5432))
    database, schema, shows_id = next(connection.execute(_PLACE))
    cluster = next(connection.execute(_CLUSTER)) if shows_id else None
    return "" if host in _THIS_MACHINE or host.startswith("/") else host, port, cluster, database, schema
