"""Bringing an older database up to today's format, in the transaction that sets it up."""

from uuid import uuid4

from sqlalchemy import Connection

from tercet.servers.tickets.dialects import POSTGRESQL, Dialect
from tercet.servers.tickets.tables import VERSION, desk


def upgrade(connection: Connection, dialect: Dialect, version: int) -> None:
    connection.execute(desk.update().values(version=VERSION))  # First, to wait for any write under way.
    for step in _STEPS[version - 1 :]:
        step(connection, dialect)


def _to_version_2(connection: Connection, dialect: Dialect) -> None:
    connection.exec_driver_sql("ALTER TABLE tercet_help_desk ADD COLUMN id TEXT")
    connection.execute(desk.update().values(id=uuid4().hex))
    connection.exec_driver_sql("ALTER TABLE ticket_events ADD COLUMN actor_issuer TEXT")
    connection.exec_driver_sql("ALTER TABLE ticket_events ADD COLUMN actor_email TEXT")
    if dialect is POSTGRESQL:
        connection.exec_driver_sql(
            'ALTER TABLE ticket_words ALTER title TYPE text[] COLLATE "C" USING tsvector_to_array(title), '
            'ALTER words TYPE text[] COLLATE "C" USING tsvector_to_array(words)'
        )
        connection.exec_driver_sql("ANALYZE ticket_words")


_STEPS = (_to_version_2,)
