"""The socket's limits, and how it outlives faults."""

import errno
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from spamfilterd.daemon import log_writer, protocol, server
from spamfilterd.daemon.answering import HomeAnswerer
from spamfilterd.home import Home
from spamfilterd.store.store import Store
from tests.support.cli import configure, eventually, short_home
from tests.support.spamd import home_server

OK = b"SPAMD/1.1 0 EX_OK"
SMALL = b"Subject: hello\n\ntext\n"
LARGE = SMALL + b"123456789\n" * 30_000


@pytest.fixture
def home():
    with short_home() as folder:
        configure(folder)
        yield Home(folder)


@pytest.fixture
def serve(home):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(home_server(home, **options))


def send(home, message, missing=0):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    client.connect(home.socket)
    client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(message) + missing, message))
    return client


def check(home, message=SMALL, missing=0):
    with send(home, message, missing) as client, client.makefile("rb") as reply:
        return reply.read()


def logged(home):
    with Store(home) as store:
        return sum(store.events.counts(0).values())


def test_a_fault_on_the_scoring_thread_fails_no_request(home, serve, monkeypatch, caplog):
    verdicts, running = HomeAnswerer.quick_answers, serve()

    def faulty(self, requests):
        if threading.current_thread() is running._thread:
            raise ZeroDivisionError
        return verdicts(self, requests)

    with monkeypatch.context() as patch:
        patch.setattr(HomeAnswerer, "quick_answers", faulty)
        assert check(home).startswith(OK) and check(home).startswith(OK)
    assert check(home).startswith(OK) and running._thread.is_alive()
    assert caplog.text.count("internal error: ZeroDivisionError") == 1


def test_a_fault_on_a_clients_thread_frees_its_place(home, serve, monkeypatch):
    monkeypatch.setattr(server, "MOST_CLIENTS", 2)
    serve()
    with monkeypatch.context() as patch:
        patch.setattr(protocol, "read_request", lambda *_: 1 / 0)
        assert [check(home) for _ in range(4)] == [b""] * 4
    assert check(home).startswith(OK)


def test_running_out_of_descriptors_is_said_once_and_outlived(home, serve, monkeypatch, caplog):
    accept, refusals = socket.socket.accept, [OSError(errno.EMFILE, "Too many open files")] * 3

    def refusing(listener):
        if refusals:
            raise refusals.pop()
        return accept(listener)

    monkeypatch.setattr(socket.socket, "accept", refusing)
    serve()
    assert check(home).startswith(OK) and caplog.text.count("Too many open files") == 1


def test_large_messages_take_turns_and_small_ones_do_not_wait(home, serve, monkeypatch):
    monkeypatch.setattr(server, "LARGE_BYTES_IN_ALL", len(LARGE) + 1)
    running = serve()
    with ThreadPoolExecutor(3) as pool:
        with send(home, LARGE, missing=1):
            eventually(lambda: running._budget._free == 0)
            waiting = [pool.submit(check, home, LARGE) for _ in range(3)]
            assert check(home).startswith(OK) and not any(each.done() for each in waiting)
        assert all(each.result().startswith(OK) for each in waiting)


def test_a_large_message_that_never_gets_its_turn_is_refused(home, serve, monkeypatch):
    monkeypatch.setattr(server, "LARGE_BYTES_IN_ALL", len(LARGE))
    serve(seconds=0.2)
    assert check(home, b"", missing=len(LARGE) + 1).startswith(b"SPAMD/1.0 75 Too many large messages")


def test_a_locked_database_delays_no_reply_and_the_queue_is_bounded(home, serve, monkeypatch, caplog):
    monkeypatch.setattr(log_writer, "MOST_WAITING", 5)
    serve()
    with closing(sqlite3.connect(home.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert all(check(home).startswith(OK) for _ in range(30))
    eventually(lambda: logged(home) > 5)
    assert logged(home) <= 11 and caplog.text.count("too busy") == 1


def test_a_stop_loses_no_event(home):
    with home_server(home):
        for _ in range(20):
            check(home)
    assert logged(home) == 20
