"""Serves the spamd protocol on a Unix socket. Every client has a deadline, and none holds up another.

One thread scores the ordinary requests that have arrived whole, in batches. Any other client gets a thread of its own.
"""

import io
import os
import re
import selectors
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from spamfilterd.daemon import protocol
from spamfilterd.daemon.answering import Answer, Answerer
from spamfilterd.daemon.protocol import EX_TEMPFAIL, Refusal, Request
from spamfilterd.filtering.filter import Filter

SECONDS_A_REQUEST = 30.0
MOST_CLIENTS = 256
ORDINARY_BYTES = 256 << 10
LOOK_EVERY = 0.5  # seconds between looks at the deadlines, and at whether to stop

_ORDINARY_HEAD = re.compile(
    rb"(?:CHECK|SYMBOLS|REPORT\w*|PROCESS|HEADERS) .*\n"
    rb"(?:(?:Content-length: (\d{1,6})|User: .*|Spamfilterd: .*)\r\n)+\r\n"
)


@dataclass
class _Client:
    socket: socket.socket
    deadline: float
    received: bytes = b""


class _Rest(io.RawIOBase):
    """What a client has sent and will send, until its deadline, however slowly the bytes trickle in."""

    def __init__(self, client: _Client) -> None:
        self._client, self._received = client, io.BytesIO(client.received)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._received.readinto(buffer):
            return count
        if (left := self._client.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._client.socket.settimeout(left)
        return self._client.socket.recv_into(buffer)


class SpamdServer:
    """Serves while its `with` block lasts. The caller holds the daemon's lock, so an existing socket is stale."""

    def __init__(self, filter: Filter, clock: Callable[[], float], seconds: float = SECONDS_A_REQUEST) -> None:
        self._path, self._seconds = filter.home.socket, seconds
        self._answerer = Answerer(filter, clock)
        self._unlink()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._path)
        os.chmod(self._path, 0o600)
        self._listener.listen(MOST_CLIENTS)
        self._listener.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._room = threading.Semaphore(MOST_CLIENTS)
        self._notes = ThreadPoolExecutor(1)
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._unlink()
        self._thread.join(4 * LOOK_EVERY)
        self._listener.close()
        self._notes.shutdown()
        self._answerer.close()

    def _unlink(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._path)

    def _serve(self) -> None:
        looked_at = time.monotonic()
        while not self._stopping:
            speaking: list[_Client] = []
            for key, _ in self._selector.select(LOOK_EVERY):
                speaking += [self._selector.unregister(key.fileobj).data] if key.data else self._accept()
            whole = [(client, request) for client in speaking if (request := self._listen_to(client))]
            answers = self._answerer.verdicts([request for _, request in whole]) if whole else []
            for (client, _), answer in zip(whole, answers, strict=True):
                self._reply_at_once(client, answer)
            if (now := time.monotonic()) - looked_at >= LOOK_EVERY:
                looked_at = now
                for key in [key for key in self._selector.get_map().values() if key.data and key.data.deadline < now]:
                    self._in_a_thread(self._converse, self._selector.unregister(key.fileobj).data)

    def _accept(self) -> list[_Client]:
        clients = []
        with suppress(OSError):  # nobody else is waiting
            while True:
                connection = self._listener.accept()[0]
                connection.setblocking(False)
                if self._room.acquire(blocking=False):
                    clients.append(_Client(connection, time.monotonic() + self._seconds))
                    continue
                with connection:
                    connection.send(Refusal(EX_TEMPFAIL, "Too many clients").reply)
        return clients

    def _listen_to(self, client: _Client) -> Request | None:
        """An ordinary request that is now whole. Otherwise the client is waited for, or given a thread."""
        try:
            ended = not (more := client.socket.recv(ORDINARY_BYTES))
            client.received += more
        except OSError as error:
            ended = not isinstance(error, BlockingIOError)
        head = _ORDINARY_HEAD.match(client.received, 0, 1000)
        length = head.end() + int(head[1]) if head and head[1] else ORDINARY_BYTES
        if len(client.received) >= length and length < ORDINARY_BYTES:
            with suppress(Refusal):
                return protocol.read_request(io.BytesIO(client.received))
        elif not ended and (length < ORDINARY_BYTES or not client.received):
            self._selector.register(client.socket, selectors.EVENT_READ, client)
            return None
        self._in_a_thread(self._converse, client)
        return None

    def _reply_at_once(self, client: _Client, answer: Answer) -> None:
        try:
            sent = client.socket.send(answer.reply)
        except OSError:
            sent = 0
        if sent == len(answer.reply):
            self._part(client, answer)
        else:
            self._in_a_thread(self._reply, client, answer._replace(reply=answer.reply[sent:]))

    def _in_a_thread(self, work: Callable[..., None], client: _Client, *arguments: object) -> None:
        try:
            threading.Thread(target=work, args=(client, *arguments), daemon=True).start()
        except RuntimeError:  # the system has no more threads
            self._part(client, None)

    def _converse(self, client: _Client) -> None:
        try:
            answer = self._answerer.answer(protocol.read_request(io.BufferedReader(_Rest(client), 1 << 16)))
        except Refusal as refusal:
            answer = Answer(refusal.reply)
        except (OSError, MemoryError) as error:
            reason = "Timed out waiting for" if isinstance(error, TimeoutError) else "Could not read"
            answer = Answer(Refusal(EX_TEMPFAIL, f"{reason} the request").reply)
        self._reply(client, answer)

    def _reply(self, client: _Client, answer: Answer) -> None:
        try:
            client.socket.settimeout(self._seconds)
            client.socket.sendall(answer.reply)
        except OSError:
            self._part(client, None)
        else:
            self._part(client, answer)

    def _part(self, client: _Client, given: Answer | None) -> None:
        client.socket.close()
        self._room.release()
        if given and given.tagged and not self._stopping:
            self._notes.submit(self._answerer.note, *given.tagged)
