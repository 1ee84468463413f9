from tercet import Client

TEXT = {"type": "string"}


def operation(*parameters, **fields):
    return {"post": {"operationId": "go", "parameters": list(parameters), **fields}}


def parameter(name, place, schema=TEXT, **fields):
    return {"name": name, "in": place, "schema": schema, **fields}


def body(schema, *kinds, **media):
    content = {kind: {"schema": schema, **media} for kind in kinds or ["application/json"]}
    return {"required": True, "content": content}


async def call(server, name="go", /, **arguments):
    async with Client(server) as client:
        result = await client.call_tool(name, arguments)
    return result.get("isError", False), "\n".join(each.get("text", "") for each in result["content"])


async def tools_of(server):
    async with Client(server) as client:
        return {tool["name"]: tool for tool in await client.list_tools()}
