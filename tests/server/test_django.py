"""The manual's dependency for Django's ORM, against a real PostgreSQL."""

import re

import psycopg
import pytest

from tercet import Client
from tests.support.processes import ROOT

(SAMPLE,) = re.findall(
    r"```python\n(from django.*?)```", (ROOT / "docs/tools.md").read_text("utf-8"), re.DOTALL
)
SERVER = """
from collections.abc import Iterator
from typing import Annotated
from django.conf import settings
from tercet import Depends, Server

settings.configure(DATABASES={{"default": {database!r}}})
mcp = Server("shop")

{sample}

@mcp.tool
def bare() -> int:
    return count_users(None)
"""


@pytest.mark.parametrize("kept", [{}, {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}])
async def test_calls_go_on_after_the_database_drops_its_connections(postgres_url, tmp_path, kept):
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        info = admin.info
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": info.dbname, **kept}
        database |= {"HOST": info.host, "PORT": info.port, "USER": info.user, "PASSWORD": info.password}
        (server := tmp_path / "shop.py").write_text(SERVER.format(database=database, sample=SAMPLE))
        admin.execute("CREATE TABLE auth_user AS SELECT 1 AS id")
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"

        async def after_a_drop(tool):
            for _ in range(5):
                await client.call_tool(tool)
            admin.execute(f"SELECT pg_terminate_backend(pid, 30000) {others}")
            return [(await client.call_tool(tool)).is_error for _ in range(5)]

        async with Client(str(server)) as client:
            assert not any(await after_a_drop("count_users"))
            assert any(await after_a_drop("bare"))
