"""The ways to register a function."""

from collections.abc import Callable
from typing import Any, TypeVar, Unpack, overload
from urllib.parse import unquote

from tercet.core.catalog.registry import Registry
from tercet.core.entries import Entry
from tercet.core.functions.function import Environment, Guards, Options, registering
from tercet.core.functions.methods import method_from
from tercet.core.functions.prompts import prompt_from
from tercet.core.functions.resources import ResourceOptions, resource_from
from tercet.core.functions.tools import ToolOptions, tool_from

F = TypeVar("F", bound=Callable[..., Any])


class Decorators:
    """The part of `Server` that turns functions into entries."""

    registry: Registry
    _environment: Environment

    @overload
    def tool(self, fn: F, /, *, name: str | None = None, **options: Unpack[ToolOptions]) -> F: ...
    @overload
    def tool(
        self, first: str | None = None, /, *, name: str | None = None, **options: Unpack[ToolOptions]
    ) -> Callable[[F], F]: ...
    def tool(self, first: Any = None, /, *, name: str | None = None, **options: Unpack[ToolOptions]) -> Any:
        """Offer a function for the model to call."""
        return _decorator(self.add_tool, first, name, options)

    @overload
    def prompt(self, fn: F, /, *, name: str | None = None, **options: Unpack[Options]) -> F: ...
    @overload
    def prompt(
        self, first: str | None = None, /, *, name: str | None = None, **options: Unpack[Options]
    ) -> Callable[[F], F]: ...
    def prompt(self, first: Any = None, /, *, name: str | None = None, **options: Unpack[Options]) -> Any:
        """Offer a function that builds messages, for the user to pick."""
        return _decorator(self.add_prompt, first, name, options)

    def resource(self, uri: str, **options: Unpack[ResourceOptions]) -> Callable[[F], F]:
        """Offer what a function returns at a URI or a URI template, for the application to attach."""
        if not isinstance(uri, str):
            raise TypeError(
                f"Cannot register {getattr(uri, '__name__', uri)}: write @mcp.resource('scheme://name')."
            )
        return lambda fn: self.add_resource(fn, uri, **options)

    @overload
    def completion(self, fn: F) -> F: ...
    @overload
    def completion(self) -> Callable[[F], F]: ...
    def completion(self, fn: Any = None) -> Any:
        """Suggest values. The function takes `(ref, argument, context)`, and returns None to pass."""
        if fn is None:
            return self.completion
        with registering(fn, (), dict):
            self._environment.completers.append(self._environment.helper(fn, "ref", "argument", "context"))
        self.registry.has_completers = True
        return fn

    def method(self, name: str, **options: Unpack[Guards]) -> Callable[[F], F]:
        """Serve a method that the specification does not have. Its params fill the function's parameters."""

        def add(fn: F) -> F:
            with registering(fn, options, Guards):
                self.registry.add(method_from(fn, self._environment, name, options))
            return fn

        return add

    def add_tool(self, fn: F, name: str | None = None, **options: Unpack[ToolOptions]) -> F:
        with registering(fn, options, ToolOptions):
            self.registry.add(tool_from(fn, self._environment, name, options))
        return fn

    def add_prompt(self, fn: F, name: str | None = None, **options: Unpack[Options]) -> F:
        with registering(fn, options, Options):
            self.registry.add(prompt_from(fn, self._environment, name, options))
        return fn

    def add_resource(self, fn: F, uri: str, **options: Unpack[ResourceOptions]) -> F:
        with registering(fn, options, ResourceOptions):
            self.registry.add(resource_from(fn, self._environment, uri, options))
        return fn

    def add_entry(self, entry: Entry) -> None:
        """Offer an entry that was not made from a function."""
        self.registry.add(entry)

    def remove_tool(self, name: str) -> None:
        self.registry.remove("tool", name)

    def remove_prompt(self, name: str) -> None:
        self.registry.remove("prompt", name)

    def remove_resource(self, uri: str) -> None:
        self.registry.remove("resource", unquote(uri))


def _decorator(add: Callable[..., Any], first: Any, name: str | None, options: Any) -> Any:
    """The first argument is the function, or else its name."""
    return add(first, name, **options) if callable(first) else lambda fn: add(fn, first or name, **options)
