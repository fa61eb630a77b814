"""Signs in through a browser, with PKCE and a redirect to loopback (RFC 8252). Failures are MailboxError.

Where the browser is on another machine, the redirect fails there, and the user pastes its address instead.
"""

import base64
import hashlib
import queue
import secrets
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

from spamfilterd.config import Account
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.oauth.provider import RequestRefused, Tokens, post, provider_for

Answer = dict[str, str]  # the query of a redirect


class BrowserFlow:
    """Listens on loopback while its `with` block lasts."""

    def __init__(self, account: Account, client_secret: str | None) -> None:
        self._account, self._client_secret, self._provider = account, client_secret, provider_for(account)
        self._state, self._verifier = secrets.token_urlsafe(16), secrets.token_urlsafe(48)
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._server = _RedirectServer(self)
        self._redirect = f"http://{self._provider.redirect_host}:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def address(self) -> str:
        """The page on which the user signs in."""
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self._verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": self._account.client_id,
            "redirect_uri": self._redirect,
            "scope": self._provider.scope,
            "state": self._state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            "login_hint": self._account.user,
            **dict(self._provider.authorize_fields),
        }
        page = self._provider.authorize_url
        return f"{page}{'&' if '?' in page else '?'}{urlencode(query)}"

    def answer_in(self, address: str) -> Answer | None:
        """The provider's answer, if this is the address of a redirect that belongs to this sign-in."""
        query = dict(parse_qsl(address.strip(" \t\r\n\"'<>").partition("?")[2].partition("#")[0]))
        is_ours = secrets.compare_digest(query.get("state", "").encode(), self._state.encode())
        return query if is_ours and query.keys() & {"code", "error"} else None

    def tokens_for(self, answer: Answer) -> Tokens:
        if "error" in answer:
            said = one_line(": ".join(filter(None, [answer["error"], answer.get("error_description")])))
            raise RequestRefused(answer["error"], f"the sign-in was refused ({said})")
        form = {
            "grant_type": "authorization_code",
            "client_id": self._account.client_id,
            "client_secret": self._client_secret,
            "code": answer["code"],
            "code_verifier": self._verifier,
            "redirect_uri": self._redirect,
        }
        return post(self._provider.token_url, form, Tokens)


class _RedirectServer(socketserver.ThreadingTCPServer):
    """A thread a connection, as browsers open some that they never use."""

    daemon_threads = True

    def __init__(self, flow: BrowserFlow) -> None:
        super().__init__(("127.0.0.1", 0), _RedirectHandler)
        self.flow = flow

    def handle_error(self, *_: Any) -> None:
        """A browser that hangs up is no fault."""


class _RedirectHandler(BaseHTTPRequestHandler):
    server: _RedirectServer
    timeout = 30

    def do_GET(self) -> None:
        answer = self.server.flow.answer_in(self.path)
        text = "spamfilterd has the answer. Go back to the terminal." if answer else "This is not the present sign-in."
        try:
            self.send_response(200 if answer else 400)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(text.encode())
        finally:
            if answer:
                self.server.flow.answers.put(answer)

    def log_message(self, *_: Any, **__: Any) -> None:
        """The request line holds the code."""
