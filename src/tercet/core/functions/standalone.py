"""Entries for a provider, made from functions as the decorators make them."""

from collections.abc import Callable
from typing import Any, Unpack

from tercet.core.entries import MethodEntry, PromptEntry, ResourceEntry, ToolEntry
from tercet.core.functions.function import Environment, Guards, Options, registering
from tercet.core.functions.methods import method_from
from tercet.core.functions.prompts import prompt_from
from tercet.core.functions.resources import ResourceOptions, resource_from
from tercet.core.functions.tools import ToolOptions, tool_from


def tool_entry(fn: Callable[..., Any], name: str | None = None, **options: Unpack[ToolOptions]) -> ToolEntry:
    with registering(fn, options, ToolOptions):
        return tool_from(fn, Environment(), name, options)


def prompt_entry(fn: Callable[..., Any], name: str | None = None, **options: Unpack[Options]) -> PromptEntry:
    with registering(fn, options, Options):
        return prompt_from(fn, Environment(), name, options)


def resource_entry(fn: Callable[..., Any], uri: str, **options: Unpack[ResourceOptions]) -> ResourceEntry:
    with registering(fn, options, ResourceOptions):
        return resource_from(fn, Environment(), uri, options)


def method_entry(fn: Callable[..., Any], name: str, **options: Unpack[Guards]) -> MethodEntry:
    with registering(fn, options, Guards):
        return method_from(fn, Environment(), name, options)
