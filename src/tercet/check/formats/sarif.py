"""SARIF 2.1.0, for code scanning."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from tercet.check.report import Finding, Report
from tercet.check.rule import Rule, all_rules
from tercet.protocol import Json

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif(report: Report, source: Path | None = None, own: Iterable[Rule] = ()) -> Json:
    """`source` is the file that the findings are filed under, where there is one."""
    file, rules = _artifact(source) if source else None, all_rules(own)
    positions = {name: at for at, name in enumerate(rules)}
    failures = [
        {"level": "error", "message": _message(f"{name}: {why}")} for name, why in report.unchecked.items()
    ]
    run = {
        "tool": {
            "driver": {
                "name": "tercet",
                "version": version("tercet"),
                "rules": list(map(_rule, rules.values())),
            }
        },
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": failures}],
        "results": [_result(finding, file, positions[finding.rule]) for finding in report.findings],
        "properties": {"tokens": report.tokens},
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.name,
        "shortDescription": _message(rule.summary),
        "fullDescription": _message(rule.reason or rule.summary),
        "help": _message(rule.fix or rule.summary),
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(finding: Finding, file: str | None, rule_index: int) -> Json:
    name = f"{finding.server}/{finding.target}"
    # GitHub refuses a result with no physical location, so a server with no file gets a path of its name.
    uri = file or f"mcp-servers/{quote(finding.server, safe='', errors='replace')}.json"
    location = {
        "physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 2},
        },
        "logicalLocations": [{"name": finding.target, "fullyQualifiedName": name}],
    }
    # Counts change from run to run while the finding stays the same.
    identity = "\0".join((finding.rule, name, "".join(c for c in finding.message if not c.isdigit())))
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(f"{finding.target}: {finding.message} {finding.fix}"),
        "locations": [location],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity.encode(errors="replace")).hexdigest()},
    }


def _message(text: str) -> Json:
    """Braces would be placeholders (3.11.5), and brackets could make a server's text a link (3.11.6)."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _artifact(source: Path) -> str:
    path, here = source.resolve(), Path.cwd().resolve()
    return quote(path.relative_to(here).as_posix()) if path.is_relative_to(here) else path.as_uri()
