"""The server that the sign-in tests put behind auth."""

from tercet import Context, Server


def notes(**options):
    mcp = Server("notes", **options)

    @mcp.tool
    def whoami(ctx: Context) -> str:
        """Say who is calling, and with which scopes."""
        return " ".join([ctx.caller.subject, *sorted(ctx.caller.scopes)])

    @mcp.tool(scopes=["notes:admin"])
    def purge() -> str:
        """Delete every note."""
        return "purged"

    @mcp.tool
    async def token_at_provider(ctx: Context) -> str:
        """Give away what no real server would."""
        return await ctx.provider_token()

    @mcp.resource("notes://all")
    def everything() -> str:
        """Every note."""
        return ""

    return mcp


mcp = notes()
