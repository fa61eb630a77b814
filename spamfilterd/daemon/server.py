"""Serves the spamd protocol on a Unix socket. Each client has a thread and a deadline, so none holds up another."""

import io
import logging
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from spamfilterd import __version__
from spamfilterd.daemon import protocol
from spamfilterd.daemon.protocol import EX_SOFTWARE, EX_TEMPFAIL, Refusal, Request
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import note_tagged
from spamfilterd.filtering.teaching import forget, lesson_from, teach
from spamfilterd.filtering.verdict_text import check_line
from spamfilterd.message.identity import identity
from spamfilterd.store.store import Store

log = logging.getLogger(__name__)

SECONDS_A_REQUEST = 30.0
MOST_CLIENTS = 256


class _Deadline(io.RawIOBase):
    """Reads a socket until a fixed time, however slowly the bytes trickle in."""

    def __init__(self, client: socket.socket, seconds: float) -> None:
        self._client, self._deadline = client, time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._client.settimeout(left)
        return self._client.recv_into(buffer)


class SpamdServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = MOST_CLIENTS

    def __init__(self, filter: Filter, clock: Callable[[], float], seconds: float = SECONDS_A_REQUEST) -> None:
        """The caller holds the daemon's lock, so a socket that is already there is stale."""
        self.filter, self.clock, self.seconds = filter, clock, seconds
        self._room = threading.Semaphore(MOST_CLIENTS)
        self._writing = threading.Lock()
        self._store = Store(filter.home)
        self._unlink()
        super().__init__(filter.home.socket, socketserver.BaseRequestHandler)

    def server_activate(self) -> None:
        os.chmod(self.filter.home.socket, 0o600)
        super().server_activate()

    def server_close(self) -> None:
        super().server_close()
        self._unlink()
        with self._writing:
            self._store.close()

    def _unlink(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self.filter.home.socket)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # the client went away
            if not self._room.acquire(blocking=False):
                request.sendall(Refusal(EX_TEMPFAIL, "Too many clients").reply)
                return
            try:
                self._serve(request)
            finally:
                self._room.release()

    def _serve(self, client: socket.socket) -> None:
        passed_through = None
        try:
            request = protocol.read_request(io.BufferedReader(_Deadline(client, self.seconds), 1 << 16))
            reply, passed_through = self._answer(request)
        except Refusal as refusal:
            reply = refusal.reply
        except TimeoutError:
            reply = Refusal(EX_TEMPFAIL, "Timed out waiting for the request").reply
        except ConnectionError:
            return
        except Exception as error:
            reply = Refusal(EX_SOFTWARE, self._report(error)).reply
        client.settimeout(self.seconds)
        client.sendall(reply)
        if passed_through:
            client.shutdown(socket.SHUT_WR)
            try:
                with self._writing:
                    note_tagged(self._store, *passed_through, self.clock())
            except EXPECTED as error:
                self._report(error)

    def _report(self, error: Exception) -> str:
        text = describe(error, self.filter.home)
        log.error("socket: %s", text, exc_info=not isinstance(error, EXPECTED))
        return text

    def _answer(self, request: Request) -> tuple[bytes, tuple[Mail, Decision] | None]:
        if request.verb in ("PING", "SKIP"):
            return protocol.PONG if request.verb == "PING" else b"", None
        if request.verb == "TELL":
            return self._tell(request), None
        own_client = request.headers.get("spamfilterd")
        if own_client and (own_client != __version__ or self.filter.is_config_edited):
            # `classify` then scores by itself, so its answer is the same with or without a daemon.
            raise Refusal(EX_TEMPFAIL, "The daemon is out of date")
        mail = Mail.read(request.message)
        (decision,) = self.filter.judge([mail])
        reply = protocol.verdict_reply(request, decision, [f"Verdict: {check_line(decision)}"] if own_client else [])
        return reply, (mail, decision) if request.verb in ("PROCESS", "HEADERS") else None

    def _tell(self, request: Request) -> bytes:
        spam = protocol.told(request)
        with self._writing:
            if spam is None:
                changed = forget(self._store, [identity(request.message)])
            else:
                changed = teach(self._store, [lesson_from(request.message, spam, self.clock())])
        return protocol.tell_reply(spam, bool(changed))
