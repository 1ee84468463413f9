from tercet.auth.jwt import JWTAuth

__all__ = ["JWTAuth"]
