"""A help desk whose tools are awkward for a page: they ask, notify in bursts, fail and print colours."""

import asyncio
import base64
import sys
from datetime import date

from pydantic import BaseModel, Field

from tercet import Context, Image, NotFound, Page, ResourceLink, Server, ToolError

mcp = Server("front-desk")
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PDF = b"%PDF-1.7\n\x00\xff"
opened: list[str] = []
ticks = [0]


class Visit(BaseModel):
    day: date
    guests: int = Field(ge=1, le=8)
    note: str = ""


class Wrapping(BaseModel):
    wrap: bool


class Part(BaseModel):
    sku: str
    count: int = 1


def newest_first(cursor: str | None) -> Page:
    return Page([ResourceLink(f"tickets://{id}", f"Ticket {id}") for id in range(15, 0, -1)], None)


@mcp.resource("tickets://{id}", name="Any ticket", lister=newest_first)
def ticket(id: int) -> str:
    if id > 99:
        raise NotFound(f"There is no ticket {id}.")
    return f"This is ticket {id}."


@mcp.resource("desk://clock", name="Clock")
async def clock() -> str:
    now = ticks[0]
    await asyncio.sleep(0.2)
    return f"{now} ticks"


@mcp.resource("desk://manual.pdf", name="Manual", mime_type="application/pdf")
def manual() -> bytes:
    return PDF


@mcp.resource("desk://logo.png", name="Logo", mime_type="image/png")
def logo() -> bytes:
    return PIXEL


@mcp.tool
async def tick(times: int) -> str:
    """With a negative number, it goes on until it is cancelled."""
    while times:
        times, ticks[0] = times - 1, ticks[0] + 1
        await mcp.notify_resource_updated("desk://clock")
        await asyncio.sleep(0.02 if times < 0 else 0.001)
    return "Ticked."


@mcp.tool
def delete_issue_emoji_reaction() -> str:
    return "Gone."


@mcp.tool
def delete_issue() -> str:
    raise ToolError("Issues are kept.")


@mcp.tool
def open_ticket(title: str) -> str:
    opened.append(title)
    return f"Opened {title} {opened.count(title)} times."


@mcp.tool(confirm="Close ticket {id}?")
def close_ticket(id: int) -> str:
    return f"Closed {id}."


@mcp.tool
async def book_visit(ctx: Context) -> str:
    answer = await ctx.elicit("When do you come?", Visit)
    visit = answer.data
    return f"{visit.day} for {visit.guests}: {visit.note}" if visit else "No visit."


@mcp.tool
async def offer_wrapping(ctx: Context) -> str:
    return f"Wrap: {(await ctx.elicit('Is it a gift?', Wrapping)).data.wrap}"


@mcp.tool
async def pay(url: str, ctx: Context) -> str:
    return f"The user chose to {(await ctx.elicit_url('Pay on this page.', url)).action}."


@mcp.tool
def order_parts(parts: list[Part]) -> str:
    return ", ".join(f"{part.count} of {part.sku}" for part in parts)


@mcp.tool
async def weigh(ctx: Context) -> dict[str, float]:
    await ctx.report_progress(1, 2, "Steadying")
    print("\x1b[1;32mScales ready\x1b[0m", file=sys.stderr)
    return {"kilos": 10.0}


@mcp.tool
def photograph() -> Image:
    return Image(data=PIXEL, format="png")


@mcp.prompt
def triage(team: str, id: int) -> str:
    """Sort a ticket."""
    return f"Sort ticket {id} for {team}."
