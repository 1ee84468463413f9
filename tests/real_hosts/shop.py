"""The server that the hosts are given."""

import base64
import os

from pydantic import BaseModel

from tercet import Context, Image, ResourceLink, Server

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

mcp = Server("shop", instructions="Prices are in crowns.")
cancelled: list[int] = []


class Address(BaseModel):
    city: str
    floor: int | None = None


class Item(BaseModel):
    product: str
    count: int = 1


class Order(BaseModel):
    summary: str
    pieces: int


@mcp.tool
def place_order(address: Address, items: list[Item], note: str | None = None) -> Order:
    """Order some products."""
    return Order(summary=f"{address.city}/{address.floor}/{note}", pieces=sum(item.count for item in items))


@mcp.tool
def photo() -> Image:
    """A photo of the shop."""
    return Image(base64.b64decode(PNG))


@mcp.tool
def receipt() -> ResourceLink:
    """The last order's receipt."""
    return ResourceLink("receipts://7", "Receipt 7")


@mcp.resource("receipts://{number}", mirror=True)
def read_receipt(number: int) -> str:
    """One receipt."""
    return f"Paid {number * 6} crowns."


@mcp.resource("shop://policy")
def policy() -> str:
    """The terms for returns."""
    return "Returns within thirty days."


@mcp.prompt
def complain(product: str) -> str:
    """Write a complaint."""
    return f"Write a polite complaint about the {product}."


@mcp.tool(confirm="Cancel order {number}?")
def cancel_order(number: int) -> str:
    """Cancel an order."""
    cancelled.append(number)
    return f"Order {number} is cancelled."


@mcp.tool
def list_cancelled() -> str:
    """The orders that were cancelled."""
    return f"Cancelled: {cancelled}"


@mcp.tool
async def ship(ctx: Context) -> str:
    """Ship the last order."""
    answer = await ctx.elicit("Where to?", Address)
    return f"Shipped to {answer.data.city}." if answer.action == "accept" else "Not shipped."


def sale_price() -> str:
    """The price in the sale."""
    return "Half price."


@mcp.tool
def open_sale() -> str:
    """Start the sale."""
    mcp.add_tool(sale_price)
    return "The sale is open."


@mcp.tool
def surroundings() -> str:
    """Where the server runs."""
    variables = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("SHOP_"))
    return f"<{os.getcwd()} {' '.join(variables)}>"


@mcp.tool
def whoami(ctx: Context) -> str:
    """Who is signed in."""
    return f"Signed in as {ctx.caller.subject}."
