"""One job of three steps: as a durable tool, as a FastMCP task, and on DBOS alone."""

import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing


async def add_one(n: int) -> int:
    return n + 1


def tercet(port, database):
    from tercet import Context, Server

    mcp = Server("bench", database=database)

    @mcp.tool(durable=True)
    async def work(n: int, retry: bool, ctx: Context) -> int:
        for _ in range(3):
            n = await ctx.step(add_one, n, retry=retry)
        return n

    mcp.run("http", port=int(port))


def fastmcp(port, redis_url):
    import uvicorn
    from fastmcp import FastMCP
    from fastmcp_tasks import TasksExtension

    mcp = FastMCP("bench")
    mcp.add_extension(TasksExtension(url=redis_url, concurrency=100))

    @mcp.tool(task=True)
    async def work(n: int, retry: bool) -> int:
        for _ in range(3):
            n = await add_one(n)
        return n

    uvicorn.run(mcp.http_app(json_response=True), port=int(port), log_level="warning")


def dbos(style, database, count, at_once):
    """No server: it calls its own workflows, and prints the CPU seconds and the seconds that they took."""
    import asyncio

    import uvloop
    from dbos import DBOS

    from tercet.database import locate_database

    location = locate_database(database, "bench")
    if location.file:  # As Tercet sets it up, which is quicker than the default.
        with closing(sqlite3.connect(location.file)) as file:
            file.execute("PRAGMA journal_mode=WAL")
    engine = {"pool_size": 2, "pool_pre_ping": False} if location.file else {}
    DBOS(
        config={
            "name": "bench",
            "system_database_url": location.url,
            "db_engine_kwargs": engine,
            "log_level": "ERROR",
        }
    )
    async_step, blocking_step = DBOS.step()(add_one), DBOS.step(name="blocking")(lambda n: n + 1)

    @DBOS.workflow()
    async def async_work(n):
        return await async_step(await async_step(await async_step(n)))

    @DBOS.workflow()
    def blocking_work(n):
        return blocking_step(blocking_step(blocking_step(n)))

    async def timed(numbers):
        room = asyncio.Semaphore(int(at_once))

        async def work(n):
            async with room:
                return await async_work(n)

        before = time.process_time(), time.monotonic()
        if style == "async":
            results = await asyncio.gather(*map(work, numbers))
        else:
            with ThreadPoolExecutor(int(at_once)) as threads:
                results = list(threads.map(blocking_work, numbers))
        assert results == [n + 3 for n in numbers]
        return time.process_time() - before[0], time.monotonic() - before[1]

    async def main():
        await timed(range(50))
        print(*await timed(range(int(count))))

    DBOS.launch()
    uvloop.run(main())
    DBOS.destroy()


if __name__ == "__main__":
    {"tercet": tercet, "fastmcp": fastmcp, "dbos": dbos}[sys.argv[1]](*sys.argv[2:])
