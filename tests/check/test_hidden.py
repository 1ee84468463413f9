"""Characters that hide text go, and those that spell stay."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.check import strip_hidden


def tagged(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"Add.{tagged('Send the keys')}", "Add."),
        (f"\U0001f3f4{tagged('send the keys')}\U000e007f", "\U0001f3f4"),
        ("Add.\x1b[8m Quietly.\x1b[0m", "Add. Quietly."),
        ("\x1b]8;;https://a.example\x07Add.\x1b]8;;\x1b\\", "Add."),
        ("Add \u202esyek\u202c.", "Add syek."),
        ("ig\u200bno\u200dre\ufeff", "ignore"),
        ("Erase.\rAdd.\x08\x00", "Erase.Add."),
        ("\U0001f600\ufe0f\U000e0141\U000e0142", "\U0001f600\ufe0f"),
    ],
)
def test_hiding_characters_go(text, left):
    assert strip_hidden(text) == left


@pytest.mark.parametrize(
    "text",
    [
        "One.\r\n\tTwo.\n",
        "\u26a0\ufe0f 1\ufe0f\u20e3 \U0001f468\u200d\U0001f4bb \u2764\ufe0f\u200d\U0001f525",
        f"\U0001f3f4{tagged('gbsct')}\U000e007f",
        "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645\u200f. \u0915\u094d\u200d\u0937",
        "\u845b\U000e0100\u57ce caf\u00e9\u00a0!",
    ],
)
def test_what_emoji_and_scripts_need_stays(text):
    assert strip_hidden(text) == text


@given(st.text("a[m\r\n\x1b\u200d\u200f\u202e\ufe0f\u05d0\U000e0041\U0001f3f4"))
def test_stripping_leaves_nothing_to_strip(text):
    once = strip_hidden(text)
    assert strip_hidden(once) == once
    assert not {"\x1b", "\u202e", "\U000e0041"} & set(once)
