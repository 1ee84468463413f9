"""Methods that the specification does not have, such as those of an extension."""

from collections.abc import Callable
from typing import Any

from tercet.core.entries import MethodEntry
from tercet.core.functions.function import Environment, Function, Guards
from tercet.core.request import Request
from tercet.protocol.methods import METHODS
from tercet.protocol.wire import Json, as_json


def method_from(fn: Callable[..., Any], environment: Environment, name: str, options: Guards) -> MethodEntry:
    """The function's parameters are the request's params."""
    if name in METHODS or name.startswith(("notifications/", "rpc.")):
        raise ValueError(f"{name!r} belongs to the specification; use a name such as 'acme/thing'")
    function = Function(fn, environment)
    if function.asks:
        raise TypeError("only tools, resources and prompts can Ask")

    async def run(request: Request) -> Json:
        value = await function.start({key: each for key, each in request.params.items() if key != "_meta"})
        if not isinstance(result := {} if value is None else as_json(value), dict):
            raise TypeError(f"A method returns an object, not {type(value).__name__}.")
        return result

    return MethodEntry(definition={"name": name}, run=run, **function.common_fields(options))
