"""Every guard against every route to an entry, wherever the guard stands, in both eras."""

import json
from typing import Literal

import pytest

from tercet import Caller, Context, RateLimit, Server, ToolError
from tercet.gateway import Defer, proxy
from tests.support.wire import YES, in_process

ANN, BOB = Caller("ann", ["hr"]), Caller("bob")
SECRET = "1234567"
URI = "hr://salaries/2026"


def visible(entry, request):
    return "salary" not in entry.name or request.caller.subject == "ann"


async def middleware(request, call_next):
    is_ann = request.caller.subject == "ann"
    if "salar" in (request.target or "") and not is_ann:
        raise ToolError("Denied.")
    result = await call_next(request)
    for field in () if is_ann else result.keys() & {"tools", "resourceTemplates"}:
        result[field] = [each for each in result[field] if "salary" not in each["name"]]
    return result


class SpentForBob(RateLimit):
    """Bob has used his allowance up, and Ann has one request for an entry."""

    def __init__(self):
        super().__init__(1, per=600)
        self._spend(BOB.user)

    async def __call__(self, request, call_next):
        is_free = request.entry is None or "requestState" in request.params
        return await (call_next(request) if is_free else super().__call__(request, call_next))


GUARDS = {
    "scopes": dict,
    "visible": lambda: {"visible": visible},
    "middleware": lambda: {"middleware": [middleware]},
    "RateLimit": lambda: {"middleware": [SpentForBob()]},
    "confirm": dict,
}


def payroll(guard=None, mirror=True, **options):
    mcp = Server("payroll", **options)
    scopes = ["hr"] if guard == "scopes" else []
    mcp.ran = []

    @mcp.tool(scopes=scopes, confirm="Pay?" if guard == "confirm" else None)
    async def pay_salary() -> str:
        mcp.ran.append("tool")
        return SECRET

    @mcp.resource("hr://salaries/{year}", scopes=scopes, mirror=mirror)
    async def salary(year: Literal["2026", "1234567"]) -> str:
        mcp.ran.append("resource")
        return SECRET

    @mcp.prompt
    async def brief(ctx: Context):
        return await ctx.embed(URI)

    return mcp


def mounted_twice(inner, **options):
    middle, outer = Server("middle"), Server("outer", **options)
    middle.mount(inner, "b")
    outer.mount(middle, "a")
    return outer


def alone(guard):
    inner = payroll(guard, **GUARDS[guard]())
    return inner, inner, ""


def guard_mounted_twice(guard):
    inner = payroll(guard, **GUARDS[guard]())
    return mounted_twice(inner), inner, "a_b_"


def guard_around_two_mounts(guard):
    inner = payroll(guard)
    return mounted_twice(inner, **GUARDS[guard]()), inner, "a_b_"


def guard_before_a_proxy(guard):
    inner, outer = payroll(mirror=False), Server("outer", **GUARDS[guard]())
    rules = {"scopes": {"scopes": ["hr"]}, "confirm": {"tools": {"pay_salary": {"confirm": True}}}}
    outer.mount(proxy(inner, mirror=True, **rules.get(guard, {})))

    @outer.prompt(name="own_brief")
    async def brief(ctx: Context):
        return await ctx.embed(URI)

    return outer, inner, ""


def call(name, /, **arguments):
    return "tools/call", {"name": name, "arguments": arguments}


COMPLETION = {
    "ref": {"type": "ref/resource", "uri": "hr://salaries/{year}"},
    "argument": {"name": "year", "value": "1"},
}
ROUTES = {
    "called": lambda prefix: call(f"{prefix}pay_salary"),
    "deferred": lambda prefix: call("call_write_tool", name=f"{prefix}pay_salary"),
    "read": lambda prefix: ("resources/read", {"uri": URI}),
    "read with escapes": lambda prefix: ("resources/read", {"uri": "hr://salaries/%32026"}),
    "mirrored": lambda prefix: call("read_resource", uri=URI),
    "embedded": lambda prefix: ("prompts/get", {"name": f"{prefix}brief"}),
    "completed": lambda prefix: ("completion/complete", COMPLETION),
}
PLACES = [alone, guard_mounted_twice, guard_around_two_mounts, guard_before_a_proxy]


