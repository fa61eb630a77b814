"""Every other command, on a small mailbox and a large one, made of corpora that no other row uses."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.mailboxes import labelled_mail
from benchmarks.speed.bench import Bench, Command, ours, row, run
from tests.support.cli import PROGRAM
from tests.support.mail import GTUBE, spam
from tests.support.users import MaildirUser

RELEASE = "7dc9a6d"
SIZES = (300, 30_000)


def _filled_maildir(bench: Bench, size: int) -> MaildirUser:
    user = MaildirUser(bench.new_folder() / "Maildir")
    mail = [each for name in ("blinux", "osst", "bounces", "gmail-spam") for each in labelled_mail(name)]
    for number in range(size):
        junk, raw = mail[number * 11 % len(mail)]
        folder = "Junk" if junk else ("INBOX", "Archive")[number % 2]
        user.deliver(b"Cc: %d@example.org\n%s" % (number, raw), folder, flags="S", age=1e6)
    return user


def _timings(bench: Bench, size: int) -> dict[str, float]:
    home, user = bench.new_folder(), _filled_maildir(bench, size)
    sample: Path = corpus("templates")[0][1]
    timings = {"init": run(ours(home, "init", "--maildir", user.path, "--yes", "--no-service"))}
    user.deliver(spam(1, text=GTUBE))
    commands = {
        "run --once": (),
        "retrain": (),
        "status": (),
        "log": (),
        "doctor": (),
        "explain": (sample,),
        "undo": (),
        "export": (home / "model.joblib",),
        "evaluate": (),
        "report": ("--output", home / "report.html"),
    }
    timings |= {name: run(ours(home, *name.split(), *arguments)) for name, arguments in commands.items()}
    shutil.rmtree(user.path)
    return timings


def small_and_large(bench: Bench) -> None:
    small, large = (_timings(bench, size) for size in SIZES)
    for name, seconds in large.items():
        work, beside = f"`{name}`, {SIZES[1]:,} messages", f"{SIZES[0]} messages {small[name]:.2f} s"
        row(work, f"{seconds:.2f} s", beside, f"{seconds / small[name]:.1f}x the time", "", True)


def _released_program(bench: Bench) -> Command:
    """Commit RELEASE of this repository. It needs its own dependencies, such as scikit-learn, to be installed."""
    folder = bench.new_folder()
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True, check=True
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return ["env", "-C", folder, f"PYTHONPATH={folder}", sys.executable, "-m", "spamfilterd"]


def beside_release(bench: Bench) -> None:
    user, timings = _filled_maildir(bench, SIZES[1]), []
    for program in (PROGRAM, _released_program(bench)):
        home = bench.new_folder()
        start = [*program, "--home", home]
        run([*start, "init", "--maildir", user.path, "--yes", "--no-service"])
        timings.append([run([*start, "evaluate"]), run([*start, "report", "--output", home / "report.html"])])
    shutil.rmtree(user.path)
    for name, mine, theirs in zip(("evaluate", "report"), *timings, strict=True):
        work, result = f"`{name}`, {SIZES[1]:,} messages", f"{mine / theirs:.2f}x the time"
        row(work, f"{mine:.1f} s", f"commit {RELEASE} {theirs:.1f} s", result, "0.5x", mine <= theirs / 2)
