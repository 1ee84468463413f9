"""Which tool calls wait for a person."""

from dataclasses import dataclass, field

from tercet.protocol import Json, as_dict


@dataclass
class Policy:
    """Annotations are a server's own claims, so they count only for servers that the user trusts."""

    trusted: set[str] = field(default_factory=set)

    def asks(self, server: str, tool: Json) -> bool:
        hints = as_dict(tool.get("annotations"))
        only_reads = hints.get("readOnlyHint") is True and not hints.get("destructiveHint")
        return not (only_reads and server in self.trusted)
