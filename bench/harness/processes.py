"""Start a server, and read what its process tree has spent."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
PATIENCE = 60  # Seconds after which a silent server has failed.


class Failed(Exception):
    """A measurement that cannot be trusted: a wrong reply, or a server that ended."""


@contextmanager
def running(command, env=None, **options):
    """Run `command` until the block ends. A failure in the block carries the end of its stderr."""
    with tempfile.TemporaryFile() as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
        command = [str(part) for part in command]
        with subprocess.Popen(command, cwd=ROOT, env={**os.environ, **(env or {})}, **options) as process:
            try:
                yield process
            except (Failed, OSError) as error:
                log.seek(0)
                raise Failed(f"{error}\n{log.read()[-2000:].decode(errors='replace')}".strip()) from error
            finally:
                _stop(process)


@contextmanager
def listening(command, port, env=None):
    """Run `command` until the block ends, once it accepts connections on `port`."""
    with running(command, env) as process:
        deadline = time.monotonic() + PATIENCE
        while not _accepts(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failed(f"{' '.join(process.args)} did not listen")
            time.sleep(0.02)
        yield process


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def cpu_seconds(process):
    """User and system time of the process and its descendants, in all threads."""
    times = [each.cpu_times() for each in _tree(process)]
    return sum(each.user + each.system + each.children_user + each.children_system for each in times)


def resident_bytes(process):
    return sum(each.memory_info().rss for each in _tree(process))


def peak_bytes(process):
    """The most that has been resident, which only Linux keeps."""
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])


def cpu_rate(process, load, seconds, warm_up=0):
    """Replies per second of the server's CPU time. `load(seconds)` gives the number of right replies.

    A second of load comes first, and more until the server has worked for `warm_up` CPU seconds: on a
    busy machine, a fixed wait would leave a compiling runtime cold.
    """
    warm = cpu_seconds(process) + warm_up
    for _ in range(PATIENCE):
        load(1)
        if cpu_seconds(process) >= warm:
            break
    before = cpu_seconds(process)
    replies = load(seconds)
    spent = cpu_seconds(process) - before
    if not replies or not spent:
        raise Failed("too few replies to measure; run for longer")
    return replies / spent


def _tree(process):
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _stop(process):
    # A stdio server ends with its input, and only such a clean end makes Node save its bytecode.
    if process.stdin:
        process.stdin.close()
    else:
        process.terminate()
    try:
        process.wait(3)
    except subprocess.TimeoutExpired:
        process.kill()
