"""A REST API that adds two numbers, and serves its own OpenAPI document."""

import json
import sys

from bench.servers.asgi import serve

NUMBERS = {"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
ADD = {
    "operationId": "add",
    "requestBody": {"required": True, "content": {"application/json": {"schema": NUMBERS}}},
}
DOCUMENT = {"openapi": "3.1.0", "paths": {"/sums": {"post": ADD}}}


async def app(scope, receive, send):
    if scope["type"] != "http":
        return
    body, more = b"", True
    while more:
        event = await receive()
        body, more = body + event["body"], event["more_body"]
    reply = json.dumps(sum(json.loads(body).values()) if body else DOCUMENT).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


serve(app, int(sys.argv[1]))
