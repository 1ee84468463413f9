"""A host in a terminal, driven as a person would."""

import re
import subprocess
import time
from contextlib import contextmanager

from tests.real_hosts.model import LAST_WORDS
from tests.support.processes import program


class Terminal:
    def __init__(self, host):
        self._host = host

    def tmux(self, *words, check=True):
        """On a server of its own. The socket's path is relative, since it must be short."""
        command = [program("tmux"), "-S", "tmux.socket", "-f", "/dev/null", *map(str, words)]
        host = self._host
        return subprocess.run(
            command, env=host.env, cwd=host.home, capture_output=True, text=True, check=check
        ).stdout

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, pattern):
        self.wait_until(lambda: re.search(pattern, self.screen))

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.screen
            time.sleep(0.1)

    def press(self, *keys):
        for key in keys:
            time.sleep(0.4)  # Hosts take keys that come at once for a paste.
            self.tmux("send-keys", key)

    def say(self, text):
        self.tmux("send-keys", "-l", text)
        self.wait_for(re.escape(text))
        self.press("Enter")

    def converse(self, script, text):
        """One message, and the model's whole turn. Gives what the model saw."""
        model = self._host.model
        model.follow(script)
        self.say(text)
        self.wait_for(f"(?s){re.escape(text)}.*{LAST_WORDS}")
        return model.seen

    def wait_for_tools(self):
        """A host may take messages before its servers have started."""
        self.wait_for(self._host.ready)
        for number in range(30):
            self.converse({}, f"Hello {number}.")
            if self._host.model.offered("place_order"):
                break


@contextmanager
def in_terminal(host, command):
    terminal = Terminal(host)
    terminal.tmux(
        "start-server",
        ";",
        "set",
        "-g",
        "remain-on-exit",
        "on",
        ";",
        "new-session",
        "-d",
        "-x",
        160,
        "-y",
        50,
        "-c",
        host.project,
        *command,
    )
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server", check=False)
