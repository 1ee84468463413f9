"""Tercet behind sign-in. The environment names the provider and the database."""

import os

from bench.servers import arguments
from bench.servers.definition import define
from bench.servers.on_tercet import run
from tercet import Server, SignIn

tool_count, port = arguments()
os.environ["TERCET_PUBLIC_URL"] = f"http://127.0.0.1:{port}/mcp"
auth = SignIn(os.environ["BENCH_ISSUER"], client_id="bench", client_secret="bench", allow="*")
run(define(Server("shop", auth=auth), tool_count), port)
