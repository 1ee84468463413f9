"""Markdown as a tree."""

from hypothesis import given
from hypothesis import strategies as st

from tercet.host.web.markdown import MarkdownStream

PIECES = [
    "\n",
    "\n\n",
    "\r\n",
    "a",
    "- ",
    "1",
    ". ",
    "# ",
    "```",
    "> ",
    "    ",
    "|a|b|\n",
    "|-|-|\n",
    "===",
    "*",
    "`",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_a_text_that_arrives_in_pieces_gives_the_same_tree(pieces):
    stream, text = MarkdownStream(), ""
    for piece in pieces:
        text += piece
        assert stream.tree(text) == MarkdownStream().tree(text)


def test_markup_and_links_that_could_act_stay_text():
    text = "<script>a()</script> [b](javascript:c()) ![d](data:image/png;base64,AA) [e](/socket)"
    assert MarkdownStream().tree(text) == [["p", {}, text]]
