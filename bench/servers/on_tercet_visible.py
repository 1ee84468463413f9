"""Tercet with a token for each of 100 callers, and a predicate that hides a different tool from each."""

from bench.servers import arguments
from bench.servers.definition import define
from bench.servers.on_tercet import run
from tercet import Server, StaticTokens


def visible(entry, request):
    return entry.name != request.caller.subject


tool_count, port = arguments()
auth = StaticTokens({f"token-{number}": f"search_{number}" for number in range(100)})
run(define(Server("shop", auth=auth, visible=visible), tool_count), port)
