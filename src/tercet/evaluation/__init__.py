"""`tercet eval`: which tools a model picks for a set of requests."""
