"""A server that asks in every way, and a stand-in for the browser that it opens."""

import asyncio
import os
import sys
import time
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from tercet import Ask, Context, Server, get_context

mcp = Server("shop")


class Delivery(BaseModel):
    city: str = Field(description="As on the <b>map</b>.")
    floor: int = Field(0, ge=0, le=99)
    weight: float | None = None
    day: date | None = None
    speed: Literal["slow", "fast"] = "slow"
    extras: list[Literal["wrap", "card"]] = Field([], max_length=1)
    ring: bool = True


def record(event):
    with open(os.environ["SHOP_LEDGER"], "a") as ledger:
        ledger.write(f"{event}\n")


@mcp.tool(confirm="Cancel order {order}?")
def cancel(order: str) -> str:
    """Cancel an order."""
    record("cancelled")
    return "Cancelled."


@mcp.tool
async def ship(ctx: Context) -> str:
    """Ship an order."""
    record("packed")
    answer = await ctx.elicit("Where to?", Delivery)
    await ctx.report_progress(1, 1)
    return answer.data.model_dump_json() if answer.action == "accept" else answer.action


@mcp.tool(confirm="Really?")
async def both(ctx: Context) -> str:
    """Ask once, and then two things at once."""
    record("began")
    return str(await asyncio.gather(ctx.confirm("First?"), ctx.confirm("Second?")))


@mcp.tool(confirm="Wrap it?")
def wrap(card: Annotated[str, Ask("What should the card say?")]) -> str:
    """Ask before it starts."""
    return card


@mcp.tool(confirm="Really?")
def move(where: Annotated[Delivery, Ask("Where to?")]) -> str:
    """Ask before it starts."""
    return where.city


@mcp.tool(task=True)
async def later(ctx: Context) -> bool:
    """Ask as a task."""
    return await ctx.confirm("Now?")


@mcp.tool
def declared(ctx: Context) -> str:
    """Say whether the client itself can ask."""
    return str("elicitation" in ctx.client_capabilities)


@mcp.tool
async def plain(ask: bool = False) -> str:
    """Show no sign of asking."""
    return str(ask and await get_context().confirm("Surprised?"))


class Opener:
    """A program for BROWSER, which writes down the address and says it aloud, as real ones do."""

    def __init__(self, folder: Path, status=0):
        self._file, script = folder / "opened.txt", folder / "browser.py"
        self._file.touch()
        self._taken = 0
        note = f"print(sys.argv[1], file=open({str(self._file)!r}, 'a'))"
        script.write_text(f"import sys\n{note}\nprint(sys.argv, file=sys.stderr)\nsys.exit({status})")
        command = f'"{Path(sys.executable).as_posix()}" -S "{script.as_posix()}" %s'
        self.env = {"BROWSER": command, "TERCET_ASK_IN_BROWSER": "1"}

    @property
    def opened(self):
        return self._file.read_text().split("\n")[:-1]

    def next_url(self):
        deadline = time.monotonic() + 60
        while len(self.opened) <= self._taken:
            assert time.monotonic() < deadline, "no page was opened"
            time.sleep(0.02)
        self._taken += 1
        return self.opened[self._taken - 1]
