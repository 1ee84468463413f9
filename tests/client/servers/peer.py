"""One small server on the official SDK or on FastMCP: `peer.py mcp|fastmcp [PORT [TRANSPORT]]`."""

import sys

if sys.argv[1] == "mcp":
    from mcp.server.mcpserver import Context, MCPServer

    server, options = MCPServer("peer"), {}
else:
    from fastmcp import Context, FastMCP, settings

    settings.check_for_updates = "off"
    server, options = FastMCP("peer"), {"show_banner": False}


@server.tool()
async def add(a: int, b: int, ctx: Context) -> int:
    await ctx.report_progress(1, 1)
    return a + b


@server.resource("greeting://{name}")
def greeting(name: str) -> str:
    return f"Hello, {name}"


@server.prompt()
def review(code: str) -> str:
    return f"Review {code}"


if sys.argv[2:]:
    server.run([*sys.argv, "streamable-http"][3], host="127.0.0.1", port=int(sys.argv[2]), **options)
else:
    server.run(**options)
