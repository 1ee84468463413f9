"""What the model can do. Every word here is paid for in each conversation."""

from contextlib import AbstractContextManager
from typing import Annotated

from pydantic import Field

from tercet import App, Context, Server
from tercet.servers.tickets import inputs, reads
from tercet.servers.tickets.database import Database
from tercet.servers.tickets.records import Matches, OpenTickets, Priority, Status, Ticket
from tercet.servers.tickets.search import search
from tercet.servers.tickets.writes import Change, changing

_LOCAL = {"openWorldHint": False}
_READS = {**_LOCAL, "readOnlyHint": True}
_ADDS = {**_LOCAL, "destructiveHint": False}
_DESTROYS = {**_LOCAL, "destructiveHint": True, "idempotentHint": True}
# The full shape, spelt out for six tools, would cost more than all else in the list.
_TICKET = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


def add_tools(mcp: Server, database: Database) -> None:
    def change_by(ctx: Context[None]) -> AbstractContextManager[Change]:
        return changing(database, ctx.caller)

    @mcp.tool(output_schema=_TICKET, annotations=_ADDS)
    def create_ticket(ctx: Context[None], title: str, body: str, priority: Priority = "medium") -> Ticket:
        """Open a support ticket for a new problem. Search for a duplicate first."""
        title, body = inputs.title(title), inputs.text("body", body, may_be_blank=True)
        with change_by(ctx) as change:
            return change.create(title, body, priority)

    @mcp.tool(output_schema=_TICKET, annotations={**_ADDS, "idempotentHint": True})
    def assign_ticket(ctx: Context[None], ticket_id: int, agent_email: str) -> Ticket:
        """Hand an open ticket to a support agent, in place of any other."""
        email = inputs.email("agent_email", agent_email)
        with change_by(ctx) as change:
            return change.assign(ticket_id, email)

    @mcp.tool(output_schema=_TICKET, annotations=_ADDS)
    def comment_on_ticket(ctx: Context[None], ticket_id: int, comment: str) -> Ticket:
        """Add a note to the history of an open or closed ticket."""
        comment = inputs.text("comment", comment)
        with change_by(ctx) as change:
            return change.comment(ticket_id, comment)

    @mcp.tool(output_schema=_TICKET, annotations=_DESTROYS, confirm="Close ticket {ticket_id}?")
    def close_ticket(ctx: Context[None], ticket_id: int, resolution_note: str) -> Ticket:
        """Close a solved ticket, saying how it was solved. The user is asked to confirm."""
        note = inputs.text("resolution_note", resolution_note)
        with change_by(ctx) as change:
            return change.close(ticket_id, note)

    @mcp.tool(output_schema=_TICKET, annotations={**_ADDS, "idempotentHint": True})
    def reopen_ticket(ctx: Context[None], ticket_id: int) -> Ticket:
        """Open a closed ticket again, when its problem is back."""
        with change_by(ctx) as change:
            return change.reopen(ticket_id)

    @mcp.tool(
        output_schema=_TICKET,
        annotations=_DESTROYS,
        confirm="Delete ticket {ticket_id} and its history for good?",
    )
    def delete_ticket(ctx: Context[None], ticket_id: int) -> Ticket:
        """Erase a ticket and its history for good, as for spam. The user is asked to confirm."""
        with change_by(ctx) as change:
            ticket = change.delete(ticket_id)
        database.checkpoint(wait_seconds=2)  # Earlier copies of its pages are in the -wal file.
        return ticket

    @mcp.tool(annotations=_READS, app=App("app/queue.html"))
    def search_tickets(
        query: str = "",
        status: Status | None = None,
        agent_email: str | None = None,
        limit: Annotated[int, Field(ge=1, le=100)] = 20,
    ) -> Matches:
        """Find tickets that have all the query's words in their title, body or notes, newest first."""
        query = inputs.text("query", query, most=1000, may_be_blank=True)
        assignee = inputs.email("agent_email", agent_email) if agent_email else None
        with database.reading() as connection:
            return search(connection, database.dialect, query, status, assignee, limit)

    @mcp.tool(annotations=_READS, visibility="app")
    def load_queue() -> OpenTickets:
        """The open tickets, most severe first, for the app."""
        with database.reading() as connection:
            return reads.open_tickets(connection)
