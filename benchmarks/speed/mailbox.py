"""Through a real mailbox."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.mailboxes import just_received, labelled_mail, mailbox
from benchmarks.speed.bench import Bench, ms, ours, row, run
from tests.support.cli import Daemon, configure
from tests.support.mail import GTUBE
from tests.support.users import ImapUser, User

DELIVERIES = 200
APART = {"maildir": 0.6, "dovecot": 0.05}  # watchdog holds events back for 0.5 s after a move, which would flatter us


def _home_for(bench: Bench, user: User) -> Path:
    home = shutil.copytree(bench.trained("driverdev")[0], bench.new_folder(), dirs_exist_ok=True)
    user.create_folder("Junk")
    configure(home, "", main=user)
    return home


def _bare(action: str, home: Path) -> list[str]:
    return [sys.executable, "-m", "benchmarks.speed.bare", action, str(home / "config.toml")]


def backlog(bench: Bench) -> None:
    with mailbox("dovecot", bench.new_folder()) as user:
        for _, raw in labelled_mail("driverdev")[-5000:]:
            user.deliver(just_received(raw), age=30 * 86400)
        home = _home_for(bench, user)
        theirs = statistics.median(run(_bare("fetch", home)) for _ in range(3))
        mine, moved = run(ours(home, "run", "--once", "--backlog")), len(user.messages("Junk"))
    work, result = f"`run --once --backlog`, 5,000 in Dovecot, {moved:,} moved", f"{mine / theirs:.1f}x the time"
    row(work, f"{mine:.2f} s", f"bare fetch {theirs:.2f} s", result, "3x", mine <= 3 * theirs)


def _slowest_percentile(kind: str, user: User, mail: list[bytes]) -> float:
    junk = user.dovecot.maildir(user.name, "Junk") if isinstance(user, ImapUser) else user.folder_path("Junk")

    def count() -> int:
        return len(os.listdir(junk / "new")) + len(os.listdir(junk / "cur"))

    waits = []
    for raw in mail:
        time.sleep(APART[kind])
        before = count()
        user.deliver(raw)
        began = time.perf_counter()
        while count() <= before:
            assert time.perf_counter() - began < 60, "it was never moved"
            time.sleep(0.0003)
        waits.append(time.perf_counter() - began)
    return statistics.quantiles(waits, n=100)[-1]


def latency(bench: Bench) -> None:
    # Each is scored as usual, and the test string makes sure that each is moved.
    spams = [raw for spam, raw in labelled_mail("driverdev")[-1000:] if spam][:DELIVERIES]
    mail = [f"X-Test: {GTUBE}\n".encode() + just_received(raw) for raw in spams]
    for kind in APART:
        with mailbox(kind, bench.new_folder()) as user, Daemon(_home_for(bench, user)) as daemon:
            daemon.wait_for("watching")
            mine = _slowest_percentile(kind, user, mail)
        with (
            mailbox(kind, bench.new_folder()) as user,
            subprocess.Popen(_bare("move", _home_for(bench, user)), stdout=subprocess.PIPE) as loop,
        ):
            try:
                loop.stdout.readline()
                theirs = _slowest_percentile(kind, user, mail)
            finally:
                loop.kill()
        work, result = f"delivery until moved, {kind}, 99th percentile", f"{ms(mine - theirs)} more"
        row(work, ms(mine), f"bare loop {ms(theirs)}", result, "20 ms", mine - theirs <= 0.02)
