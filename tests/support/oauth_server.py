"""A strict OAuth2 provider on loopback, and a Dovecot that checks XOAUTH2 tokens by asking it."""

import base64
import hashlib
import json
import re
import secrets
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.dovecot import Dovecot

CLIENT_ID, SCOPE = "our-client", "mail offline_access"
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


class Refusal(Exception):
    pass


def require(condition, error):
    if not condition:
        raise Refusal(error)


class OAuthServer(ThreadingHTTPServer):
    """Codes work once, PKCE is required, and a rotated refresh token that is used again voids the whole grant."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.reset("nobody")

    def reset(self, person):
        self.person = person  # who signs in; None declines
        self.client_secret, self.rotates, self.lifetime = None, True, 3600
        self.device_answers = []  # errors for the next polls, before the tokens
        self.broken_replies = []  # (status, body) for the next POSTs to /token
        self.requests = []
        self.codes, self.access_tokens, self.refresh_tokens, self.spent = {}, {}, {}, set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def keys(self, *flows):
        """An account's settings, for the flows "device" and "authorize"."""
        return {"client_id": CLIENT_ID, "scope": SCOPE} | {f"{n}_url": f"{self.url}/{n}" for n in ("token", *flows)}

    def revoke(self):
        self.refresh_tokens.clear()
        self.access_tokens.clear()

    def secrets(self):
        return [*self.access_tokens, *self.refresh_tokens, *self.spent, *filter(None, [self.client_secret])]

    def authorize(self, query):
        """The address that the browser is sent on to."""
        require(query.get("client_id") == CLIENT_ID and query.get("response_type") == "code", "invalid_request")
        require(query.get("scope") == SCOPE and query.get("code_challenge_method") == "S256", "invalid_request")
        require(re.fullmatch(r"http://(127\.0\.0\.1|localhost):\d+", query.get("redirect_uri", "")), "invalid_request")
        self.codes[code := f"4/{secrets.token_urlsafe()}+"] = query
        answer = {"code": code} if self.person else {"error": "access_denied"}
        return f"{query['redirect_uri']}/?{urlencode(answer | {'state': query['state']})}"

    def device(self, form):
        self._check_client(form)
        require(form.get("scope") == SCOPE, "invalid_scope")
        self.codes[code := secrets.token_urlsafe()] = DEVICE_GRANT
        page = f"{self.url}/enter"
        return {
            "device_code": code,
            "user_code": "WDJB-MJHT",
            "verification_uri": page,
            "expires_in": 60,
            "interval": 1,
        }

    def token(self, form):
        self._check_client(form)
        if form.get("grant_type") == "refresh_token":
            return self._refresh(form.get("refresh_token"))
        if form.get("grant_type") == DEVICE_GRANT:
            require(self.codes.get(form.get("device_code")) == DEVICE_GRANT, "bad_verification_code")
            if self.device_answers:
                raise Refusal(self.device_answers.pop(0))
            require(self.person, "authorization_declined")
            del self.codes[form["device_code"]]
            return self._issue(self.person)
        require(form.get("grant_type") == "authorization_code", "unsupported_grant_type")
        asked, verifier = self.codes.pop(form.get("code"), None), form.get("code_verifier", "")
        require(asked and asked["redirect_uri"] == form.get("redirect_uri"), "invalid_grant")
        digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        require(re.fullmatch(r"[\w.~-]{43,128}", verifier) and digest == asked["code_challenge"], "invalid_grant")
        return self._issue(self.person)

    def introspect(self, form):
        person = self.access_tokens.get(form.get("token"))
        return {"active": bool(person), "email": person or ""}

    def _check_client(self, form):
        require((form.get("client_id"), form.get("client_secret")) == (CLIENT_ID, self.client_secret), "invalid_client")

    def _refresh(self, token):
        if token in self.spent:
            self.revoke()
        require(person := self.refresh_tokens.get(token), "invalid_grant")
        if self.rotates:
            self.spent.add(token)
            del self.refresh_tokens[token]
        return self._issue(person, with_refresh_token=self.rotates)

    def _issue(self, person, with_refresh_token=True):
        tokens = {"access_token": secrets.token_urlsafe(), "token_type": "Bearer", "expires_in": self.lifetime}
        self.access_tokens[tokens["access_token"]] = person
        if with_refresh_token:
            tokens["refresh_token"] = f"1//{secrets.token_urlsafe()}"
            self.refresh_tokens[tokens["refresh_token"]] = person
        return tokens


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            self._send(302, b"", self.server.authorize(dict(parse_qsl(urlsplit(self.path).query))))
        except Refusal as refusal:
            self._send(400, str(refusal).encode())

    def do_POST(self):
        server, endpoint = self.server, self.path[1:]
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        with server.lock:
            server.requests.append(endpoint)
            if endpoint == "token" and server.broken_replies:
                return self._send(*server.broken_replies.pop(0))
            try:
                require(self.headers["Content-Type"] == "application/x-www-form-urlencoded", "invalid_request")
                return self._send(200, json.dumps(getattr(server, endpoint)(dict(parse_qsl(text)))).encode())
            except Refusal as refusal:
                # It quotes the request, as a careless provider might.
                reply = {"error": str(refusal), "error_description": f"\x1b[2Jyou sent {text}\r\nTrace ID: 1"}
                return self._send(400, json.dumps(reply).encode())

    def _send(self, status, body, location=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def provider_and_dovecot():
    with OAuthServer() as provider, tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
        lines = [f"introspection_url = {provider.url}/introspect", "introspection_mode = post"]
        print(*lines, "active_attribute = active", "active_value = true", sep="\n", file=file, flush=True)
        Path(file.name).chmod(0o644)
        with Dovecot(settings=f"passdb {{\ndriver = oauth2\nmechanisms = xoauth2\nargs = {file.name}\n}}") as dovecot:
            yield provider, dovecot
