import asyncio
import socket
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tests.support.processes import free_port
from tests.support.wire import until

SHOP = str(Path(__file__).with_name("shop.py"))


@asynccontextmanager
async def serving_in_process(mcp):
    """Serve HTTP in the test's own event loop, and give the endpoint's URL."""

    def is_listening():
        assert not serving.done(), serving.exception()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    serving = asyncio.create_task(mcp.run_async("http", port=port))
    try:
        await until(is_listening)
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving


class Journal:
    """What the shop's processes have done."""

    def __init__(self, folder):
        self._path = folder / "journal"
        self._path.touch()
        self.env = {"SHOP_JOURNAL": str(self._path)}

    def count(self, event):
        return self._path.read_text().splitlines().count(event)

    async def shows(self, event, times=1):
        await until(lambda: self.count(event) >= times)
