"""Functions that every PostgreSQL role may call, and that have an effect even in a read-only transaction."""

import re
import secrets
from collections.abc import Callable

import psycopg

from tercet import ToolError

_REASONS = {
    r"lo_(creat|create|from_bytea|put|truncate|truncate64|unlink|import|export)|lowrite": "writes",
    r"pg_logical_emit_message|txid_current|pg_current_xact_id": "writes to the WAL",
    r"pg_(try_)?advisory_(xact_)?lock(_shared)?": "takes a lock that the application may need",
    r"pg_(terminate|cancel)_backend": "stops other callers' queries",
    r"pg_stat_(get_|get_backend_)?activity": "shows other callers' queries",
    r"set_config|setseed": "changes a setting",
    r"(query|table|schema)_to_xml(schema|_and_xmlschema)?|ts_stat|ts_rewrite"
    r"|crosstab[234]?|connectby|xpath_table": "runs a query that cannot be checked",
}
_REFUSED = {re.compile(rf"\b({names})\b", re.I | re.ASCII): reason for names, reason in _REASONS.items()}


def refuse_effects(sql: str, parse: Callable[[str], object]) -> None:
    """For a statement that `parse` accepts.

    A function is called by its name. The server's own parser tells that from the same word in a string
    or a comment: there, the statement is still valid with the word misspelt.
    """
    if 'u&"' in sql.lower():
        raise ToolError('Write names as they are, without U&"…" escapes.')
    for pattern, reason in _REFUSED.items():
        if found := pattern.search(sql):
            try:
                parse(pattern.sub(rf"\g<0>_{secrets.token_hex(8)}", sql))
            except (psycopg.ProgrammingError, psycopg.DataError):
                raise ToolError(
                    f"{found[0]} is refused, because it {reason}. This server is read-only."
                ) from None
