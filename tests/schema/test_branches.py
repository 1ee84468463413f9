from hypothesis import given, settings
from hypothesis import strategies as st

from tercet.schema import alternatives, branches, choices_of, properties_of, types_of

ROOT = {
    "allOf": [{"$ref": "#/$defs/a%20b~1c"}, {"anyOf": [{"properties": {"b": {"type": "string"}}}, False]}],
    "if": {"properties": {"only_tested": {}}},
    "then": {"properties": {"c": True, "a": {"type": "string"}}},
    "$defs": {"a b/c": {"properties": {"a": {"type": "integer"}}, "oneOf": [{"$ref": "#"}]}},
}


def test_properties_come_from_every_branch_in_document_order():
    assert list(properties_of(ROOT, ROOT).items()) == [
        ("a", {"type": "integer"}),
        ("b", {"type": "string"}),
        ("c", {}),
    ]


def test_alternatives_are_the_options_of_nested_unions():
    root = {"$defs": {"n": {"oneOf": [{"type": "integer"}, {"allOf": [{"enum": ["all"]}]}]}}}
    union = {"anyOf": [{"$ref": "#/$defs/n"}, {"$ref": "#/nowhere"}, False]}
    assert alternatives(union, root) == [{"type": "integer"}, {"enum": ["all"]}, {}]


KEYWORDS = st.sampled_from(["$ref", "allOf", "anyOf", "oneOf", "then", "type", "enum", "const", "properties"])
ANYTHING = st.recursive(
    st.sampled_from([None, True, False, 1, "string", "#", "#/anyOf/0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(KEYWORDS, ANYTHING, max_size=4))
def test_whatever_a_server_sends_can_be_read(schema):
    found = list(branches(schema, schema))
    assert found[0] is schema
    assert all(each in found for each in alternatives(schema, schema))
    assert all(isinstance(kind, str) for each in found for kind in types_of(each))
    assert all(isinstance(choices_of(each), list | None) for each in found)
    assert all(isinstance(each, dict) for each in properties_of(schema, schema).values())
