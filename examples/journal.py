"""A journal for each person in a company, behind sign-in. It needs `pip install 'tercet[signin]'`.

    export TERCET_SIGNIN_PROVIDER=github TERCET_SIGNIN_CLIENT_ID=… TERCET_SIGNIN_CLIENT_SECRET=…
    export TERCET_SIGNIN_ALLOW=org:example TERCET_SIGNIN_PROVIDER_SCOPES=repo
    tercet run examples/journal.py --http --public-url http://127.0.0.1:8000/mcp

JOURNAL_DB names the SQLite file, and JOURNAL_GITHUB_URL another address for GitHub's API.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from tercet import Context, Depends, NotFound, Server, ToolError
from tercet.http_client import HttpClient

DATABASE = Path(os.environ.get("JOURNAL_DB") or Path.home() / ".tercet-journal.sqlite")
GITHUB = os.environ.get("JOURNAL_GITHUB_URL") or "https://api.github.com"
SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, day TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_owner ON entries (owner);
"""

mcp = Server("journal", instructions="The signed-in user's own work journal, and their GitHub issues.")


class Entry(BaseModel):
    id: int
    day: str
    text: str


class Issue(BaseModel):
    title: str
    html_url: str


class Journal:
    """One user's rows. Every query names the owner, and the owner is never an argument."""

    def __init__(self, connection: sqlite3.Connection, owner: str) -> None:
        self._connection, self._owner = connection, owner

    def run(self, query: str, **values: object) -> list[Entry]:
        with self._connection:
            rows = self._connection.execute(query, {**values, "owner": self._owner})
            return [Entry(id=id, day=day, text=text) for id, day, text in rows]


def open_journal(ctx: Context) -> Iterator[Journal]:
    if ctx.caller is None:
        raise ToolError("The journal needs a signed-in user. Serve it over HTTP, with sign-in.")
    if not DATABASE.exists():
        DATABASE.touch(0o600)
    with closing(sqlite3.connect(DATABASE, check_same_thread=False)) as connection:
        connection.executescript(SCHEMA)
        # An address can pass to someone else. The subject cannot.
        yield Journal(connection, ctx.caller.subject)


MyJournal = Annotated[Journal, Depends(open_journal)]


@mcp.resource("journal://recent")
def recent_entries(journal: MyJournal) -> list[Entry]:
    """Your 50 newest journal entries."""
    return journal.run("SELECT id, day, text FROM entries WHERE owner = :owner ORDER BY id DESC LIMIT 50")


@mcp.tool(annotations={"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False})
def add_entry(text: Annotated[str, Field(min_length=1, max_length=10_000)], journal: MyJournal) -> Entry:
    """Add an entry for today to the user's journal.

    Args:
        text: What the user did or learned.
    """
    query = "INSERT INTO entries VALUES (NULL, :owner, date(), :text) RETURNING id, day, text"
    return journal.run(query, text=text)[0]


@mcp.tool(annotations={"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False})
def delete_entry(entry_id: Annotated[int, Field(ge=1, lt=2**63)], journal: MyJournal) -> Entry:
    """Delete one of the user's journal entries for good, and return it.

    Args:
        entry_id: The entry's id, as in journal://recent.
    """
    query = "DELETE FROM entries WHERE owner = :owner AND id = :id RETURNING id, day, text"
    if not (deleted := journal.run(query, id=entry_id)):
        raise NotFound(f"You have no entry {entry_id}.")
    return deleted[0]


@mcp.tool(annotations={"readOnlyHint": True, "openWorldHint": True})
async def list_assigned_issues(ctx: Context, limit: Annotated[int, Field(ge=1, le=100)] = 20) -> list[Issue]:
    """List the open GitHub issues that are assigned to the user, newest first.

    Args:
        limit: The most issues to list.
    """
    # With the user's own token, GitHub decides what they may see.
    headers = {"Authorization": f"Bearer {await ctx.provider_token()}"}
    async with (
        HttpClient() as http,
        http.request("GET", f"{GITHUB}/issues?per_page={limit}", headers=headers) as reply,
    ):
        if reply.status != 200:
            raise ToolError(f"GitHub answered HTTP {reply.status}.")
        return [Issue(**issue) for issue in await reply.json(content_type=None)]


if __name__ == "__main__":
    mcp.run("http")
