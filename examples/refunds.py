"""A refund that waits for approval, for days if need be, through restarts and deploys.

    tercet run examples/refunds.py

It needs the `durable` extra. REFUNDS_DB names the shop's SQLite file. The calls themselves are kept in
TERCET_DATABASE.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from tercet import Context, NotFound, Server, SettingError, ToolError

DATABASE = Path(os.environ.get("REFUNDS_DB") or "~/.tercet-refunds.sqlite").expanduser()
if not DATABASE.parent.is_dir():
    raise SettingError(f"REFUNDS_DB: there is no folder {DATABASE.parent}.")

SETUP = """
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS credits (order_id INTEGER PRIMARY KEY, customer TEXT, cents INTEGER);
INSERT OR IGNORE INTO orders VALUES (1, 'Account 17', 1250), (2, 'Account 42', 48000);
PRAGMA user_version = 1;
"""
APPROVAL_ABOVE_CENTS = 5000

mcp = Server("refunds")


class Order(BaseModel):
    id: int
    customer: str
    cents: int
    refunded: bool


def execute(sql: str, *parameters: object) -> list[sqlite3.Row]:
    with closing(sqlite3.connect(DATABASE)) as db, db:
        if db.execute("PRAGMA user_version").fetchone() == (0,):
            db.executescript(f"BEGIN IMMEDIATE; {SETUP} COMMIT")
        db.row_factory = sqlite3.Row
        return db.execute(sql, parameters).fetchall()


@mcp.resource("orders://{order_id}", mime_type="application/json")
def order(order_id: int) -> Order:
    """One order, with its total in cents and whether it has been refunded."""
    rows = execute(
        "SELECT *, id IN (SELECT order_id FROM credits) AS refunded FROM orders WHERE id = ?", order_id
    )
    if not rows:
        raise NotFound(f"There is no order {order_id}.")
    return Order(**rows[0])


def give_credit(refunded: Order) -> None:
    """An order has one credit at most, so doing this again changes nothing."""
    execute("INSERT OR IGNORE INTO credits VALUES (?, ?, ?)", refunded.id, refunded.customer, refunded.cents)


@mcp.tool(
    durable=True, annotations={"destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
)
async def refund_order(
    order_id: Annotated[int, Field(ge=1, le=10**12, description="The number on the customer's receipt.")],
    ctx: Context,
) -> Order:
    """Refund an order in full, as store credit. Above $50 it waits for the user's approval."""
    # Read in a step, so that the amount which is paid is the one which was approved.
    found = await ctx.step(order, order_id, retry=True)
    if found.refunded:
        return found
    question = f"Refund ${found.cents / 100:,.2f} to {found.customer}?"
    if found.cents > APPROVAL_ABOVE_CENTS and not await ctx.confirm(question):
        raise ToolError("The refund was not approved, so nothing was paid.")
    await ctx.step(give_credit, found, retry=True)
    return found.model_copy(update={"refunded": True})
