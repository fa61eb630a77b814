"""Serves the spamd protocol. Every client has a deadline, and none holds up another.

One thread scores the ordinary requests that have arrived whole, in batches. Any other client gets a thread of its own.
The number of clients is limited, and so are the bytes held for them.
"""

import io
import logging
import re
import selectors
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from spamfilterd.daemon import protocol
from spamfilterd.daemon.answering import Answer, Answerer
from spamfilterd.daemon.listeners import Listener
from spamfilterd.daemon.log_writer import LogWriter
from spamfilterd.daemon.protocol import EX_NOPERM, EX_TEMPFAIL, Refusal, Request
from spamfilterd.filtering.failures import EXPECTED, describe

log = logging.getLogger(__name__)

SECONDS_A_REQUEST = 30.0
MOST_CLIENTS = 256
ORDINARY_BYTES = 256 << 10
LARGE_BYTES_IN_ALL = 4 * protocol.MESSAGE_LIMIT  # for all the messages above ORDINARY_BYTES together
LOOK_EVERY = 0.5  # seconds between looks at the deadlines, and at whether to stop
STUCK_AFTER = 300.0  # seconds; the scoring thread may have to wait for a damaged model to be rebuilt
PAUSE_AFTER_FAILURE = 0.1  # seconds, so that a lasting fault does not take a whole core

_ORDINARY_HEAD = re.compile(
    rb"(?:CHECK|SYMBOLS|REPORT\w*|PROCESS|HEADERS) .*\n"
    rb"(?:(?:Content-length: (\d{1,6})|User: .*|Spamfilterd: .*)\r\n)+\r\n"
)


@dataclass(eq=False)
class _Client:
    socket: socket.socket
    deadline: float
    received: bytes = b""
    reserved: int = 0  # its share of the byte budget


class _ByteBudget:
    """Makes large messages take turns, so that many at once cannot exhaust memory."""

    def __init__(self, size: int) -> None:
        self._free, self._changed = size, threading.Condition()

    def reserve(self, client: _Client, size: int) -> None:
        """Waits for room until the client's deadline."""
        if size <= ORDINARY_BYTES:
            return
        with self._changed:
            if not self._changed.wait_for(lambda: self._free >= size, client.deadline - time.monotonic()):
                raise Refusal(EX_TEMPFAIL, "Too many large messages at once")
            self._free -= size
            client.reserved = size

    def release(self, client: _Client) -> None:
        if client.reserved:
            with self._changed:
                self._free += client.reserved
                self._changed.notify_all()


class _ClientReader(io.RawIOBase):
    """Reads what a client has sent and will send, until its deadline, however slowly the bytes trickle in."""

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


def _turn_away(connection: socket.socket, refusal: Refusal) -> None:
    with connection, suppress(OSError):
        connection.send(refusal.reply)


