"""The `tercet` command: arguments in, text out."""

import sys

from cyclopts import App

from tercet.cli.terminal import use_utf8_for_pipes
from tercet.extras import MissingExtra, SettingError

# A command's module loads only when it runs, which keeps `--help` quick.
COMMANDS = {
    "new": ("project:new", "Start a project."),
    "run": ("run:run", "Serve your own server."),
    "serve": ("serve:app", "Serve a folder of docs, a help desk or a SQL database."),
    "install": ("project:install", "Add a server to a host's config."),
    "uninstall": ("project:uninstall", "Take a server out of a host's config."),
    "list": ("shell:list_", "Show what a server offers."),
    "call": ("shell:call", "Call a tool."),
    "read": ("shell:read", "Read a resource."),
    "prompt": ("shell:prompt", "Render a prompt."),
    "watch": ("shell:watch", "Print a resource each time it changes."),
    "login": ("login:login", "Sign in to a server, and save the tokens."),
    "logout": ("login:logout", "Delete the saved tokens for a server."),
    "check": ("check:check", "Review a server's design and token cost."),
    "eval": ("eval:eval_", "Measure which tools a model picks."),
    "gateway": ("gateway:gateway", "Serve other servers or a REST API, reshaped."),
    "ui": ("ui:ui", "Try a server in the browser."),
}

app = App(name="tercet", help="Build, check, reshape and try MCP servers.")
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"tercet.cli.{target}", name=name, help=summary, sort_key=position)


def main() -> None:
    use_utf8_for_pipes()
    try:
        app()
    except (MissingExtra, SettingError) as error:
        print(f"tercet: {error}", file=sys.stderr)
        sys.exit(2)
