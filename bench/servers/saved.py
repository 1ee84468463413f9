"""Lists the tools of the saved catalog in its argument. None of them can be called."""

import sys

from tercet import Server, ToolEntry, ToolError
from tercet.client.catalog import load


async def refuse(request):
    raise ToolError("This is only a saved catalog.")


server = Server("saved")
for definition in load(sys.argv[1])["tools"]:
    server.add_entry(ToolEntry(definition=definition, run=refuse))
server.run()
