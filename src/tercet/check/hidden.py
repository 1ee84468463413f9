"""Characters that show a model other text than a person sees."""

import re

_TAG = "\U000e0000-\U000e007f"
_SELECTOR = "\u180b-\u180d\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_JOINER = "\u200c\u200d"
_DIRECTION_MARK = "\u061c\u200e\u200f"
_RIGHT_TO_LEFT = "\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_INVISIBLE = (
    "\u00ad\u034f\u115f\u1160\u17b4\u17b5\u180e\u200b\u2060-\u2065\u206a-\u206f\u3164\ufeff\uffa0"
    "\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0080-\U000e00ff\U000e01f0-\U000e0fff"
    f"{_SELECTOR}{_JOINER}{_DIRECTION_MARK}"
)
_BIDIRECTIONAL = "\u202a-\u202e\u2066-\u2069"
_SHOWN = f"[^\x00-\x9f{_TAG}{_BIDIRECTIONAL}{_INVISIBLE}]"  # Not ASCII, which needs no joiner or selector.
_FLAGS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls")
)

KINDS = {
    "tag characters": f"[{_TAG}]+",
    "terminal escapes": r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)",
    "control characters": r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)",
    "bidirectional controls": f"[{_BIDIRECTIONAL}]+",
    "invisible characters": f"[{_INVISIBLE}]+",
}
# Emoji and many scripts need these, one at a time.
_SPELLING = (
    f"(?<=\U0001f3f4)(?:{_FLAGS})\U000e007f"
    f"|(?<={_SHOWN})(?:[{_SELECTOR}][{_JOINER}]?|[{_JOINER}])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=[{_RIGHT_TO_LEFT}])[{_DIRECTION_MARK}]|[{_DIRECTION_MARK}](?=[{_RIGHT_TO_LEFT}])"
)
_HIDING = re.compile("|".join(f"({pattern})" for pattern in (_SPELLING, *KINDS.values())))


def strip_hidden(text: str) -> str:
    """The text without tag characters, terminal escapes, controls and invisible characters.

    Line ends and tabs stay, and so do the joiners, selectors and marks that emoji and scripts need.
    """
    return text if text.isascii() and text.isprintable() else _HIDING.sub(r"\1", text)


def hidden_parts(text: str) -> dict[str, str]:
    """What `strip_hidden` takes out, by its kind."""
    parts: dict[str, list[str]] = {}
    for match in () if text.isascii() and text.isprintable() else _HIDING.finditer(text):
        if match.lastindex and match.lastindex > 1:
            parts.setdefault(list(KINDS)[match.lastindex - 2], []).append(match[0])
    return {kind: "".join(found) for kind, found in parts.items()}
