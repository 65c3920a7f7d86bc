"""An OpenID Connect provider on this machine, which signs on whoever is in its `claims`."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

CLIENT_ID, CLIENT_SECRET = "qms", "$client secret #1"
ENDPOINTS = {
    "authorization_endpoint": "authorize",
    "token_endpoint": "token",
    "userinfo_endpoint": "userinfo",
    "jwks_uri": "keys",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # Not `self.path`, in which the server has already merged a doubled slash. Real providers do not.
        issuer, path = self.server.issuer, self.requestline.split()[1].partition("?")[0]
        if path == "/.well-known/openid-configuration":
            self.answer({"issuer": issuer} | {name: f"{issuer}/{end}" for name, end in ENDPOINTS.items()})
        elif path == "/userinfo":
            self.answer(self.server.claims)
        elif path.startswith(("/authorize", "/page")):
            self.answer('<link rel="icon" href="data:,"><form method="post"><button>Continue</button></form>')
        else:
            self.answer({}, 404)

    def do_POST(self):
        address = urlsplit(self.path)
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if address.path == "/authorize":
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            self.server.grants[code] = asked
            return self.answer(
                {}, 302, f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            )
        asked = self.server.grants.pop(sent["code"])
        challenge = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        if (sent["client_secret"], challenge.decode().rstrip("=")) != (
            CLIENT_SECRET,
            asked["code_challenge"],
        ):
            return self.answer({"error": "invalid_client"}, 401)
        claims = self.server.claims | {"iss": self.server.issuer, "aud": CLIENT_ID, "exp": time.time() + 60}
        token = jwt.encode(claims | {"nonce": asked.get("nonce")}, "k" * 32)
        return self.answer({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def answer(self, content, status=200, location=""):
        is_page = isinstance(content, str)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write((content if is_page else json.dumps(content)).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def identity_provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.issuer, provider.grants = f"http://127.0.0.1:{provider.server_port}", {}
        threading.Thread(target=provider.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
