"""The stored format. A change to it takes a new `VERSION`, and a step that upgrades the one before."""

from uuid import uuid4

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table, Text

VERSION = 2
metadata = MetaData()
_Id = BigInteger().with_variant(Integer, "sqlite")  # There, only INTEGER is the row's own key.

# One row, which every write updates first. So writes take turns, and commit in the order of their revisions.
desk = Table(
    "tercet_help_desk",
    metadata,
    Column("version", Integer, nullable=False),
    Column("revision", _Id, nullable=False, default=0),
    Column("last_ticket", _Id, nullable=False, default=0),
    Column("open_tickets", _Id, nullable=False, default=0),
    Column("id", Text, default=lambda: uuid4().hex),  # Tells apart files that have one path on two machines.
)

tickets = Table(
    "tickets",
    metadata,
    Column("id", _Id, primary_key=True, autoincrement=False),
    Column("title", Text, nullable=False),
    Column("priority", Integer, nullable=False),  # 0 is critical, and 3 is low.
    Column("status", Text, nullable=False),
    Column("assignee", Text),
    Column("created_at", Text, nullable=False),
    Column("updated_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("resolution_note", Text),
    Index("tickets_by_severity", "status", "priority", "id"),
    Index("tickets_by_assignee", "assignee", "id"),
)

# Both the tickets' histories and the feed that tells each process what the others did.
events = Table(
    "ticket_events",
    metadata,
    Column("revision", _Id, primary_key=True, autoincrement=False),
    Column("ticket_id", _Id, nullable=False),
    Column("at", Text, nullable=False),
    Column("actor", Text),
    Column("action", Text, nullable=False),
    Column("text", Text),
    Column("actor_issuer", Text),
    Column("actor_email", Text),
    Index("ticket_events_by_ticket", "ticket_id", "revision"),
)
