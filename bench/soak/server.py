"""The tests' shop, with tools that let a caller reach each limit."""

import asyncio
import threading

from tests.server.shop import mcp, note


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
