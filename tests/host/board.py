"""A server with an app on the official package, whose `_meta` is written out as the specification has it."""

import asyncio
import json
import os
from pathlib import Path

from tercet import Server

mcp = Server("board")
URI = "ui://board/view"
SHOWN = {"ui": {"resourceUri": URI}}
notes: list[str] = []


@mcp.resource(
    URI,
    mime_type="text/html;profile=mcp-app",
    meta={"ui": {"csp": json.loads(os.environ.get("BOARD_CSP", "{}"))}},
)
def view() -> str:
    return Path(__file__).with_name("view.html").read_text()


@mcp.resource("board://rules")
def rules() -> str:
    return "One note each."


@mcp.tool(meta=SHOWN)
async def show_board(team: str) -> dict[str, str]:
    if team == "slow":
        await asyncio.Event().wait()
    return {"team": team.upper()}


@mcp.tool(meta={"ui": {"resourceUri": "ui://board/missing"}})
def show_nothing() -> str:
    return "Text will do."


@mcp.tool(meta={"ui": {"visibility": ["app"]}}, annotations={"readOnlyHint": True})
def count_notes() -> str:
    return f"{len(notes)} notes"


@mcp.tool(meta={"ui": {"visibility": ["app"]}}, confirm="Pin {text}?")
def pin(text: str) -> str:
    notes.append(text)
    return f"Pinned {notes}"


@mcp.tool(meta={"ui": {"visibility": ["model"]}})
def wipe() -> str:
    notes.clear()
    return "Wiped."
