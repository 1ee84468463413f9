"""A design review and token budget for any MCP server."""

from tercet.check.hidden import strip_hidden
from tercet.check.remedies import Annotate, Drop, Remedy, Rename, Split, ToPrompt, ToResource
from tercet.check.report import Finding, Report
from tercet.check.review import review
from tercet.check.rules import RULES
from tercet.check.settings import Settings
from tercet.check.tokens import count_tokens, tool_tokens

__all__ = [
    "RULES",
    "Annotate",
    "Drop",
    "Finding",
    "Remedy",
    "Rename",
    "Report",
    "Settings",
    "Split",
    "ToPrompt",
    "ToResource",
    "count_tokens",
    "review",
    "strip_hidden",
    "tool_tokens",
]
