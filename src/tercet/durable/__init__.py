"""Tools whose calls outlive their worker. Only a server that has one imports this, and so DBOS.

A call is a chain of *runs*, each a DBOS workflow. A run replays what the earlier ones recorded, and goes on
until the function ends or asks. The answer starts the next run, so nothing is held while a question waits.
"""
