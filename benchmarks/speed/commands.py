"""Every other command, on a small mailbox and a large one, made of corpora that no other row uses."""

import shutil
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.mailboxes import labelled_mail
from benchmarks.speed.bench import Bench, ours, row, run
from tests.support.mail import GTUBE, spam
from tests.support.users import MaildirUser

SIZES = (300, 30_000)


def _timings(bench: Bench, size: int) -> dict[str, float]:
    home, user = bench.new_folder(), MaildirUser(bench.new_folder() / "Maildir")
    mail = [each for name in ("blinux", "osst", "bounces", "gmail-spam") for each in labelled_mail(name)]
    for number in range(size):
        junk, raw = mail[number * 11 % len(mail)]
        folder = "Junk" if junk else ("INBOX", "Archive")[number % 2]
        user.deliver(b"Cc: %d@example.org\n%s" % (number, raw), folder, flags="S", age=1e6)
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
