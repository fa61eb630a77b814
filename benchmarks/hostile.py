"""Hostile input through the whole program, under a cap on memory, beside a `classify` of ordinary mail.

python -m benchmarks.hostile
"""

import re
import socket
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from tests.support.cli import PROGRAM, configure, environment, eventually, short_home
from tests.support.hostile import DENSE, HEAD, HUGE
from tests.support.mail import ham
from tests.support.users import MaildirUser

CAPPED = ["prlimit", f"--as={500 * 10**6}", *PROGRAM]
BOMB_MEGABYTES = 2000
MOST = 10


def timed(home: Path, arguments: list[str], raw: bytes = b"") -> tuple[float, bytes]:
    (home / "in").write_bytes(raw)
    with open(home / "in", "rb") as source, open(home / "out", "wb") as sink:
        began = time.perf_counter()
        subprocess.run([*CAPPED, *arguments], stdin=source, stdout=sink, env=environment(home), check=True)
        return time.perf_counter() - began, (home / "out").read_bytes()


def classified(home: Path, raw: bytes) -> float:
    seconds, output = timed(home, ["classify"], raw)
    assert re.search(rb"^X-Spam-Status: ", output[:1000], re.MULTILINE), "it was not scored"
    assert b"X-Spam-Flag" in raw or output.endswith(raw), "it did not pass through whole"
    return seconds


def bomb(window_bits: int) -> bytes:
    packer = zlib.compressobj(wbits=window_bits)
    pieces = [HEAD + b"\n", *[b"x" * 10**6] * BOMB_MEGABYTES]
    return b"".join(map(packer.compress, pieces)) + packer.flush()


def in_a_maildir(home: Path) -> float:
    user = MaildirUser(home / "Maildir")
    configure(home, "", main=user)
    timed(home, ["run", "--once"])
    user.deliver(bomb(16 + zlib.MAX_WBITS))
    seconds, output = timed(home, ["run", "--once"])
    assert re.search(rb"junked 1|kept 1", output), "it was not scored"
    return seconds


def on_the_socket(home: Path) -> float:
    def ask(request: bytes) -> bytes:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(home / "spamd.sock"))
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.recv(1000)

    request = b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + bomb(zlib.MAX_WBITS)
    with subprocess.Popen([*CAPPED, "run"], env=environment(home), stderr=subprocess.DEVNULL) as daemon:
        try:
            eventually((home / "spamd.sock").exists)
            time.sleep(1)
            began = time.perf_counter()
            assert b"larger than" in ask(request)
            seconds = time.perf_counter() - began
            assert b"Spam: " in ask(b"CHECK SPAMC/1.5\r\n\r\n" + ham(1)), "the daemon did not go on"
        finally:
            daemon.terminate()
    return seconds


def cases(home: Path) -> Iterator[tuple[str, float]]:
    for name, build in (HUGE | DENSE).items():
        yield name, classified(home, build())
    yield "gzip bomb in a Maildir", in_a_maildir(home)
    yield "zlib bomb on the socket", on_the_socket(home)


if __name__ == "__main__":
    with short_home() as folder:
        ordinary, worst = sorted(classified(folder, ham(number)) for number in range(9))[4], 0.0
        print(f"ordinary mail: {ordinary * 1000:.0f} ms")
        for case, took in cases(folder):
            print(f"{case:30} {took / ordinary:5.1f}x", flush=True)
            worst = max(worst, took / ordinary)
    sys.exit(worst > MOST)
