"""The commands and bytes that the daemon costs a real Dovecot: when idle, and in a first run on a large account.

python -m benchmarks.imap_traffic [idle] [first-run]
"""

import base64
import contextlib
import os
import random
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import msgspec

from tests.support.cli import Daemon, configure, short_home
from tests.support.dovecot import Dovecot
from tests.support.mail import ham, marker, spam
from tests.support.users import ImapUser

SERVERS = {"with LIST-STATUS": None, "without": "IMAP4rev1 IDLE MOVE UIDPLUS"}
FOLDER_COUNTS = (5, 500)
SETTLING_SECONDS, IDLE_MINUTES = 30, 10
FIRST_RUN = {"INBOX": 50_000, "Archive": 35_000, "Sent": 5_000, "Junk": 10_000}
ATTACHMENT_BYTES = 22_000  # makes a message of 30 KB
MONTH = 30 * 86400


class Meter(socketserver.ThreadingTCPServer):
    """Passes connections on to the server, and counts what goes through."""

    daemon_threads = True

    def __init__(self, server: Dovecot) -> None:
        super().__init__((server.host, 0), Relay)
        self.target = (server.host, server.port)
        self.commands = self.received = 0


class Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with socket.create_connection(self.server.target) as upstream, contextlib.suppress(OSError):
            threading.Thread(target=self.pass_replies, args=[upstream], daemon=True).start()
            for line in self.rfile:
                self.server.commands += b" " in line  # DONE ends an IDLE, and has no tag
                upstream.sendall(line)

    def pass_replies(self, upstream: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while replies := upstream.recv(1 << 16):
                self.server.received += len(replies)
                self.wfile.write(replies)


@contextlib.contextmanager
def metered_daemon(user: ImapUser) -> Iterator[tuple[Daemon, Meter]]:
    """The daemon, once it has caught up. The user's own client does not go through the meter."""
    with Meter(user.dovecot) as meter, short_home() as home:
        threading.Thread(target=meter.serve_forever, daemon=True).start()
        user.account = msgspec.structs.replace(user.account, port=meter.server_address[1])
        configure(home, main=user)
        with Daemon(home) as daemon:
            daemon.wait_for("watching", seconds=3600)
            yield daemon, meter
        meter.shutdown()


def idle(kind: str, folder_count: int) -> str:
    with Dovecot(capabilities=SERVERS[kind]) as server, contextlib.closing(ImapUser(server)) as user:
        own = [f"Folder {number:03}" for number in range(folder_count - 4)]
        for number, name in enumerate(["Sent", "Trash", *own]):
            user.client().create_folder(name)
            user.client().append(name, ham(1000 + number, age=MONTH), ["\\Seen"])
        for number in range(100):
            user.deliver(ham(number, age=3600), flags="S" * (number % 2), age=3600)
            user.deliver(spam(number, age=3600), "Junk", age=3600)
        with metered_daemon(user) as (daemon, meter):
            time.sleep(SETTLING_SECONDS)
            counts, received = [meter.commands], meter.received
            for _ in range(IDLE_MINUTES):
                time.sleep(60)
                counts.append(meter.commands)
            megabytes_a_day = (meter.received - received) / IDLE_MINUTES * 1440 / 1e6
            delays = []
            for wanted, source, target, words in (
                (marker("pills", 7), "Junk", own[-1], "you took out of Junk"),
                (marker("work", 1001 + len(own)), own[-1], "Junk", "you moved to Junk"),
            ):
                user.drag(wanted, target, source)
                began = time.monotonic()
                daemon.wait_for(words, seconds=600)
                delays.append(time.monotonic() - began)
    return (
        f"idle, {folder_count} folders, {kind}: {(counts[-1] - counts[0]) / IDLE_MINUTES:.1f} commands a minute, "
        f"{max(map(int.__sub__, counts[1:], counts, strict=False))} at most, {megabytes_a_day:.0f} MB a day; "
        f"a drag out of Junk noticed in {delays[0]:.0f} s, and one into it in {delays[1]:.0f} s"
    )


def fill(user: ImapUser, folder: str, count: int, first: int) -> None:
    """Straight onto the disk, since so many APPENDs would take longer than the measurement."""
    make, place = spam if folder == "Junk" else ham, user.dovecot.maildir(user.name, folder) / "cur"
    user.deliver(make(first, age=MONTH), folder, flags="S", age=MONTH)
    owner, then = place.stat(), time.time() - MONTH
    picture = base64.encodebytes(random.Random(0).randbytes(ATTACHMENT_BYTES))
    attachment = b"--b\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n" + picture + b"--b--\n"
    for number in range(1, count):
        raw = make(first + number, headers="Content-Type: multipart/mixed; boundary=b\n", age=MONTH + number)
        path = place / f"{int(then) - number}.{number}.host:2,S"
        path.write_bytes(raw.replace(b"\n\n", b"\n\n--b\n\n", 1) + attachment)
        os.chown(path, owner.st_uid, owner.st_gid)
        os.utime(path, (then - number, then - number))


def first_run() -> str:
    with Dovecot() as server, contextlib.closing(ImapUser(server)) as user:
        for position, (folder, count) in enumerate(FIRST_RUN.items()):
            fill(user, folder, count, position * 10**6)
        with metered_daemon(user) as (daemon, meter):
            commands, received = meter.commands, meter.received
            user.deliver(spam(10**8))
            daemon.wait_for("junked", seconds=600)
            [learnt] = [line.partition("learnt from ")[2] for line in daemon.log.splitlines() if "learnt from" in line]
            waits = "the rest waits for the next day" if "old mail is read on" in daemon.log else "nothing waits"
    return (
        f"first run, {sum(FIRST_RUN.values()):,} messages: {commands:,} commands, {received / 1e6:.0f} MB; "
        f"learnt from {learnt}; {waits}; new spam was then junked"
    )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["idle", "first-run"]
    if "idle" in parts:
        with ThreadPoolExecutor(len(SERVERS) * len(FOLDER_COUNTS)) as pool:
            print(*pool.map(lambda case: idle(*case), product(SERVERS, FOLDER_COUNTS)), sep="\n", flush=True)
    if "first-run" in parts:
        print(first_run())
