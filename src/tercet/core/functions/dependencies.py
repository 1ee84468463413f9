"""`Depends`: what the server makes for a function before it starts, and cleans up after it."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from inspect import isasyncgenfunction, isgeneratorfunction, unwrap
from typing import Any

from tercet.core.calls.context import get_context
from tercet.core.threads import is_async
from tercet.schema.markers import Dependency

InThread = Callable[..., Awaitable[Any]]


def needs_thread(dependencies: Mapping[str, Dependency]) -> bool:
    return any(
        not (is_async(each.fn) or isasyncgenfunction(unwrap(each.fn))) or needs_thread(each.dependencies)
        for each in dependencies.values()
    )


class Dependencies:
    """Those of one call. `made` has each value by its function, so that none is made twice."""

    def __init__(self, stack: AsyncExitStack, in_thread: InThread, made: dict[object, Any]) -> None:
        self._stack, self._in_thread, self._made = stack, in_thread, made

    async def keywords(self, dependencies: Mapping[str, Dependency]) -> dict[str, Any]:
        for each in dependencies.values():
            if each.fn not in self._made:
                self._made[each.fn] = await self._make(each)
        return {name: self._made[each.fn] for name, each in dependencies.items()}

    async def _make(self, dependency: Dependency) -> Any:
        fn, keywords = dependency.fn, await self.keywords(dependency.dependencies)
        if dependency.injected:
            keywords[dependency.injected] = get_context()
        # One that has `@contextmanager` already is a wrapper around a generator.
        if isasyncgenfunction(fn) or isasyncgenfunction(unwrap(fn)):
            manager = asynccontextmanager(fn) if isasyncgenfunction(fn) else fn
            return await self._stack.enter_async_context(manager(**keywords))
        if isgeneratorfunction(fn) or isgeneratorfunction(unwrap(fn)):
            context = (contextmanager(fn) if isgeneratorfunction(fn) else fn)(**keywords)
            # The clean-up is due even if the call is cancelled while the thread is still entering.
            entered: list[Any] = []
            self._stack.push_async_exit(
                lambda *error: self._in_thread(lambda: entered and context.__exit__(*error))
            )
            await self._in_thread(lambda: entered.append(context.__enter__()))
            return entered[0]
        return await (fn(**keywords) if is_async(fn) else self._in_thread(fn, **keywords))
