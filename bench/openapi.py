"""Call every operation of real OpenAPI documents, against a mock on loopback.

    python -m bench.openapi DOCUMENT...

Each tool is called with its required arguments, and with all of them. A call counts if one request arrives,
with every value that was given. Each resource is read too. A document's own servers are never contacted.
"""

import asyncio
import functools
import json
import logging
import math
import sys
import time
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from aiohttp import web
from hypothesis import HealthCheck, find, settings
from hypothesis import strategies as st

from tercet import Client, ProtocolError, UriTemplate
from tercet.gateway.openapi import OpenApiSettings, openapi_server
from tercet.schema import Validator, resolve

FULL_DEPTH = 4  # Below it, only required properties are given.


@functools.cache
def matching(pattern, shortest, longest):
    texts = st.from_regex(
        pattern, fullmatch=True, alphabet=st.characters(min_codepoint=32, max_codepoint=126)
    )
    quick = settings(
        derandomize=True, phases=["generate"], max_examples=300, suppress_health_check=list(HealthCheck)
    )
    return find(texts, lambda text: shortest <= len(text) <= longest and text.strip(" ./"), settings=quick)


def flattened(schema, root):
    """One plain schema, from all that must hold together and the first option of each union."""
    flat, properties, required, pending = {}, {}, [], [schema]
    while pending:
        if isinstance(part := pending.pop(), dict):
            pending += [resolve(root, part.get("$ref")), *part.get("allOf", ()), *part.get("anyOf", ())[:1]]
            flat = part | flat
            required += part.get("required", ())
            for name, each in part.get("properties", {}).items():
                properties.setdefault(name, {"allOf": []})["allOf"].append(each)
    return flat | {"required": required} | ({"properties": properties} if properties else {})


def generated(schema, root, full, depth=0):
    schema = flattened(schema, root)
    if "enum" in schema:
        return next((each for each in schema["enum"] if each not in (None, "")), schema["enum"][0])
    kind = schema.get(
        "type", "object" if "properties" in schema else "array" if "items" in schema else "string"
    )
    kind = kind if isinstance(kind, str) else kind[0]
    if kind == "object":
        properties = schema.get("properties", {})
        wanted = max(schema.get("minProperties", 0), len(properties) if full and depth < FULL_DEPTH else 0)
        names = list(dict.fromkeys([*schema.get("required", ()), *[*properties, "k"][:wanted]]))
        others = schema.get("additionalProperties")
        names = names[: schema.get("maxProperties")]
        return {name: generated(properties.get(name, others), root, full, depth + 1) for name in names}
    if kind == "array":
        count = min(max(schema.get("minItems", 0), depth < FULL_DEPTH), schema.get("maxItems", 99))
        item = generated(schema.get("items"), root, full, depth + 1) if count else None
        return [f"{at}{item}" if schema.get("uniqueItems") and at else item for at in range(count)]
    if kind in ("integer", "number"):
        low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + 0.5)
        return min(max(73, low), schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 0.5))
    if kind != "string":
        return {"boolean": True, "null": None}[kind]
    shortest, longest = schema.get("minLength", 0), schema.get("maxLength", 999)
    if "pattern" in schema:
        return matching(schema["pattern"], shortest, longest)
    return "a b&c".ljust(shortest, "x")[:longest]


def leaves(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield value if isinstance(value, str) else json.dumps(value)


def lost(arguments, seen):
    """The values that were given more often than the request holds them."""
    return [
        text
        for text, count in Counter(leaves(arguments)).items()
        if sum(map(seen.count, {text, json.dumps(text)[1:-1]})) < count
    ]


async def survey(path, base_url, seen):
    started = time.process_time()
    server = openapi_server(OpenApiSettings(path.name, base_url=base_url), folder=path.parent)
    seconds, counts = time.process_time() - started, Counter()
    as_tools = openapi_server(
        OpenApiSettings(path.name, base_url=base_url, reads_as_tools=True), folder=path.parent
    )
    async with Client(as_tools) as client:
        tools = await client.list_tools()
        for tool in tools:
            schema = tool["inputSchema"]
            for full in (False, True):
                try:
                    arguments = generated(schema, schema, full)
                    Validator(schema).check(arguments)
                except Exception as error:
                    counts["not generated"] += 1
                    print(f"  {tool['name']}: no arguments were found: {error!s:.200}")
                    continue
                seen.clear()
                result = await client.call_tool(tool["name"], arguments)
                fault = result.content[0].text if result.is_error else lost(arguments, seen[0])
                counts["failed" if fault else "called"] += 1
                if fault:
                    print(f"  {tool['name']}: {fault!s:.200}")
    by_name = {tool["name"]: tool["inputSchema"] for tool in tools}
    async with Client(server) as client:
        for each in await client.list_resources() + await client.list_resource_templates():
            template, schema = UriTemplate(each.get("uri") or each["uriTemplate"]), by_name[each["name"]]
            try:
                values = {
                    key.replace("-", "_"): value for key, value in generated(schema, schema, False).items()
                }
                await client.read_resource(template.expand(values))
                counts["read"] += 1
            except (ProtocolError, KeyError) as error:
                counts["failed"] += 1
                print(f"  {template.text}: {error!s:.200}")
    print(f"{path}: {len(tools)} operations, loaded in {seconds:.1f} CPU seconds; {dict(counts)}", flush=True)


async def main(paths):
    seen = []

    async def answer(request):
        body = (await request.read()).decode()
        body = unquote(body) if "urlencoded" in request.content_type else body
        seen.append(f"{unquote(request.raw_path)} {unquote(' '.join(request.headers.values()))} {body}")
        return web.json_response({})

    runner = web.ServerRunner(web.Server(answer, access_log=None, max_line_size=2**17))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    for path in paths:
        await survey(Path(path), f"http://127.0.0.1:{runner.addresses[0][1]}", seen)
    await runner.cleanup()


if __name__ == "__main__":
    logging.basicConfig(format="  note: %(message)s", stream=sys.stdout)
    asyncio.run(main(sys.argv[1:]))
