"""Calls that run, and wait for answers."""
