"""From Python types to portable JSON Schema, and values checked against either.

`docs/helpers.md` describes the names that are exported here.
"""

from typing import TYPE_CHECKING

from tercet.schema.portable import portable_schema, without_null
from tercet.schema.refs import ANNOTATIONS, joined
from tercet.schema.repair import repair_arguments
from tercet.schema.validation import Validator
from tercet.schema.walk import (
    SchemaPath,
    alternatives,
    branches,
    choices_of,
    properties_of,
    resolve,
    rewrite,
    subschemas,
    types_of,
)
from tercet.schema.wording import expected

if TYPE_CHECKING:
    from tercet.schema.compact import compact_schema
else:

    def __getattr__(name):  # A plain server compacts nothing, so it does not load that module.
        if name != "compact_schema":
            raise AttributeError(f"module 'tercet.schema' has no attribute {name!r}")
        from tercet.schema.compact import compact_schema

        return compact_schema


__all__ = [
    "ANNOTATIONS",
    "SchemaPath",
    "Validator",
    "alternatives",
    "branches",
    "choices_of",
    "compact_schema",
    "expected",
    "joined",
    "portable_schema",
    "properties_of",
    "repair_arguments",
    "resolve",
    "rewrite",
    "subschemas",
    "types_of",
    "without_null",
]