class SpamdServer:
    """Serves while its `with` block lasts."""

    def __init__(self, listeners: Sequence[Listener], answerer: Answerer, seconds: float = SECONDS_A_REQUEST) -> None:
        self._answerer, self._seconds = answerer, seconds
        self._log_writer = LogWriter()
        self._selector = selectors.DefaultSelector()
        for listener in listeners:
            listener.socket.setblocking(False)
            self._selector.register(listener.socket, selectors.EVENT_READ, listener)
        self._room = threading.Semaphore(MOST_CLIENTS)
        self._budget = _ByteBudget(LARGE_BYTES_IN_ALL)
        self._in_hand: set[_Client] = set()  # neither waited for nor given a thread
        self._last_failure = ""
        self._stopping = False
        self._heartbeat = time.monotonic()  # when the scoring thread last began a round
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._thread.join(4 * LOOK_EVERY)
        for client in self._awaited():
            client.socket.close()
        self._selector.close()
        self._log_writer.close()

    @property
    def is_stuck(self) -> bool:
        return time.monotonic() - self._heartbeat > STUCK_AFTER

    def _awaited(self) -> list[_Client]:
        return [key.data for key in self._selector.get_map().values() if isinstance(key.data, _Client)]

    def _serve(self) -> None:
        looked_at = time.monotonic()
        while not self._stopping:
            self._heartbeat = now = time.monotonic()
            try:
                if now - looked_at >= LOOK_EVERY:
                    looked_at = now
                    self._dismiss_late_clients(now)
                self._serve_round()
            except Exception as error:
                self._report(error)
                # Each starts again from the bytes that it sent, so one request cannot fail the others.
                for client in list(self._in_hand):
                    self._hand_over(client, self._converse)
                time.sleep(PAUSE_AFTER_FAILURE)

    def _report(self, error: Exception) -> None:
        text = describe(error, self._answerer.home)
        if text != self._last_failure and not self._stopping:
            log.error("socket: %s", text, exc_info=not isinstance(error, EXPECTED))
        self._last_failure = text

    def _dismiss_late_clients(self, now: float) -> None:
        for client in self._awaited():
            if client.deadline < now:
                self._selector.unregister(client.socket)
                self._hand_over(client, self._converse)

    def _serve_round(self) -> None:
        for key, _ in self._selector.select(LOOK_EVERY):
            if isinstance(key.data, Listener):
                self._accept(key.data)
            else:
                self._in_hand.add(self._selector.unregister(key.fileobj).data)
        whole = [(client, request) for client in list(self._in_hand) if (request := self._receive(client))]
        answers = self._answerer.quick_answers([request for _, request in whole]) if whole else []
        for (client, _), answer in zip(whole, answers, strict=True):
            if answer:
                self._reply_at_once(client, answer)
            else:
                self._hand_over(client, self._converse)

    def _accept(self, listener: Listener) -> None:
        with suppress(BlockingIOError, ConnectionAbortedError):
            for _ in range(MOST_CLIENTS):  # a flood of clients to refuse must not keep the others waiting
                connection, peer = listener.socket.accept()
                connection.setblocking(False)
                if not listener.admits(peer):
                    _turn_away(connection, Refusal(EX_NOPERM, "Your address is not allowed"))
                elif self._room.acquire(blocking=False):
                    self._in_hand.add(_Client(connection, time.monotonic() + self._seconds))
                else:
                    _turn_away(connection, Refusal(EX_TEMPFAIL, "Too many clients"))

    def _receive(self, client: _Client) -> Request | None:
        """Returns an ordinary request that is now whole. Otherwise the client is waited for, or given a thread."""
        try:
            ended = not (more := client.socket.recv(ORDINARY_BYTES - len(client.received)))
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
            self._in_hand.remove(client)
            return None
        self._hand_over(client, self._converse)
        return None

    def _reply_at_once(self, client: _Client, answer: Answer) -> None:
        try:
            sent = client.socket.send(answer.reply)
        except OSError:
            sent = 0
        if sent == len(answer.reply):
            self._in_hand.remove(client)
            self._finish(client, answer)
        else:
            self._hand_over(client, partial(self._reply, answer=answer._replace(reply=answer.reply[sent:])))

    def _hand_over(self, client: _Client, work: Callable[[_Client], Answer | None]) -> None:
        """Gives the client a thread, which does the work and then lets the client go, whatever happens."""

        def run() -> None:
            given = None
            try:
                given = work(client)
            except Exception as error:
                self._report(error)
            finally:
                self._finish(client, given)

        self._in_hand.discard(client)
        try:
            threading.Thread(target=run, daemon=True).start()
        except RuntimeError:  # the system has no more threads
            self._finish(client, None)

    def _converse(self, client: _Client) -> Answer | None:
        try:
            stream = io.BufferedReader(_ClientReader(client), 1 << 16)
            answer = self._answerer.answer(protocol.read_request(stream, partial(self._budget.reserve, client)))
        except Refusal as refusal:
            answer = Answer(refusal.reply)
        except (OSError, MemoryError) as error:
            reason = "Timed out waiting for" if isinstance(error, TimeoutError) else "Could not read"
            answer = Answer(Refusal(EX_TEMPFAIL, f"{reason} the request").reply)
        return self._reply(client, answer)

    def _reply(self, client: _Client, answer: Answer) -> Answer | None:
        """Returns the answer if all of it was sent."""
        try:
            client.socket.settimeout(self._seconds)
            client.socket.sendall(answer.reply)
        except OSError:
            return None
        return answer

    def _finish(self, client: _Client, given: Answer | None) -> None:
        # Queued first: a client may act as soon as the socket closes, and a stop must not lose its event.
        if given and given.entry:
            self._log_writer.add(given.entry)
        client.socket.close()
        self._budget.release(client)
        self._room.release()
