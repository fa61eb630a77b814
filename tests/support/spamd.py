"""Servers of the spamd protocol, and a client."""

import os
import re
import socket
import time
from contextlib import closing, contextmanager

from spamfilterd.daemon.answering import HomeAnswerer
from spamfilterd.daemon.listeners import unix_listener
from spamfilterd.daemon.server import SpamdServer
from spamfilterd.filtering.filter import Filter
from tests.support.cli import Daemon


@contextmanager
def home_server(home, **options):
    with (
        Filter(home) as filter,
        closing(HomeAnswerer(filter, time.time)) as answerer,
        unix_listener(home.socket) as listener,
        SpamdServer([listener], answerer, **options) as server,
    ):
        yield server


def ask(address, verb, user, raw, fields="", source=None):
    """The whole reply. `address` is a path, or a host and port, which is reached from the address `source`."""
    named = b"" if user is None else b"User: %s\r\n" % os.fsencode(user)
    head = b"%s SPAMC/1.5\r\n%s%sContent-length: %d\r\n\r\n" % (verb.encode(), named, fields.encode(), len(raw))
    with socket.socket(socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX) as client:
        if source:
            client.bind((source, 0))
        client.connect(address if isinstance(address, tuple) else str(address))
        client.settimeout(90)
        client.sendall(head + raw)
        with client.makefile("rb") as reply:
            return reply.read()


class Server(Daemon):
    """`spamfilterd serve` on FOLDER/users, once it is listening."""

    def __init__(self, folder, *arguments, **variables):
        self.users = folder / "users"
        self.socket = (
            arguments[arguments.index("--socket") + 1] if "--socket" in arguments else self.users / "spamd.sock"
        )
        super().__init__(folder, "--users", self.users, *arguments, command="serve", **variables)
        self.wait_for("listening")

    def check(self, user, raw):
        return ask(self.socket, "SYMBOLS", user, raw)

    def points(self, user, raw):
        reply = self.check(user, raw)
        assert reply.startswith(b"SPAMD/1.1 0 "), reply
        return float(re.search(rb"; (\S+) /", reply)[1])

    def tell(self, user, raw, kind="spam"):
        fields = "Remove: local\r\n" if kind == "forget" else f"Message-class: {kind}\r\nSet: local\r\n"
        return ask(self.socket, "TELL", user, raw, fields)
