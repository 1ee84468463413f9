"""The processes under test, all on loopback."""

import asyncio
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template

import psutil
import redis

from bench.harness.processes import PATIENCE, ROOT, Failed, free_port, listening, resident_bytes

SHOP = ROOT / "bench/soak/server.py"
TOKEN, OTHER_TOKEN = "soak-token-for-loopback-only", "another-token-for-loopback-only"
TOKENS = f"{TOKEN},{OTHER_TOKEN}"


class Service:
    """A process that can be stopped, and started again on the same port."""

    def __init__(self, command, port, env=None):
        self.port = port
        self._command, self._env = command, env
        self._stack = ExitStack()

    def __enter__(self):
        self.process = self._stack.enter_context(listening(self._command, self.port, self._env))
        return self

    def __exit__(self, *failure):
        self._stack.close()

    def sockets(self):
        return len(psutil.Process(self.process.pid).net_connections())

    async def stop(self, signal):
        self.process.send_signal(signal)
        await asyncio.to_thread(self.process.wait, PATIENCE)
        self._stack.close()

    async def start(self):
        await asyncio.to_thread(self.__enter__)


class Fleet:
    def __init__(self, folder, store, durable, database):
        self._durable = (
            {"SOAK_DURABLE": "1", "TERCET_DATABASE": database or str(folder / "calls.db")} if durable else {}
        )
        self._journal, self._log = folder / "journal", folder / "log"
        self._journal.touch()
        port = free_port()
        options = ["--port", port, "--bind", "127.0.0.1", "--dir", folder]
        self.redis = Service([_program(store), *options], port)
        self.workers = [self._worker(free_port()) for _ in range(3)]
        self.port = free_port()
        ports = dict(zip(("first", "second", "third"), (each.port for each in self.workers), strict=True))
        template = Template(Path(__file__).with_name("nginx.conf").read_text())
        (folder / "nginx.conf").write_text(template.safe_substitute(ports, port=self.port))
        self.nginx = Service([_program("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"], self.port)

    def megabytes(self):
        return [resident_bytes(worker.process) / 1e6 for worker in self.workers]

    def store(self):
        return redis.Redis("127.0.0.1", self.redis.port)

    def stored_keys(self):
        with self.store() as store:
            return set(store.scan_iter())

    def effects(self):
        """How often each side effect has happened, on all workers together."""
        return Counter(self._journal.read_text().splitlines())

    def repeated_effects(self):
        """Each job has a number of its own."""
        return [event for event, times in self.effects().items() if times > 1 and event[-1].isdigit()]

    def tracebacks(self):
        """The workers' logs, from the first unhandled error on."""
        return "".join(self._log.read_text().partition("Traceback")[1:])

    def _worker(self, port):
        env = {
            "TERCET_STATE": f"redis://127.0.0.1:{self.redis.port}",
            "TERCET_AUTH_TOKENS": TOKENS,
            "SHOP_JOURNAL": str(self._journal),
            **self._durable,
        }
        command = [sys.executable, "-m", "tercet", "run", SHOP, "--http", "--port", port]
        return Service(["sh", "-c", 'exec "$@" 2>>"$0"', self._log, *command], port, env)


@contextmanager
def running_fleet(store, durable=False, database=None):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)  # Under root, nginx works as another user.
        fleet = Fleet(Path(folder), store, durable, database)
        for service in (fleet.redis, *fleet.workers, fleet.nginx):
            stack.enter_context(service)
        yield fleet


def _program(name):
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return path
    raise Failed(f"{name} is not installed")
