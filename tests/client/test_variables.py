import pytest

from tercet.client import UnsetVariable, expand_variables


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("ONE", "${TWO}")
    monkeypatch.setenv("EMPTY", "")


@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("${ONE} ${env:ONE}", "${TWO} ${TWO}"),
        ("${ONE:-a} ${EMPTY:-b} ${NOT_SET:-}.", "${TWO} b ."),
        ("$${ONE} $ONE pa$$word", "${ONE} $ONE pa$$word"),
    ],
)
def test_a_variable_is_expanded_once(written, expanded):
    assert expand_variables(written) == expanded


@pytest.mark.parametrize("name", ["NOT_SET", "EMPTY"])
def test_one_with_no_value_is_named(name):
    with pytest.raises(UnsetVariable, match=f"set the environment variable {name}$"):
        expand_variables(f"a ${{env:{name}}}")
