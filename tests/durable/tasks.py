"""Following a task by hand."""

import asyncio

from tests.support.wire import YES


async def start(talk, name, /, **arguments):
    return (await talk.call(name, **arguments))["result"]["taskId"]


async def reaches(talk, task, *statuses, message=None):
    """The task, once it has one of these statuses or has ended."""
    async with asyncio.timeout(60):
        while True:
            state = (await talk.request("tasks/get", {"taskId": task}))["result"]
            is_wanted = state["status"] in statuses and message in (None, state.get("statusMessage"))
            if is_wanted or state["status"] in ("completed", "failed", "cancelled"):
                return state
            await asyncio.sleep(0.02)


async def answer(talk, task, given=YES):
    questions = (await reaches(talk, task, "input_required"))["inputRequests"]
    return await talk.request(
        "tasks/update", {"taskId": task, "inputResponses": dict.fromkeys(questions, given)}
    )


async def result_of(talk, task):
    state = await reaches(talk, task)
    assert state["status"] == "completed", state
    return state["result"]["content"][0]["text"]
