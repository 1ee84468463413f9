"""Telling the user's browser from the programs of the machine's other accounts.

On Linux, a browser gets a page's address on its command line, which every account can read.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

# Root, and any account outside this container. WSL and the like relay their user's browser as these.
_RELAYS = (0, 65534)


def is_from_another_account(client_port: int, server_port: int) -> bool:
    """Whether another account owns the client's end of this connection on loopback."""
    owners: set[int] = set()
    if sys.platform == "linux":
        for table in ("tcp", "tcp6"):
            with suppress(OSError):
                for row in map(str.split, Path("/proc/net", table).read_text().splitlines()):
                    if row[1].endswith(f":{client_port:04X}") and row[2].endswith(f":{server_port:04X}"):
                        owners.add(int(row[7]))
        owners -= {os.geteuid(), *_RELAYS}
    return bool(owners)
