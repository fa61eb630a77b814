"""Memory, and how time and memory grow with the input."""

import shutil
import subprocess
import time

from benchmarks.corpora import corpus
from benchmarks.mailboxes import just_received
from benchmarks.processes import resident_megabytes
from benchmarks.speed.bench import Bench, Command, ours, row
from benchmarks.speed.sockets import check, unlearnt_mail
from spamfilterd.daemon.service import CHORES_EVERY
from spamfilterd.home import Home
from spamfilterd.store.store import Store
from tests.support.cli import Daemon, configure, eventually
from tests.support.users import MaildirUser

MESSAGES = 100_000


def _peak(command: Command) -> tuple[float, float]:
    """Seconds, and the most megabytes held. GNU time is small, where a fork of this process would count its size."""
    began = time.perf_counter()
    timed = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    report = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr
    return time.perf_counter() - began, int(report.split()[-1]) / 1024


def _daemon(bench: Bench) -> None:
    """Half of the messages come through the socket, and half through a Maildir."""
    home = shutil.copytree(bench.trained("driverdev")[0], bench.new_folder(), dirs_exist_ok=True)
    user, mail, sizes = MaildirUser(home / "Maildir"), unlearnt_mail(), []
    configure(home, "", main=user)
    with Daemon(home) as daemon, Store(Home(home)) as store:
        daemon.wait_for("watching")
        for lap in range(MESSAGES // len(mail) // 2):
            for raw in mail:
                check(home / "spamd.sock", raw)
                user.deliver(b"Cc: %d@example.org\n%s" % (lap, just_received(raw)))
            eventually(lambda lap=lap: sum(store.events.counts(0).values()) >= 2 * (lap + 1) * len(mail))
            sizes.append(resident_megabytes(daemon.process.pid))
        time.sleep(2 * CHORES_EVERY)
        at_rest = resident_megabytes(daemon.process.pid)
    shutil.rmtree(home)
    early = sizes[len(sizes) // 10 - 1]
    work, result = "daemon, after 100,000 messages", f"{sizes[-1] - early:+.0f} MB; {at_rest:.0f} MB at rest"
    row(work, f"{sizes[-1]:.0f} MB", f"after 10,000: {early:.0f} MB", result, "80 MB", sizes[-1] <= 80)


def _growth(work: str, usual: Command, tenfold: Command, most_megabytes: int) -> None:
    (seconds, megabytes), (more_seconds, more_megabytes) = _peak(usual), _peak(tenfold)
    row(
        work,
        f"{more_seconds:.1f} s, {more_megabytes:.0f} MB",
        f"a tenth of it {seconds:.1f} s, {megabytes:.0f} MB",
        f"{more_seconds / seconds:.1f}x the time, {more_megabytes / megabytes:.1f}x the memory",
        f"10x, {most_megabytes:,} MB",
        more_seconds <= 10 * seconds and more_megabytes <= min(10 * megabytes, most_megabytes),
    )


def measure(bench: Bench) -> None:
    _daemon(bench)
    _growth("full fit, 50,000 examples", *(ours(bench.holding(n), "retrain", "--full") for n in (5_000, 50_000)), 1024)
    classify, folder = (
        ours(bench.trained("driverdev")[0], "classify", "--json", "--jobs", 1),
        corpus("driverdev")[0][1].parent,
    )
    _growth("`classify --json`, 104,620 messages", [*classify, folder], [*classify, *[folder] * 10], 1024)
