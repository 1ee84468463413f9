"""All that differs between SQLite and PostgreSQL: transactions and full-text search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Dialect:
    connect_args: dict[str, Any]
    on_connect: tuple[str, ...]
    begin_read: str  # One snapshot for the whole transaction.
    begin_write: str
    begin_setup: str  # Keeps out any other process that is starting.
    create_words: tuple[str, ...]
    add_words: str
    append_words: str
    drop_words: tuple[str, ...]
    words_id: str
    in_title: str
    anywhere: str
    query: Callable[[list[str]], str]


WAIT_SECONDS = 30

SQLITE = Dialect(
    connect_args={"timeout": WAIT_SECONDS},
    on_connect=("PRAGMA synchronous = FULL", "PRAGMA fullfsync = ON", "PRAGMA secure_delete = ON"),
    begin_read="BEGIN",
    begin_write="BEGIN IMMEDIATE",
    begin_setup="BEGIN IMMEDIATE",
    create_words=("CREATE VIRTUAL TABLE ticket_words USING fts5(title, rest, tokenize = 'porter ascii')",),
    add_words="INSERT INTO ticket_words (rowid, title, rest) VALUES (:id, :title, :rest)",
    append_words="UPDATE ticket_words SET rest = rest || ' ' || :rest WHERE rowid = :id",
    drop_words=(
        "DELETE FROM ticket_words WHERE rowid = :id",
        # That only marks the words as deleted. Merging the index leaves them out.
        "INSERT INTO ticket_words (ticket_words) VALUES ('optimize')",
    ),
    words_id="ticket_words.rowid",
    in_title="ticket_words.title MATCH :query",
    anywhere="ticket_words MATCH :query",
    query=lambda words: " ".join(f'"{word}"' for word in words),
)

# For one transaction only: behind a pooler such as PgBouncer, the session is other clients' too.
_SETTINGS = (
    f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'; "
    "SET LOCAL synchronous_commit = on; SET LOCAL max_parallel_workers_per_gather = 0"
)
_STEMS = "tsvector_to_array(to_tsvector('ticket_text', {}))".format
_QUERY = f"nullif({_STEMS(':query')}, '{{}}')"  # Every array contains the empty one.

POSTGRESQL = Dialect(
    # A prepared search would keep one plan for rare and common words alike.
    connect_args={"prepare_threshold": None, "client_encoding": "utf8"},
    on_connect=(),
    begin_read=f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}",
    begin_write=f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}",
    # The lock comes before its time-out, since an upgrade may take longer.
    begin_setup="BEGIN ISOLATION LEVEL READ COMMITTED; "
    f"SELECT pg_advisory_xact_lock(127978976863604); {_SETTINGS}",
    create_words=(
        # The stock English search drops words such as "down" and "not", which matter in a ticket.
        "CREATE TEXT SEARCH DICTIONARY ticket_stems (TEMPLATE = snowball, LANGUAGE = english)",
        "CREATE TEXT SEARCH CONFIGURATION ticket_text (COPY = pg_catalog.simple)",
        "ALTER TEXT SEARCH CONFIGURATION ticket_text ALTER MAPPING FOR asciiword, word WITH ticket_stems",
        # Arrays, since a tsvector holds one megabyte, and a long Chinese ticket has more words than that.
        "CREATE TABLE ticket_words "
        '(id bigint PRIMARY KEY, title text[] COLLATE "C" NOT NULL, words text[] COLLATE "C" NOT NULL)',
        "CREATE INDEX ticket_words_in_title ON ticket_words USING gin (title)",
        "CREATE INDEX ticket_words_anywhere ON ticket_words USING gin (words)",
    ),
    add_words="INSERT INTO ticket_words VALUES (:id, {}, {})".format(
        _STEMS(":title"), _STEMS(":title || ' ' || :rest")
    ),
    append_words="UPDATE ticket_words "
    f"SET words = ARRAY(SELECT DISTINCT unnest(words || {_STEMS(':rest')})) WHERE id = :id",
    drop_words=("DELETE FROM ticket_words WHERE id = :id",),
    words_id="ticket_words.id",
    in_title=f"ticket_words.title @> {_QUERY}",
    anywhere=f"ticket_words.words @> {_QUERY}",
    query=" ".join,
)
