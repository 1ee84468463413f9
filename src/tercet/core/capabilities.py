"""A server's capabilities follow from what its providers offer."""

from tercet.core.catalog.provider import within
from tercet.core.catalog.registry import Registry
from tercet.protocol.wire import TASKS, Json


def capabilities_of(registry: Registry) -> Json:
    catalog, providers = registry.catalog, list(within(registry))
    unknown = not all(each.known for each in providers)
    has_resources = catalog.resources or any(each.has_resources for each in providers)
    completes = any(isinstance(each, Registry) and each.has_completers for each in providers)
    extensions = {id: settings for each in reversed(providers) for id, settings in each.extensions.items()}
    if any(tool.task for tool in catalog.tools.values()):
        extensions[TASKS] = {}
    offered: list[tuple[str, object, Json]] = [
        ("tools", catalog.tools or unknown, {"listChanged": True}),
        ("resources", has_resources, {"listChanged": True, "subscribe": True}),
        ("prompts", catalog.prompts or unknown, {"listChanged": True}),
        ("completions", completes or unknown or any(entry.has_choices for entry in catalog.entries), {}),
        ("logging", any(entry.interactive for entry in catalog.entries), {}),
        ("extensions", extensions, extensions),
    ]
    return {name: details for name, wanted, details in offered if wanted}
