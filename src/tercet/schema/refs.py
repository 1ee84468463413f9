"""Putting a schema's definitions where they are used."""

from collections import Counter

from tercet.protocol.wire import Json, encode
from tercet.schema.walk import DEFINITIONS, pointer, rewrite, subschemas

ANNOTATIONS = frozenset(
    {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"}
)
# These mean the same whatever stands beside them, so they can join a definition's own keywords.
_INDEPENDENT = ANNOTATIONS | {"type", "enum", "const", "format", "pattern", "minLength", "maxLength"}
_MAX_DEPTH = 24  # A long chain of definitions, inlined whole, would pass peers' nesting limits.

Name = tuple[str, ...]  # Such as ("$defs", "Order").


def inline(schema: Json, *, allowance: int) -> Json:
    """Drop unused definitions and inline the rest, unless one is recursive or adds over `allowance` bytes.

    Every `$ref` must point at a whole definition at the root.
    """
    if not any(section in schema for section in DEFINITIONS):
        return schema
    root = {keyword: value for keyword, value in schema.items() if keyword not in DEFINITIONS}
    bodies: dict[Name, Json] = {
        (section, name): body for section in DEFINITIONS for name, body in schema.get(section, {}).items()
    }
    order, uses, recursive = _survey(root, bodies)
    inlined: dict[Name, Json] = {}
    kept: dict[str, Json] = {}

    def expand(node: Json) -> Json:
        body = inlined.get(_target(node)) if "$ref" in node else None
        return node if body is None else joined(body, node)

    for name in order:
        body = rewrite(bodies[name], expand)
        if name in recursive or _too_costly(body, name, uses[name], allowance):
            kept.setdefault(name[0], {})[name[1]] = body
        else:
            inlined[name] = body
    return rewrite(root, expand) | kept


def joined(body: Json, reference: Json) -> Json:
    """A definition, with whatever stood beside the `$ref` to it."""
    beside = {keyword: value for keyword, value in reference.items() if keyword != "$ref"}
    if all(key in ANNOTATIONS or (key in _INDEPENDENT and key not in body) for key in beside):
        merged = body | beside
        texts = [node["description"] for node in (beside, body) if isinstance(node.get("description"), str)]
        if len(texts) == 2 and texts[1] not in texts[0]:
            merged["description"] = "\n".join(texts)
        return merged
    return beside | {"allOf": [body, *beside.get("allOf", ())]}


def _target(node: Json) -> Name:
    return tuple(pointer(node["$ref"]) or ())


def _survey(root: Json, bodies: dict[Name, Json]) -> tuple[list[Name], Counter[Name], set[Name]]:
    """The definitions in use, each after those that it needs; their use counts; those that close a cycle."""

    def targets(schema: Json) -> list[Name]:
        return [_target(node) for _, node in subschemas(schema) if "$ref" in node]

    order: list[Name] = []
    uses: Counter[Name] = Counter()
    recursive: set[Name] = set()
    trail: dict[Name, list[Name]] = {(): targets(root)}
    while trail:
        current = next(reversed(trail))
        if not trail[current]:
            order.append(trail.popitem()[0])
            continue
        name = trail[current].pop()
        uses[name] += 1
        if name in trail:
            recursive.add(name)
        elif uses[name] == 1 and name in bodies:
            trail[name] = targets(bodies[name])
    return order[:-1], uses, recursive


def _too_costly(body: Json, name: Name, uses: int, allowance: int) -> bool:
    reference = len(encode({"$ref": "/".join(("#", *name))}))
    added = (uses - 1) * len(encode(body)) - uses * reference - len(name[1]) if uses > 1 else 0
    return added > allowance or any(len(path) > _MAX_DEPTH for path, _ in subschemas(body))
