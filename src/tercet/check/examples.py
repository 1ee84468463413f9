"""Short ways to write the catalogs that illustrate a rule."""

from dataclasses import dataclass, field
from typing import Any

from tercet.check.inventory import Observation
from tercet.protocol import Json

READ_ONLY = {"readOnlyHint": True}
ADDITIVE = {"destructiveHint": False}
DESTRUCTIVE = {"destructiveHint": True}
TEXT = {"type": "string"}
INTEGER = {"type": "integer"}


@dataclass(frozen=True)
class Example:
    """A catalog, and the options to review it with."""

    catalog: Json
    budget: int | None = None
    baseline: Json | None = None
    observed: dict[str, Observation] = field(default_factory=dict)


def tool(name: str, description: str, hints: Json | None = None, /, **parameters: Any) -> Json:
    """A tool whose parameters are required, unless they have a default."""
    schema: Json = {"type": "object", "properties": parameters}
    if required := [key for key, value in parameters.items() if "default" not in value]:
        schema["required"] = required
    entry = {"name": name, "description": description, "inputSchema": schema}
    return {**entry, "annotations": hints} if hints else entry


def tools(*entries: Json) -> Example:
    return Example({"tools": list(entries)})
