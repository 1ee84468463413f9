import os

from tests.durable.tasks import answer, reaches, start
from tests.support.processes import ROOT
from tests.support.wire import WITH_TASKS, over_stdio


def refunds():
    command = ["-m", "tercet", "run", str(ROOT / "examples/refunds.py")]
    return over_stdio(*command, capabilities=WITH_TASKS, env=dict(os.environ))


async def test_a_large_refund_waits_for_approval_through_a_restart():
    async with refunds() as talk:
        small, large, unknown = [await start(talk, "refund_order", order_id=n) for n in (1, 2, 3)]
        assert (await reaches(talk, small))["result"]["structuredContent"]["refunded"]
        assert "There is no order 3." in str(await reaches(talk, unknown))
        assert "Refund $480.00 to Account 42?" in str(await reaches(talk, large, "input_required"))
        assert '"refunded":false' in (await talk.read("orders://2"))["result"]["contents"][0]["text"]
    async with refunds() as talk:
        await answer(talk, large)
        assert (await reaches(talk, large))["status"] == "completed"
        assert '"refunded":true' in (await talk.read("orders://2"))["result"]["contents"][0]["text"]
