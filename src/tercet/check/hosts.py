"""Limits of hosts and model APIs, measured or reported. They change between releases, hence the date."""

from dataclasses import dataclass

AS_OF = "2027-01"


@dataclass(frozen=True)
class Limit:
    host: str
    says: str
    source: str  # A report on GitHub, or the host in which `make hosts` measures it.
    number: int = 0

    def __str__(self) -> str:
        return f"{self.host} {self.says.format(f'{self.number:,}')}"


LIMITS = {
    "name": Limit("Cursor", "needs server name plus tool name under {} characters", "awslabs/mcp#1283", 60),
    "key": Limit(
        "The Anthropic API",
        "takes only property keys of 1–{} of `A-Za-z0-9_.-`, and Claude Code drops a tool with another",
        "anthropics/claude-code#92648; measured in Claude Code 2.1.358",
        64,
    ),
    "union": Limit(
        "The Anthropic API", "refuses a union at a schema's root", "makenotion/notion-mcp-server#341"
    ),
    "text": Limit(
        "Claude Code",
        "cuts descriptions and instructions at {} characters",
        "Measured in Claude Code 2.1.358",
        4096,
    ),
    "untyped": Limit("Claude Code", "sends an untyped parameter as text", "anthropics/claude-code#82652"),
    "bytes": Limit(
        "Codex",
        "strips the detail from an input schema over {} bytes",
        "Measured in Codex 0.177.4",
        5000,
    ),
    "properties": Limit("The OpenAI API", "needs `properties` at a schema's root", "github/copilot-cli#2223"),
    "items": Limit(
        "VS Code", "needs `items` on every array, as does the OpenAI API", "microsoft/vscode#244467"
    ),
    "few tools": Limit(
        "VS Code", "takes at most {} tools (reported in 2025)", "microsoft/vscode#267257", 128
    ),
    "many tools": Limit("The Gemini API", "takes at most {} tools", "google-gemini/gemini-cli#19083", 512),
    "bounds": Limit("The Gemini API", "refuses exclusive bounds", "modelcontextprotocol/servers#1624"),
    "enum": Limit("The Gemini API", "refuses an empty enum member", "JetBrains/mcp-jetbrains#71"),
    "integer": Limit(
        "A JavaScript host",
        "rounds integers past {}",
        "Measured in Claude Code 2.1.358, Gemini CLI 0.72.0 and OpenCode 1.19.5",
        2**53,
    ),
    "tools only": Limit("Copilot CLI", "shows tools only", "github/copilot-cli#1518"),
}
