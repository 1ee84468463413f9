"""A server with durable tools, which tests run as real processes."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

from tercet import Ask, Caller, Context, Server
from tercet.durable import takeover

FOLDER = Path(os.environ["BANK_FOLDER"])
takeover.SILENT_SECONDS = float(os.environ.get("BANK_SILENT_SECONDS", takeover.SILENT_SECONDS))


def note(event):
    with (FOLDER / "journal").open("a") as journal:
        journal.write(f"{event}\n")


async def held(event):
    """Act, and return once the test has made the file `go`."""
    note(event)
    while not (FOLDER / "go").exists():
        await asyncio.sleep(0.02)


def verify(token):
    return Caller("ann", claims={"token": token, "team": "red"})


async def keep_header(request, call_next):
    request.state["header"] = request.headers.get("authorization")
    return await call_next(request)


mcp = Server("bank", auth=verify, middleware=[keep_header])


@mcp.tool(durable=True)
async def transfer(tag: str, hold: str, ctx: Context) -> str:
    """It waits for the test where `hold` says: "step", "retry", "between" or "ask"."""
    await ctx.step(note, f"debited {tag}")
    await ctx.report_progress(1, 2, "Debited")
    if hold == "between":
        await held(f"between {tag}")
    elif hold == "ask":
        await ctx.confirm("Go on?")
    elif hold:
        await ctx.step(held, f"holding {tag}", retry=hold == "retry")
    await ctx.step(note, f"credited {tag}")
    return f"{tag} done"


@mcp.tool(confirm="Close the account?")
def close(why: Annotated[str, Ask("Why?")]) -> str:
    """Close it."""
    note(f"closed {why}")
    return why
