"""A server at the edge of each limit that `tercet check` knows, and past it."""

import json

from tercet import Server
from tercet.check.hosts import LIMITS

LONG, MANY = "x" * 20_000, 600

mcp = Server("shop", instructions=f"Instructions:{LONG}")


def echo(**arguments: object) -> str:
    return f"Got {json.dumps(arguments, sort_keys=True)}"


def add(name, properties, description="Repeat the arguments.", **root):
    mcp.add_tool(echo, name=name, description=description, input_schema={"properties": properties, **root})


def add_sized(name, size):
    """Its schema is this many bytes of compact JSON."""
    schema = {"type": "object", "properties": {"a": {"type": "string", "description": ""}}}
    schema["properties"]["a"]["description"] = "y" * (size - len(json.dumps(schema, separators=(",", ":"))))
    add(name, schema["properties"])


add("long_text", {}, LONG)
add("integer", {"value": {"type": "integer"}})
add("odd_key", {"a b": {"type": "string"}})
add("longest_key", {"k" * LIMITS["key"].number: {"type": "string"}})
add("overlong_key", {"k" * (LIMITS["key"].number + 1): {"type": "string"}})
add("root_union", {"a": {"type": "string"}}, anyOf=[{"required": ["a"]}, {"required": ["b"]}])
add("no_items", {"a": {"type": "array"}})
add("n" * 100 + "_name", {})
add_sized("largest", LIMITS["bytes"].number)
add_sized("too_large", LIMITS["bytes"].number + 1)
for number in range(MANY):
    add(f"tool_{number}", {})
