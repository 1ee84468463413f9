"""Behind PgBouncer in transaction mode, where one session serves many clients in turn."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from tercet import Client
from tercet.servers.tickets import tickets_server
from tests.servers.sql.support import connect, failure, rows
from tests.servers.tickets.desk import Desk
from tests.support.processes import free_port, listening, program


@contextmanager
def pooled(address):
    """The same database, through a pool of one session."""
    url, port = make_url(address), free_port()
    # Debian keeps it off an ordinary user's PATH.
    pgbouncer = "/usr/sbin/pgbouncer" if os.path.exists("/usr/sbin/pgbouncer") else program("pgbouncer")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "users").write_text(f'"{url.username}" "{url.password}"\n')
        Path(folder, "pool.ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with listening([pgbouncer, "pool.ini"], port, cwd=folder, user=user, stderr=subprocess.DEVNULL):
            yield url.set(port=port).render_as_string(hide_password=False)


def session(url):
    with psycopg.connect(url, application_name="other") as connection:
        return connection.execute("SELECT pg_backend_pid(), name, setting FROM pg_settings").fetchall()


async def test_the_help_desk_changes_no_setting_of_other_clients(postgres_url):
    with pooled(postgres_url) as url:
        before = session(url)
        async with Client(tickets_server(url)) as client:
            id = await Desk(client).create()
            assert await Desk(client).found("printer") == [id]
            assert session(url) == before


async def test_nor_does_the_sql_server(postgres_url):
    with psycopg.connect(postgres_url) as admin:
        admin.execute("CREATE ROLE pooled_reader LOGIN PASSWORD 'reader-pw'")
    with pooled(postgres_url.replace("postgres:secret-pw", "pooled_reader:reader-pw")) as url:
        before = session(url)
        async with connect(url) as client:
            assert await rows(client, "SELECT $1::int; -- one", 1) == [[1]]
            assert "division by zero" in await failure(client, "SELECT 1 / 0")
            assert session(url) == before
