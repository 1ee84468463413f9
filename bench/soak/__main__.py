"""Check Tercet's promises under load and under faults. Exits with 1 if any is broken."""

import argparse
import sys
import time

import uvloop

from bench.harness.processes import Failed
from bench.harness.tables import table
from bench.soak import durable, faults, neighbours, retries, steady
from bench.soak.client import Declined, expect
from bench.soak.fleet import running_fleet
from tercet.transport.process import raise_open_files

CHECKS = {
    check.__name__: check for part in (steady, faults, retries, neighbours, durable) for check in part.CHECKS
}


def run(name, options):
    """One check, on processes of its own. Gives its row, and whether the promise held."""
    started, broken = time.monotonic(), None
    try:
        with running_fleet(options.store, hasattr(CHECKS[name], "durable"), options.database) as fleet:
            case, outcome, *details = uvloop.run(CHECKS[name](fleet, options.scale))
            expect("tracebacks in the workers' logs", fleet.tracebacks(), "")
    except* (Failed, Declined) as group:
        broken = _first(group)
    if broken:
        case, outcome, details = name, f"BROKEN: {' '.join(str(broken).split())}", []
    print(f"{name} ({time.monotonic() - started:.0f} s): {outcome}", file=sys.stderr)
    for errors in details:
        print(*(f"{count:8} {text}" for text, count in errors.most_common()), sep="\n", file=sys.stderr)
    return [case, outcome], not broken


def _first(error):
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="share of the full counts, such as 0.02")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS), metavar="CHECK")
    parser.add_argument("--store", default="redis-server", help="the program, such as valkey-server")
    parser.add_argument("--database", help="a PostgreSQL URL for the durable calls (default: SQLite)")
    options = parser.parse_args()
    raise_open_files()
    rows, held = zip(*(run(name, options) for name in options.only), strict=True)
    print(table(["Case", "Outcome"], rows))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
