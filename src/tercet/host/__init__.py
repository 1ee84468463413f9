"""A host: a chat loop in which the model calls tools behind approval. `web` puts it in a browser."""

from tercet.host.approval import Policy
from tercet.host.chat import Chat
from tercet.host.model import Model, ModelError, Reply, RequestedToolCall
from tercet.host.toolbox import Offer, offers
from tercet.host.transcript import Attachment, Entry, Notice, Prompt, Said, ToolCall

__all__ = [
    "Attachment",
    "Chat",
    "Entry",
    "Model",
    "ModelError",
    "Notice",
    "Offer",
    "Policy",
    "Prompt",
    "Reply",
    "RequestedToolCall",
    "Said",
    "ToolCall",
    "offers",
]
