"""The options of every command that serves."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from tercet.extras import SettingError

if TYPE_CHECKING:
    from tercet.server.server import Server

_SETTINGS = ("state", "public_url", "auth_issuer", "auth_audience", "auth_jwks_url")


@Parameter(name="*", group="Serving", negative="")
@dataclass(frozen=True)
class Serving:
    http: bool = False
    """Serve Streamable HTTP at /mcp, instead of stdio."""
    host: str | None = None
    """The address to listen on; 127.0.0.1 unless given."""
    port: int | None = None
    """The port to listen on; 8000 unless given."""
    workers: int = 1
    """How many processes serve. More than one needs --state."""
    state: str | None = None
    """A Redis URL for the state that processes share (TERCET_STATE)."""
    public_url: str | None = None
    """The endpoint's URL as clients see it, behind a proxy (TERCET_PUBLIC_URL)."""
    cors_origin: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    """A site whose pages may call the server (TERCET_CORS_ORIGINS)."""
    auth_issuer: str | None = None
    """Accept JWTs from this issuer (TERCET_AUTH_ISSUER)."""
    auth_audience: str | None = None
    """The audience that they must name; the public URL unless given (TERCET_AUTH_AUDIENCE)."""
    auth_jwks_url: str | None = None
    """Where its keys are, if it has no metadata (TERCET_AUTH_JWKS_URL)."""
    auth_token: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    """Accept a fixed token. Other users can see a command line, so prefer TERCET_AUTH_TOKENS."""
    allow_unauthenticated: bool = False
    """Listen beyond loopback with no auth."""
    trust_host_approval: bool = False
    """Run tools that need confirmation for clients that cannot be asked (TERCET_TRUST_HOST_APPROVAL)."""
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    """At info, each call is logged to stderr."""

    def serve(self, make: Callable[[], "Server"]) -> None:
        """Serve what `make` returns. It must be picklable, since each worker calls it."""
        if not self.http and (self.host or self.port is not None or self.workers != 1):
            raise SettingError("--host, --port and --workers go with --http.")
        if self.workers < 1:
            raise SettingError("--workers takes a number above zero.")
        self._export()
        self._run(_Prepared(make, self.log_level))

    def _run(self, make: Callable[[], "Server"]) -> None:
        if self.http:
            host, port = self.host or "127.0.0.1", 8000 if self.port is None else self.port
            if self.workers == 1:
                make().run("http", host=host, port=port)
            else:
                from tercet.server.listening import serve_with_workers

                serve_with_workers(make, host, port, self.workers)
        else:
            from tercet.transport.pipes import claim_stdio

            claim_stdio()  # Before the user's code can print.
            make().run()

    def _export(self) -> None:
        """As settings in the environment, flags reach every worker by the road that exists anyway."""
        values = {name: getattr(self, name) for name in _SETTINGS}
        values |= {"cors_origins": ",".join(self.cors_origin), "auth_tokens": ",".join(self.auth_token)}
        values |= {
            name: "1" for name in ("allow_unauthenticated", "trust_host_approval") if getattr(self, name)
        }
        os.environ.update({f"TERCET_{name.upper()}": value for name, value in values.items() if value})


@dataclass
class _Prepared:
    make: Callable[[], "Server"]
    log_level: str | None

    def __call__(self) -> "Server":
        server = self.make()
        if self.log_level:
            logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
            logging.getLogger("tercet").setLevel(self.log_level.upper())
        return server


STDIO = Serving()
