"""The tests' shop, with tools that let a caller reach each limit."""

import asyncio
import os
import threading
from typing import Annotated

from tercet import Ask, Context
from tests.server.shop import Address, mcp, note


@mcp.tool(task=True)
async def charge(order_id: int, seconds: float = 0) -> str:
    """Act at once, and then take long."""
    note(f"charged {order_id}")
    await asyncio.sleep(seconds)
    return "charged"


@mcp.tool(task=True)
async def export(size: int) -> str:
    """Make a large result."""
    return "x" * size


@mcp.tool(timeout=0.1)
def stick() -> None:
    """Wait for ever, as on a dead database."""
    threading.Event().wait()


@mcp.tool
async def label(order_id: int, where: Annotated[Address, Ask("Where should {order_id} go?")]) -> str:
    """Ask before it starts."""
    note(f"labelled {order_id}")
    return f"{order_id} to {where.city}"


async def act(event: str) -> None:
    note(event)
    await asyncio.sleep(0.02)  # Time to be cut off in.


async def refund(order_id: int, ctx: Context) -> str:
    """Three steps and a question."""
    await ctx.step(act, f"reserved {order_id}")
    await asyncio.sleep(0.2)
    await ctx.step(act, f"charged back {order_id}")
    if await ctx.confirm("Tell the customer?"):
        await ctx.step(act, f"mailed {order_id}")
    return f"refunded {order_id}"


if os.environ.get("SOAK_DURABLE"):  # The other checks measure a server that has not loaded DBOS.
    mcp.add_tool(refund, durable=True)
