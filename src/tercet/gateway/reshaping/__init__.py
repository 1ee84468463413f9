"""The rules at work: functions from an upstream's entries to those that the gateway offers."""

from tercet.gateway.reshaping.entry import Reshaped, Reshaping
from tercet.gateway.reshaping.uris import UriPrefix

__all__ = ["Reshaped", "Reshaping", "UriPrefix"]
