"""What particular hosts need beyond the specification. `make hosts` shows each case."""

from tercet.core.request import Request
from tercet.protocol.wire import Json, as_dict, as_list

# Gemini CLI adds this parameter to every tool, for its own scheduler, and then sends it on.
ADDED_ARGUMENT = "wait_for_previous"


def drop_added_argument(request: Request) -> None:
    found = request.catalog.find("tool", request.params["name"], request)
    schema = as_dict(found[0].definition.get("inputSchema")) if found else {}
    if ADDED_ARGUMENT not in as_dict(schema.get("properties")):
        arguments = {
            key: value for key, value in request.params["arguments"].items() if key != ADDED_ARGUMENT
        }
        request.params = {**request.params, "arguments": arguments}


def with_links_as_text(request: Request, result: Json) -> Json:
    """OpenCode drops a resource link, so its model would not learn of it."""
    if as_dict(request.peer.client_info).get("name") != "opencode":
        return result
    blocks = as_list(result.get("content"))
    links = [block for block in map(as_dict, blocks) if block.get("type") == "resource_link"]
    texts = [{"type": "text", "text": f"{link.get('name')}: {link.get('uri')}"} for link in links]
    return {**result, "content": [*blocks, *texts]} if texts else result
