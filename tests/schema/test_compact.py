import copy

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet.schema.compact import compact_schema
from tercet.schema.walk import subschemas

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
TEXT = {"type": "string"}


def test_what_says_nothing_goes():
    assert compact_schema(
        {
            "$schema": DRAFT_7,
            "title": "searchArguments",
            "additionalProperties": True,
            "required": [],
            "definitions": {"Sort": {"title": "Sort", "enum": ["a"]}, "Unused": TEXT},
            "properties": {
                "user_id": {"title": "User Id", "default": None, **TEXT},
                "q": {"title": "Search words", **TEXT},
                "sort": {"allOf": [{"$ref": "#/definitions/Sort"}], "description": "Order."},
            },
        }
    ) == {
        "properties": {
            "user_id": TEXT,
            "q": {"title": "Search words", **TEXT},
            "sort": {"enum": ["a"], "description": "Order."},
        }
    }


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"title": TEXT, "$schema": TEXT, "$ref": TEXT, "default": TEXT, "required": {}}},
        {"default": {"title": "a", "required": []}, "enum": [{"$ref": "#/$defs/a", "$comment": "b"}]},
        {"$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}, "properties": {"a": {"$ref": "#/$defs/a"}}},
        {
            "properties": {
                "a": {"additionalProperties": {}},
                "b": {"$ref": "#/properties/a/additionalProperties"},
            }
        },
        {"$defs": {"a": {"$anchor": "a"}}, "items": {"$ref": "#a"}},
        {"$schema": DRAFT_7, "items": [TEXT], "additionalItems": False},
        {
            "$schema": DRAFT_7,
            "definitions": {"a": TEXT},
            "items": {"$ref": "#/definitions/a", "maxLength": 1},
        },
        {"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer"},
        {"additionalProperties": True, "unevaluatedProperties": False},
        {"$defs": {"a": {"description": "a" * 99}}, "prefixItems": [{"$ref": "#/$defs/a"}] * 2},
        {"$defs": 1, "properties": [], "anyOf": None, "items": {"$ref": 2}},
    ],
)
def test_what_matters_stays(schema):
    assert compact_schema(schema) == schema


def test_a_long_chain_of_definitions():
    definitions = {f"d{n}": {"items": {"$ref": f"#/$defs/d{n + 1}"}} for n in range(3000)} | {"d3000": TEXT}
    assert (
        max(len(path) for path, _ in subschemas(compact_schema({"$defs": definitions, "$ref": "#/$defs/d0"})))
        < 60
    )


def test_walk_gives_paths():
    schema = {"properties": {"items": {"anyOf": [TEXT, True]}}, "default": {"not": {}}}
    assert [path for path, _ in subschemas(schema)] == [
        (),
        ("properties", "items"),
        ("properties", "items", "anyOf", 0),
    ]


NAMES = st.sampled_from(["a", "title", "$ref"])
INSTANCES = st.recursive(
    st.sampled_from([None, True, 0, 2, "", "ab"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)
PLAIN = [{"type": kind} for kind in ("string", "object", "array", "integer", "null")]
PLAIN += [{"title": "A"}, {"default": None}, {"required": []}, {"required": ["a"]}, {"minimum": 1}]
PLAIN += [{"minLength": 0}, {"maxLength": 1}, {"const": {"title": "ab"}}, {"enum": [0, None]}]
PLAIN += [
    {key: value} for key in ("additionalProperties", "unevaluatedProperties") for value in (True, False)
]


def schemas(*names):
    """Schemas that refer to these definitions only, so that no reference loops on the spot."""

    def around(inner):
        part = st.one_of(
            inner,
            st.builds(
                lambda key, one: {key: one}, st.sampled_from(["items", "not", "additionalProperties"]), inner
            ),
            st.builds(
                lambda key, many: {key: many},
                st.sampled_from(["allOf", "anyOf", "oneOf"]),
                st.lists(inner, min_size=1, max_size=2),
            ),
            st.fixed_dictionaries({"properties": st.dictionaries(NAMES, inner, max_size=2)}),
        )
        return st.builds(dict.__or__, part, part)

    references = [{"$ref": f"#/definitions/{name}"} for name in names] * 5
    loop = {"items": {"$ref": "#/definitions/b"}}
    return st.recursive(st.sampled_from([*references, loop, *PLAIN]), around, max_leaves=6)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(schemas("a", "b"), schemas(), schemas("a"), st.booleans(), st.lists(INSTANCES, min_size=8, max_size=8))
def test_compaction_accepts_the_same_instances(root, a, b, old, instances):
    schema = {**root, "definitions": {"a": a, "b": b}} | ({"$schema": DRAFT_7} if old else {})
    original = copy.deepcopy(schema)
    before, after = (
        jsonschema.validators.validator_for(each)(each) for each in (schema, compact_schema(schema))
    )
    assert schema == original
    assert [after.is_valid(each) for each in instances] == [before.is_valid(each) for each in instances]
