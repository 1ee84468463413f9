"""Serve other servers and REST APIs as one server, reshaped."""

from tercet.gateway.budget import ResultBudget
from tercet.gateway.defer import Defer
from tercet.gateway.file import load
from tercet.gateway.server import Gateway, proxy

__all__ = ["Defer", "Gateway", "ResultBudget", "load", "proxy"]
