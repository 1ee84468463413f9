"""An issuer on loopback whose every answer a test can change."""

import threading
import time
from contextlib import contextmanager

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from tests.auth.support import mock


class MockIssuer:
    def __init__(self):
        self.answering = threading.Event()
        self.answering.set()
        self.keys_path, self.key_fields, self.metadata, self.routes = "/keys", {}, {}, {}
        self.rotate()

    def rotate(self):
        self.key, self.kid = ec.generate_private_key(ec.SECP256R1()), str(time.monotonic_ns())

    def token(self, **claims):
        claims = {"iss": self.url, "aud": "shop", "sub": "ann", "exp": time.time() + 600, **claims}
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self.key, "ES256", {"kid": self.kid})

    def answer(self, path, form, headers):
        self.answering.wait(30)
        if path.endswith("/.well-known/openid-configuration"):
            return 200, {"issuer": self.url, "jwks_uri": self.url + self.keys_path, **self.metadata}
        if path == self.keys_path:
            public = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), True)
            return 200, {"keys": [public | {"kid": self.kid} | self.key_fields]}
        route = self.routes.get(path.partition("?")[0])
        return route(path, form, headers) if route else (404, None)


@contextmanager
def mock_issuer():
    issuer = MockIssuer()
    with mock(issuer.answer) as server:
        issuer.url, issuer.paths = server.url, server.paths
        try:
            yield issuer
        finally:
            issuer.answering.set()
