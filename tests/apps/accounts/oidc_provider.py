"""A small OpenID Connect provider on loopback: the code flow with PKCE, and a page to approve on."""

import base64
import hashlib
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_CREDENTIALS = {"client_id": "studyvault", "client_secret": "provider-secret"}


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.claims = {}
        self.grants = {}
        self.is_down = False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if server.is_down:
            self.send_error(503)
        elif url.path == "/.well-known/openid-configuration":
            urls = {
                f"{name}_endpoint": f"{server.issuer}/{name}"
                for name in ("authorization", "token", "userinfo")
            }
            self.send_body(urls | {"issuer": server.issuer, "jwks_uri": f"{server.issuer}/keys"})
        elif url.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(server.key.public_key(), as_dict=True)
            self.send_body({"keys": [key | {"kid": "1"}]})
        elif url.path == "/authorization":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            server.grants[code] = query
            redirect_url = f"{query['redirect_uri']}?{urlencode({'state': query['state']})}"
            self.send_body(
                f'<a href="{redirect_url}&code={code}">Allow</a> <a href="{redirect_url}&error=access_denied">Deny</a>'
            )
        elif url.path == "/userinfo":
            self.send_body(server.claims)
        else:
            self.send_error(404)

    def do_POST(self):
        server = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        verifier_hash = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        challenge = server.grants.pop(form["code"])["code_challenge"]
        if verifier_hash.rstrip(b"=").decode() != challenge or not CLIENT_CREDENTIALS.items() <= form.items():
            return self.send_error(400)
        now = int(time.time())
        claims = server.claims | {
            "iss": server.issuer,
            "aud": CLIENT_CREDENTIALS["client_id"],
            "iat": now,
            "exp": now + 60,
        }
        id_token = jwt.encode(claims, jwt.Key.load(server.key, "RS256"), "RS256", headers={"kid": "1"})
        self.send_body({"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": id_token})

    def send_body(self, body):
        is_page = isinstance(body, str)
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.end_headers()
        self.wfile.write((body if is_page else json.dumps(body)).encode())

    def log_message(self, *args):
        pass