def deferring(server):
    outer = Server("deferring", middleware=[Defer()])
    outer.mount(server)
    return outer


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("guard", "route"),
    # Only a tool can ask for confirmation.
    [(g, r) for g in GUARDS for r in ROUTES if g != "confirm" or r in ("called", "deferred")],
)
async def test_a_guard_holds(version, place, guard, route):
    server, inner, prefix = place(guard)
    server = deferring(server) if route == "deferred" else server
    method, params = ROUTES[route]("own_" if (place, route) == (PLACES[-1], "embedded") else prefix)
    async with in_process(server, version, caller=BOB) as bob, in_process(server, version, caller=ANN) as ann:
        refused = await bob.answering(method, params, lambda _: {"action": "decline"})
        assert "error" in refused or refused["result"]["isError"]
        assert SECRET not in json.dumps(refused)
        assert inner.ran == []
        assert SECRET in json.dumps((await ann.answering(method, params, lambda _: YES))["result"])


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("guard", ["scopes", "visible", "middleware", "RateLimit"])
async def test_a_guard_holds_for_subscribers(version, place, guard):
    server, inner, _ = place(guard)
    async with in_process(server, version, caller=BOB) as bob, in_process(server, version, caller=ANN) as ann:
        wanted = {"notifications": {"resourceSubscriptions": [URI]}}
        request = (
            ("subscriptions/listen", wanted) if version > "2026" else ("resources/subscribe", {"uri": URI})
        )
        await bob.start(*request)
        await ann.follow(URI)
        await inner.notify_resource_updated(URI)
        await ann.next("notifications/resources/updated")
        await bob.request("prompts/list")
        heard = [bob.inbox.get_nowait().get("method") for _ in range(bob.inbox.qsize())]
    assert "notifications/resources/updated" not in heard


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("guard", ["scopes", "visible", "middleware"])
async def test_what_is_hidden_is_not_listed_or_found(version, place, guard):
    server = place(guard)[0]
    looks = [
        (server, "tools/list", {}),
        (server, "resources/templates/list", {}),
        (deferring(server), "tools/list", {}),
        (deferring(server), *call("find_tools", query="pay")),
    ]
    for asked, method, params in looks:
        async with (
            in_process(asked, version, caller=ANN) as ann,
            in_process(asked, version, caller=BOB) as bob,
        ):
            for talk in (ann, bob, ann):
                told = json.dumps(await talk.request(method, params))
                assert ("pay_salary" in told or 'salary"' in told) == (talk is ann), (method, told)


@pytest.mark.parametrize("place", PLACES[:3])
@pytest.mark.parametrize("route", ["called", "read", "mirrored", "completed"])
async def test_a_hidden_entry_answers_as_one_that_does_not_exist(version, place, route):
    server, inner, prefix = place("visible")
    async with in_process(server, version, caller=BOB) as bob:
        hidden = await bob.request(*ROUTES[route](prefix))
        inner.add_resource(lambda: "", "hr://other", name="other", mirror=True)
        beside_another = await bob.request(*ROUTES[route](prefix))
        inner.remove_tool("pay_salary")
        inner.remove_resource("hr://salaries/{year}")
        absent = await bob.request(*ROUTES[route](prefix))
    assert {**beside_another, "id": 0} == {**absent, "id": 0}
    assert SECRET not in json.dumps(hidden)


@pytest.mark.parametrize("guard", ["scopes", "visible"])
async def test_a_near_miss_suggests_only_what_the_caller_may_see(version, guard):
    server = alone(guard)[0]
    for caller in (ANN, BOB):
        async with in_process(server, version, caller=caller) as talk:
            assert ("pay_salary" in (await talk.call("pay_salry"))["error"]["message"]) == (caller is ANN)
