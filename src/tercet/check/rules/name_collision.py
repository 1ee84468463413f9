from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from tercet.check.examples import READ_ONLY, TEXT, tool, tools
from tercet.check.inventory import CheckedItem, CheckedServer, Inventory
from tercet.check.remedies import Rename
from tercet.check.rule import Fault, Rule
from tercet.check.tokens import compact_json
from tercet.check.words import listed

SYNONYMS = {"fetch": "get", "retrieve": "get", "remove": "delete", "find": "search"}
T = TypeVar("T", bound=CheckedItem)


def find(inventory: Inventory) -> Iterator[Fault]:
    for server in inventory.servers:
        yield from _within(server)
        yield from _copies(server)
    for group in _groups(inventory.tools, lambda one: one.name):
        servers = list(dict.fromkeys(one.server.name for one in group))
        if len(servers) > 1:
            message = (
                f"{listed(servers)} offer a tool of the same name, so the model may pick the wrong server's."
            )
            for one in group:
                name = f"{one.server.scheme.replace('-', '_')}_{one.name}"
                yield Fault(one, message, f"Rename it `{name}`.", remedy=Rename(name), severity="warning")


def _within(server: CheckedServer) -> Iterator[Fault]:
    for items in (server.tools, server.prompts, server.resources):
        for group in _groups(items, lambda item: (item.target, "uriTemplate" in item.raw)):
            yield Fault(
                group[0],
                f"Is listed {len(group)} times, and only one can be reached.",
                "Rename or remove the others.",
            )
    for first, *others in _groups(server.tools, _meaning):
        for one in others:
            if one.name != first.name and one.words:
                message = f"The name means the same as `{first.name}`."
                yield Fault(
                    one, message, "Merge the two, or name each for what sets it apart.", severity="warning"
                )


def _meaning(one: CheckedItem) -> tuple[str, ...]:
    """`get_user`, `fetchUser` and `get_user2` give the model the same to go by."""
    name = one.words[:-1] if one.words[-1:] == ["2"] else one.words
    return tuple(SYNONYMS.get(word, word) for word in name)


def _copies(server: CheckedServer) -> Iterator[Fault]:
    described = (one for one in server.tools if one.description)
    for first, *others in _groups(described, lambda one: (one.description, compact_json(one.schema))):
        for one in others:
            if one.name != first.name:
                message = f"Differs from `{first.name}` only in name."
                fix = "Remove one if it is an alias; otherwise say what sets it apart."
                yield Fault(one, message, fix, saves=one.tokens, severity="warning")


def _groups(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [group for group in groups.values() if len(group) > 1]


RULE = Rule(
    "name-collision",
    "error",
    summary="Names that are the same, or mean the same, in one server or across several.",
    reason="A name listed twice in one server is an error, since one entry cannot be reached. Names that "
    "differ only in style or by a synonym, one tool under two names, and one name on several servers, give "
    "a warning: the model may take one for the other.",
    fix="Merge the tools, name each for what sets it apart, or prefix each with its server's domain.",
    bad=tools(
        tool("get_user", "A customer's profile, by email.", READ_ONLY, email=TEXT),
        tool("fetchUser", "A staff member's profile, by email.", READ_ONLY, email=TEXT),
    ),
    good=tools(
        tool("get_customer", "A customer's profile, by email.", READ_ONLY, email=TEXT),
        tool("get_employee", "A staff member's profile, by email.", READ_ONLY, email=TEXT),
    ),
    find=find,
)
