"""`--explain` and the rules page. To renew the page: python -m tercet.check.formats.manual > docs/rules.md"""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

from tercet.check.examples import Example
from tercet.check.hosts import AS_OF, LIMITS
from tercet.check.rule import Rule
from tercet.check.rules import RULES

WIDTH = 100


def explain(rule: Rule) -> str:
    """One rule, in Markdown."""
    parts = [
        f"## {rule.name}",
        _wrapped(f"{rule.summary} Severity: {rule.severity}."),
        *(
            _wrapped(f"**{label}.** {text}")
            for label, text in (("Why", rule.reason), ("Fix", rule.fix))
            if text
        ),
        *_example("Bad", rule.bad),
        *_example("Good", rule.good),
    ]
    if rule.name == "host-limit":
        rows = (f"| {limit} | {limit.source} |" for limit in LIMITS.values())
        parts.append(
            "\n".join([f"| Limit, as of {AS_OF} | Measurement, or report on GitHub |", "|---|---|", *rows])
        )
    return "\n\n".join(parts) + "\n"


def rules_page() -> str:
    rows = (
        f"| [`{rule.name}`](#{rule.name}) | {rule.severity} | {rule.summary} |" for rule in RULES.values()
    )
    head = [
        "# Rules",
        "",
        "What [`tercet check`](check.md) looks for. `tercet check --explain RULE` prints any section below.",
        "This page is made from the rules, by `python -m tercet.check.formats.manual > docs/rules.md`.",
        "",
        "| Rule | Severity | Finds |",
        "|---|---|---|",
        *rows,
        "",
    ]
    return "\n".join([*head, *map(explain, RULES.values())])


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)


def _example(label: str, example: Example | None) -> list[str]:
    if example is None:
        return []
    if example.budget is not None:
        label += f", with a budget of {example.budget}"
    if example.baseline:
        label += f", where the baseline's tool is `{json.dumps(example.baseline['tools'][0])}`"
    for seen in example.observed.values():
        label += f", where the server answers `{seen.error or json.dumps(seen.results[0])}`"
    return [f"{label}:", f"```json\n{_json(example.catalog)}\n```"]


def _json(value: Any, indent: str = "") -> str:
    """JSON with each value on one line where it fits."""
    flat, inner = json.dumps(value), indent + "  "
    if len(indent) + len(flat) <= WIDTH - 15 or not isinstance(value, list | Mapping):
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _json(item, inner) for item in value) + f"\n{indent}]"
    return (
        "{\n"
        + ",\n".join(f'{inner}"{key}": {_json(item, inner)}' for key, item in value.items())
        + f"\n{indent}}}"
    )


if __name__ == "__main__":
    print(rules_page(), end="")
