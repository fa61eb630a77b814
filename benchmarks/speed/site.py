"""`serve` with many users: eight clients ask for users at random, while others teach and full fits run.

Each user has 500 labels on a random choice of modern mail, learnt by two fits and then singly, so that every home
holds all three model files. Memory is the peak for the server and its children together.
"""

import itertools
import multiprocessing
import os
import random
import shutil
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
from benchmarks.speed.sockets import CLIENTS, Mail, list_mail, rspamd_rate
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
DISTINCT_HOMES = 100  # the others are copies, in files of their own
SECONDS = 15.0


@cache
def modern_mail() -> tuple[Mail, Mail]:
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


def _copy_home(source: Path, path: Path) -> None:
    shutil.copytree(source, path)
    save_checkpoint(Home(path), Settings())  # one belongs to its own file of the fit


class Load:
    def __init__(self, server: Server, users: list[str]) -> None:
        self.server, self.users = server, users
        self.confirmed: list[tuple[str, bytes]] = []
        self.peak = 0.0

    def ask(self, mail: Mail, seed: int, until: float) -> list[float]:
        chance, waits = random.Random(seed), []
        with suppress(ConnectionError, FileNotFoundError):
            while (began := time.perf_counter()) < until:
                reply = self.server.check(chance.choice(self.users), chance.choice(mail)[1])
                waits.append(time.perf_counter() - began)
                assert b"\r\nSpam: " in reply or not reply, reply
        return waits

    def teach(self, until: float) -> None:
        """Gives one user after another the labels that make a fit due, so that one is nearly always running."""
        with suppress(ConnectionError, FileNotFoundError):
            while time.perf_counter() < until:
                user = self.users[len(self.confirmed) // 5 % len(self.users)]
                spam, raw = modern_mail()[0][len(self.confirmed) % len(modern_mail()[0])]
                raw = b"Cc: %d@example.org\n" % len(self.confirmed) + raw
                if b"DidSet" in self.server.tell(user, raw, "spam" if spam else "ham"):
                    self.confirmed.append((user, identity(raw)))
                time.sleep(0.1)

    def run(self, mail: Mail, *, teaching: bool) -> list[float]:
        """How long each verdict took."""
        until = time.perf_counter() + SECONDS
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            clients = [pool.submit(self.ask, mail, random.getrandbits(32), until) for _ in range(CLIENTS)]
            teacher = pool.submit(self.teach, until if teaching else 0)
            while not all(client.done() for client in clients):
                with suppress(OSError):  # a fit has just ended
                    self.peak = max(self.peak, _megabytes_in_memory(self.server.process.pid))
                time.sleep(0.05)
            teacher.result()
            return [wait for client in clients for wait in client.result()]


def _megabytes_in_memory(pid: int) -> float:
    """Until a child has started its own program, it shows the memory of its parent."""
    commands = {each: Path(f"/proc/{each}/cmdline").read_bytes() for each in [pid, *descendants(pid)]}
    return sum(map(resident_megabytes, [pid, *(each for each in commands if commands[each] != commands[pid])]))


def _megabytes_on_disk(home: Path) -> float:
    total = 0
    for path in home.iterdir():
        with suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total / 1e6


def _time(load: Load, kind: str, mail: Mail, peer: float) -> None:
    server = load.server
    before = cpu_seconds(server.process.pid)
    count = len(load.run(mail, teaching=False))
    time.sleep(3)  # for the log to be written
    rate, fits = count / (cpu_seconds(server.process.pid) - before), server.log.count("refitted")
    slowest = statistics.quantiles(load.run(mail, teaching=True), n=100)[-1]
    fits = server.log.count("refitted") - fits
    work, result = f"`serve`, {len(load.users):,} users, {kind}", f"{rate / peer:.1f}x as many"
    row(work, f"{rate:,.0f} a CPU second", f"rspamd {peer:,.0f}", result, "10x", rate >= 10 * peer)
    row(f"99th percentile, during {fits} fits", ms(slowest), "", "", "50 ms", slowest < 0.05)
    time.sleep(3)  # for the last fits


def _measure(folder: Path, users: list[str], kinds: dict[str, tuple[Mail, float]]) -> None:
    with Server(folder, "--allow-tell") as server:
        load, began = Load(server, users), time.perf_counter()
        for user in users:
            server.points(user, list_mail()[1][0][1])
        row("the first message for a user", ms((time.perf_counter() - began) / len(users)), "", "", "", True)
        for kind, (mail, peer) in kinds.items():
            _time(load, kind, mail, peer)
        disk = [_megabytes_on_disk(server.users / user) for user in users]
        threading.Timer(2.0, server.stop, [signal.SIGKILL]).start()
        load.run(modern_mail()[1], teaching=True)
        eventually(lambda: server.process.poll() is not None)
    lost = 0
    for user, who in load.confirmed:
        with Store(Home(server.users / user), create=False) as store:
            lost += store.examples.label(who) is None
    mean = statistics.mean(disk)
    row("memory", f"{load.peak:.0f} MB", "", "", "500 MB", load.peak <= 500)
    row("disk for a user", f"{mean:.2f} MB", "", f"at most {max(disk):.2f} MB", "3 MB", mean <= 3)
    row("labels lost to `kill -9`", f"{lost} of {len(load.confirmed)}", "", "", "0", not lost)


def many_users(bench: Bench) -> None:
    mail = {"list mail": list_mail(), "modern mail": modern_mail()}
    kinds = {kind: (judged, rspamd_rate(learnt, judged)) for kind, (learnt, judged) in mail.items()}
    _examples()
    made = [bench.new_folder() for _ in range(DISTINCT_HOMES)]
    with multiprocessing.get_context("fork").Pool(os.cpu_count()) as pool:
        pool.map(_make_home, made)
        for count in (100, 1000):
            folder, users = bench.new_folder(), [f"user{number}@example.org" for number in range(count)]
            pool.starmap(_copy_home, zip(itertools.cycle(made), [folder / "users" / user for user in users]))
            _measure(folder, users, kinds)
