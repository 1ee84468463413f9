"""Notices of change, and who follows them."""
