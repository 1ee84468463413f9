"""The user's functions, as entries."""
