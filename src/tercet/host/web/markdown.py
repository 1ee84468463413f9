"""Markdown as a tree of `[tag, attributes, *children]` and strings. No HTML is ever written or parsed."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

Tree = list[Any]


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays as it was written."""
        return re.match(r"(?i)https?://|mailto:", url) is not None


# A reference's definition could change a block that is already settled.
_parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")


class MarkdownStream:
    """Parses a text that grows, without parsing its start again each time."""

    def __init__(self) -> None:
        self._settled_text = ""
        self._settled: Tree = []

    def tree(self, text: str) -> Tree:
        text = re.sub(r"\r\n?", "\n", text)
        if not text.startswith(self._settled_text):
            self._settled_text, self._settled = "", []
        rest = text[len(self._settled_text) :]
        tokens = _parser.parse(rest)
        blocks, whole = _tree(tokens), self._settled
        # The last block may still turn out to be part of the one before, as the next item of a list does.
        if len(starts := [each.map[0] for each in tokens if each.map and each.level == 0]) > 2:
            self._settled_text += "\n".join([*rest.split("\n")[: starts[-2]], ""])
            self._settled = whole + blocks[:-2]
        return whole + blocks


def _tree(tokens: Sequence[Token]) -> Tree:
    path: list[Tree] = [[]]
    for token in tokens:
        if token.nesting > 0:
            path[-1].append(element := [token.tag, _attributes(token)])
            path.append(element)
        elif token.nesting < 0:
            path.pop()
        else:
            path[-1] += _leaves(token)
    return path[0]


def _attributes(token: Token) -> dict[str, Any]:
    kept: dict[str, Any] = {name: token.attrs[name] for name in ("href", "start") if name in token.attrs}
    if "style" in token.attrs:
        kept["data-align"] = str(token.attrs["style"]).removeprefix("text-align:")
    return kept


def _leaves(token: Token) -> Tree:
    match token.type:
        case "inline":
            return _tree(token.children or ())
        case "fence" | "code_block":
            return [["pre", {}, token.content.removesuffix("\n")]]
        case "code_inline":
            return [["code", {}, token.content]]
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "hr":
            return [["hr", {}]]
        case "image":  # Loading it would tell its host whatever the address holds.
            return [["a", {"href": token.attrs["src"]}, f"Image: {token.content or token.attrs['src']}"]]
    return [token.content] if token.content else []
