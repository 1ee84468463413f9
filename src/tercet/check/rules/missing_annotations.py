from collections.abc import Iterator

from tercet.check.examples import DESTRUCTIVE, TEXT, tool, tools
from tercet.check.inventory import CheckedTool, Inventory
from tercet.check.remedies import Annotate
from tercet.check.rule import Fault, Rule
from tercet.check.rules.mega_tool import changing_operations

HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def find(inventory: Inventory) -> Iterator[Fault]:
    for one in inventory.tools:
        given = {hint for hint in HINTS if one.hints.get(hint) is not None}
        if one.effect == "destroys" and "destructiveHint" not in given and not one.marked_read_only:
            yield Fault(
                one,
                "Removes or ends something, but does not say so in `destructiveHint`.",
                "Set `destructiveHint: true`, so that hosts ask first.",
                remedy=Annotate({"readOnlyHint": False, "destructiveHint": True}),
                group=one.server.name,
            )
        elif (
            one.effect == "reads"
            and not given & {"readOnlyHint", "destructiveHint"}
            and not changing_operations(one)
        ):
            yield Fault(
                one,
                "Seems only to read, but without `readOnlyHint` hosts must treat it as destructive.",
                "Set `readOnlyHint: true` if it changes nothing.",
                group=one.server.name,
            )
        elif not given:
            yield _unannotated(one)


def _unannotated(one: CheckedTool) -> Fault:
    message = "Has no hints, so hosts cannot tell what a call risks."
    if one.effect == "writes":
        fix = "Set `destructiveHint`: false if it only adds, true if it overwrites."
        return Fault(one, message, fix, remedy=Annotate({"readOnlyHint": False}), group=one.server.name)
    fix = "Set `readOnlyHint`, and `destructiveHint` too if it changes anything."
    return Fault(one, message, fix, group=one.server.name)


RULE = Rule(
    "missing-annotations",
    "warning",
    summary="A tool without hints about its effect.",
    reason="Hosts decide from the hints what to run freely and what to confirm. Without them a search looks "
    "as risky as a deletion, and users learn to approve everything. Found are tools with no hints, tools "
    "that read without `readOnlyHint`, and tools that remove without `destructiveHint`.",
    fix="Set `readOnlyHint: true` on tools that change nothing, and `destructiveHint` on the others.",
    bad=tools(tool("delete_ticket", "Delete a ticket and its history for good.", ticket_id=TEXT)),
    good=tools(
        tool("delete_ticket", "Delete a ticket and its history for good.", DESTRUCTIVE, ticket_id=TEXT)
    ),
    find=find,
)
