"""`serve` with many users: eight clients ask for users at random, while others teach and full fits run.

Each user has 500 labels of their own choice of the mail, made by two fits and then some single labels, so that every
home holds all three model files. Memory is the peak for the server and its children together.
"""

import multiprocessing
import os
import random
import signal
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.processes import cpu_seconds, descendants, resident_megabytes
from benchmarks.speed.bench import Bench, ms, row
from benchmarks.speed.sockets import CLIENTS, rspamd_rate
from spamfilterd.config import Settings
from spamfilterd.home import Home
from spamfilterd.message.identity import identity
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.training.live_model import save_checkpoint
from spamfilterd.training.refitting import refit
from spamfilterd.training.teaching import teach, told_example
from tests.support.cli import eventually
from tests.support.spamd import Server

LABELS = (330, 420, 500)  # at the first fit, at the second, and in all; four more make the next fit due
MODERN = ("household", "inbox", "phishing", "bulk-wanted")
SECONDS = 20.0


@cache
def modern_mail() -> tuple[list[tuple[bool, bytes]], list[tuple[bool, bytes]]]:
    """Mail to learn, and mail to judge, about half of each spam."""
    mail = [(spam, path.read_bytes()) for name in MODERN for spam, path in corpus(name)]
    ham, spam = ([each for each in mail if each[0] == side] for side in (False, True))
    even = ham + random.Random(0).sample(spam, len(ham))
    return [each for number, each in enumerate(even) if number % 3], even[::3]


@cache
def _examples() -> list[StoredExample]:
    return [told_example(raw, spam, time.time()) for spam, raw in modern_mail()[0]]


def _make_home(path: Path) -> None:
    home, examples = Home(path), random.Random(path.name).sample(_examples(), LABELS[-1])
    for start, end in zip((0, *LABELS), LABELS, strict=False):
        with Store(home) as store:
            teach(store, examples[start:end])
        refit(home, Settings(), force=True) if end < LABELS[-1] else save_checkpoint(home, Settings())


class Load:
    def __init__(self, server: Server, users: list[str]) -> None:
        self.server, self.users = server, users
        self.confirmed: list[tuple[str, bytes]] = []
        self.peak = 0.0

    def ask(self, seed: int, until: float) -> list[float]:
        chance, waits = random.Random(seed), []
        with suppress(ConnectionError, FileNotFoundError):
            while (began := time.perf_counter()) < until:
                reply = self.server.check(chance.choice(self.users), chance.choice(modern_mail()[1])[1])
                waits.append(time.perf_counter() - began)
                assert b"\r\nSpam: " in reply or not reply, reply
        return waits

    def teach(self, until: float) -> None:
        """Gives one user after another the labels that make a fit due, so that one is always running or waiting."""
        with suppress(ConnectionError, FileNotFoundError):
            while time.perf_counter() < until:
                user = self.users[len(self.confirmed) // 5 % len(self.users)]
                spam, raw = modern_mail()[0][len(self.confirmed)]
                raw = b"Cc: %d@example.org\n" % len(self.confirmed) + raw
                if b"DidSet" in self.server.tell(user, raw, "spam" if spam else "ham"):
                    self.confirmed.append((user, identity(raw)))
                time.sleep(0.05)

    def run(self, seconds: float, *, teaching: bool) -> list[float]:
        """How long each verdict took."""
        until = time.perf_counter() + seconds
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            clients = [pool.submit(self.ask, random.getrandbits(32), until) for _ in range(CLIENTS)]
            teacher = pool.submit(self.teach, until if teaching else 0)
            while not all(client.done() for client in clients):
                with suppress(OSError, StopIteration):  # a fit has just ended
                    pid = self.server.process.pid
                    self.peak = max(self.peak, sum(map(resident_megabytes, [pid, *descendants(pid)])))
                time.sleep(0.05)
            teacher.result()
            return [wait for client in clients for wait in client.result()]


def _megabytes_on_disk(home: Path) -> float:
    total = 0
    for path in home.iterdir():
        with suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total / 1e6


def _measure(folder: Path, users: list[str], peer: float) -> None:
    title = f"`serve`, {len(users):,} users"
    with Server(folder, "--allow-tell") as server:
        load, began = Load(server, users), time.perf_counter()
        for user in users:
            server.points(user, modern_mail()[1][0][1])
        first = (time.perf_counter() - began) / len(users)
        before = cpu_seconds(server.process.pid)
        count = len(load.run(SECONDS, teaching=False))
        time.sleep(3)  # for the log to be written
        rate = count / (cpu_seconds(server.process.pid) - before)
        waits = load.run(SECONDS, teaching=True)
        fits = server.log.count("refitted")
        disk = [_megabytes_on_disk(server.users / user) for user in users]
        threading.Timer(2.0, server.stop, [signal.SIGKILL]).start()
        load.run(SECONDS, teaching=True)
        eventually(lambda: server.process.poll() is not None)
    lost = 0
    for user, who in load.confirmed:
        with Store(Home(server.users / user), create=False) as store:
            lost += store.examples.label(who) is None
    slowest, mean = statistics.quantiles(waits, n=100)[-1], statistics.mean(disk)
    row(
        title,
        f"{rate:,.0f} a CPU second",
        f"rspamd {peer:,.0f}",
        f"{rate / peer:.1f}x as many",
        "10x",
        rate >= 10 * peer,
    )
    row(f"99th percentile, during {fits} fits", ms(slowest), "", f"loading a user {ms(first)}", "50 ms", slowest < 0.05)
    row("memory", f"{load.peak:.0f} MB", "", "", "500 MB", load.peak <= 500)
    row("disk for a user", f"{mean:.2f} MB", "", f"at most {max(disk):.2f} MB", "3 MB", mean <= 3)
    row("labels lost to `kill -9`", f"{lost} of {len(load.confirmed)}", "", "", "0", not lost)


def many_users(bench: Bench) -> None:
    peer = rspamd_rate(*modern_mail())
    for count in (100, 1000):
        folder, users = bench.new_folder(), [f"user{number}@example.org" for number in range(count)]
        _examples()
        with multiprocessing.get_context("fork").Pool(os.cpu_count()) as pool:
            pool.map(_make_home, [folder / "users" / user for user in users])
        _measure(folder, users, peer)
