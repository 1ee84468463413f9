"""An authorization server on loopback that signs in everyone as Ann."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, address = self.server.url, urlsplit(self.path)
        if address.path == "/authorize":
            query = dict(parse_qsl(address.query))
            self.send_response(302)
            back = urlencode({"code": "granted", "state": query["state"], "iss": url})
            self.send_header("location", f"{query['redirect_uri']}?{back}")
            self.end_headers()
        elif address.path == "/jwks":
            key = ECAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
            self._reply({"keys": [key | {"kid": "one", "alg": "ES256"}]})
        else:
            self._reply(
                {
                    "issuer": url,
                    "jwks_uri": f"{url}/jwks",
                    "authorization_endpoint": f"{url}/authorize",
                    "token_endpoint": f"{url}/token",
                    "registration_endpoint": f"{url}/register",
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                    "token_endpoint_auth_methods_supported": ["none"],
                }
            )

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/register":
            self._reply(json.loads(body) | {"client_id": "page"}, 201)
            return
        claims = {"iss": self.server.url, "aud": self.server.audience, "sub": "ann", "exp": time.time() + 600}
        self.server.tokens.append(jwt.encode(claims, self.server.key, "ES256", {"kid": "one"}))
        self._reply({"access_token": self.server.tokens[-1], "token_type": "Bearer", "expires_in": 600})

    def _reply(self, body, status=200):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def issuer(audience):
    """Has its `url`, and the `tokens` that it gave out."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.audience, server.tokens = f"http://127.0.0.1:{server.server_port}", audience, []
        server.key = ec.generate_private_key(ec.SECP256R1())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
