"""Draw the chart of a saved run, and print its Markdown table."""

import argparse
import json
from pathlib import Path

from bench.chart import chart
from bench.harness.processes import BUILD, ROOT
from bench.harness.tables import figure, table

FULL_RESULTS = BUILD / "bench.json"


def markdown(results):
    peers = results["peers"]
    rows = [_cells(row, peers) for row in results["rows"]]
    versions = ", ".join(f"`{package}`" for package in peers.values())
    return (
        f"{table(['Case', 'Version', *peers, 'Result (target)'], rows)}\n\n"
        f"Rates are requests per second of CPU time, over {results['seconds']} s of load.\n"
        f"{results['date']}; {results['machine']}; {', '.join(results['runtimes'])}; {versions}."
    )


def _cells(row, peers):
    title = row["title"] if row["unit"].startswith("requests") else f"{row['title']} ({row['unit']})"
    shown = row["gaps"] | {peer: figure(value) for peer, value in row["figures"].items()}
    verdicts = [
        f"{each['measured']} ({each['target']}){'' if each['met'] else ' **missed**'}"
        for each in row["verdicts"]
    ]
    return [title, row["era"], *(shown.get(peer, "") for peer in peers), "; ".join(verdicts)]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=FULL_RESULTS)
    parser.add_argument("--chart", type=Path, default=ROOT / "docs" / "performance.svg")
    options = parser.parse_args()
    if not options.results.is_file():
        parser.error(f"{options.results} is missing; `make bench` writes it")
    results = json.loads(options.results.read_text())
    options.chart.write_text(chart(results), encoding="utf-8")
    print(markdown(results))


if __name__ == "__main__":
    main()
