"""A handshake server with one thread, which declares no capability. Its tool `sleep` blocks it."""

import json
import os
import sys
import time

for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    method = message["method"]
    if method == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "b"}}}
    elif method == "tools/list":
        reply = {"result": {"tools": [{"name": "sleep", "inputSchema": {"type": "object"}}]}}
    elif method == "tools/call":
        time.sleep(message["params"]["arguments"]["seconds"])
        reply = {"result": {"content": [], "pid": os.getpid()}}
    else:
        reply = {"error": {"code": -32601, "message": "Unknown."}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
