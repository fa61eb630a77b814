"""The daemon's main loop."""

import socket
import subprocess
import sys

from tests.support.cli import configure, environment, eventually, short_home

HANGING_DAEMON = """
import threading
from spamfilterd.daemon import answering, server
from spamfilterd.entry import main
server.STUCK_AFTER = 2.0
answering.HomeAnswerer.quick_answers = lambda *_: threading.Event().wait()
main()
"""


def test_a_stuck_socket_is_logged_and_stops_the_watchdogs_pings():
    with (
        short_home() as home,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
        socket.socket(socket.AF_UNIX) as client,
        open(home / "log", "w") as log,
    ):
        configure(home)
        manager.bind(str(home / "notify"))
        manager.settimeout(90)
        variables = environment(home, NOTIFY_SOCKET=str(home / "notify"), WATCHDOG_USEC="300000")
        with subprocess.Popen([sys.executable, "-c", HANGING_DAEMON, "run"], env=variables, stderr=log) as daemon:
            try:
                assert [manager.recv(100), manager.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
                client.connect(str(home / "spamd.sock"))
                client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 2\r\n\r\nhi")
                eventually(lambda: not pings_within(manager, 1.0) and "socket: stuck" in (home / "log").read_text())
            finally:
                daemon.kill()


def pings_within(manager, seconds):
    manager.settimeout(seconds)
    try:
        return manager.recv(100) == b"WATCHDOG=1"
    except TimeoutError:
        return False
