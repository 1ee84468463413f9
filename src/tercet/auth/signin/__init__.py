"""Tercet as the authorization server for MCP clients, and as one client of an identity provider."""

from tercet.extras import needs

with needs("signin"):
    import authlib  # noqa: F401
    import jwt  # noqa: F401
    import sqlalchemy  # noqa: F401

from tercet.auth.signin.settings import SignIn

__all__ = ["SignIn"]
