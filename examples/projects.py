"""A project board that tells its subscribers of each change, and a tool that posts to Slack.

    tercet run examples/projects.py

PROJECTS_DB names the SQLite file. With SLACK_WEBHOOK_URL set to an incoming webhook, the model can post.
"""

import asyncio
import html
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal, get_args

import aiohttp
from pydantic import BaseModel, Field

from tercet import Context, Message, NotFound, Server, SettingError, ToolError, UserMessage
from tercet.http_client import HttpClient

DATABASE = Path(os.environ.get("PROJECTS_DB") or "~/.tercet-projects.sqlite").expanduser()
if not DATABASE.parent.is_dir():
    raise SettingError(f"PROJECTS_DB: there is no folder {DATABASE.parent}.")

WEBHOOK = os.environ.get("SLACK_WEBHOOK_URL")
SETUP = """
CREATE TABLE IF NOT EXISTS issues (id INTEGER PRIMARY KEY, title TEXT, status TEXT, moved_at TEXT);
PRAGMA user_version = 1;
"""
BOARD = "projects://board"

Status = Literal["todo", "doing", "done"]
mcp = Server("projects")


class Issue(BaseModel):
    id: int
    title: str
    status: Status
    moved_at: str


def execute(sql: str, *parameters: object) -> list[Issue]:
    with closing(sqlite3.connect(DATABASE)) as db, db:
        if db.execute("PRAGMA user_version").fetchone() == (0,):
            db.executescript(f"BEGIN IMMEDIATE; {SETUP} COMMIT")
        db.row_factory = sqlite3.Row
        return [Issue(**row) for row in db.execute(sql, parameters)]


@mcp.resource(BOARD, mime_type="application/json", mirror=True)
def board() -> dict[str, list[Issue]]:
    """The open issues by status, and those done in the last week. Times are in UTC."""
    issues = execute("SELECT * FROM issues WHERE status != 'done' OR moved_at > datetime('now', '-7 days')")
    return {status: [each for each in issues if each.status == status] for status in get_args(Status)}


@mcp.tool(annotations={"destructiveHint": False, "openWorldHint": False})
def create_issue(title: Annotated[str, Field(min_length=1, max_length=200)]) -> Issue:
    """Add an issue to the board's todo column."""
    [issue] = execute("INSERT INTO issues VALUES (NULL, ?, 'todo', datetime('now')) RETURNING *", title)
    mcp.blocking.notify_resource_updated(BOARD)
    return issue


@mcp.tool(annotations={"destructiveHint": False, "idempotentHint": True, "openWorldHint": False})
def move_issue(issue_id: Annotated[int, Field(ge=1, lt=2**53)], status: Status) -> Issue:
    """Put an issue in another column of the board."""
    sql = """
        UPDATE issues SET moved_at = iif(status = ?, moved_at, datetime('now')), status = ?
        WHERE id = ? RETURNING *
    """
    if not (moved := execute(sql, status, status, issue_id)):
        raise NotFound(f"There is no issue {issue_id}. The ids are in {BOARD}.")
    mcp.blocking.notify_resource_updated(BOARD)
    return moved[0]


async def send_slack_message(text: Annotated[str, Field(min_length=1, max_length=4000)]) -> str:
    """Post a message in the team's Slack channel. It cannot be taken back."""
    # Slack reads &, < and > as markup, with which a text could ping a whole channel or disguise a link.
    message = {"text": html.escape(text, quote=False)}
    try:
        async with asyncio.timeout(10), HttpClient() as http:
            reply = await http.send("POST", WEBHOOK, data=aiohttp.JsonPayload(message))
            said = await reply.text(errors="replace")
    except (aiohttp.ClientError, TimeoutError) as error:  # Its text may hold the webhook's secret URL.
        raise ToolError(
            f"Slack did not answer ({type(error).__name__}). It may have posted even so."
        ) from None
    if reply.status == 429:
        raise ToolError(f"Slack is limiting messages. Wait {reply.headers.get('Retry-After', 1)} seconds.")
    if (reply.status, said) != (200, "ok"):
        code = said if said.isidentifier() else "no reason given"
        raise ToolError(f"Slack did not confirm the message: HTTP {reply.status}, {code}.")
    return "Posted."


if WEBHOOK:  # A tool that cannot work would only cost tokens.
    mcp.add_tool(send_slack_message, annotations={"destructiveHint": False, "openWorldHint": True})


@mcp.prompt
async def standup(ctx: Context) -> list[Message]:
    """Write today's stand-up notes from the board."""
    task = (
        "Write stand-up notes from this board in three short lists: finished, under way, and next. "
        "Point out what has been under way for more than three days. Post nothing until I ask."
    )
    return [UserMessage(await ctx.embed(BOARD)), UserMessage(task)]


if __name__ == "__main__":
    mcp.run()
