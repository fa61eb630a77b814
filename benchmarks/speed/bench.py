"""What the rows share: trained homes, the stopwatch and the table."""

import functools
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.processes import cpu_seconds
from tests.support.cli import PROGRAM

Command = Sequence[object]


# With "cpu", a process is timed by its CPU time and its children's, which a busy machine upsets less.
CLOCK = os.environ.get("SPAMFILTERD_CLOCK", "wall")


def _now() -> float:
    if CLOCK != "cpu":
        return time.perf_counter()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(command: Command, stdin: Path | None = None, *, served_by: int | None = None) -> float:
    """Seconds for the whole process. CPU time includes that of the process `served_by` meanwhile.

    Exit codes up to 2 are verdicts, so what shows a failure is stderr.
    """

    def now() -> float:
        return _now() + (cpu_seconds(served_by) if served_by and CLOCK == "cpu" else 0)

    with open(stdin or os.devnull, "rb") as source:
        began = now()
        done = subprocess.run(list(map(str, command)), stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = now() - began
    complaints = [line for line in done.stderr.splitlines() if not line.startswith(b"reading ")]
    if done.returncode not in (0, 1, 2) or (done.returncode and complaints):
        raise RuntimeError(f"{command[:5]} failed: {done.stderr.decode()}")
    return seconds


def medians(*timers: Callable[[], float], times: int) -> list[float]:
    """They take turns, so that a busy moment falls on all alike."""
    rounds = [[timer() for timer in timers] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def row(work: str, ours: str, beside: str, result: str, target: str, met: bool) -> None:
    print(f"| {work} | {ours} | {beside} | {result} | {target}{'' if met else ' **missed**'} |", flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def ours(home: Path, *arguments: object) -> Command:
    return [*PROGRAM, "--home", home, *arguments]


def bogofilter(folder: Path, *arguments: object) -> Command:
    return ["bogofilter", "-C", "-d", folder, *arguments]


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.trained = functools.cache(self._trained)
        self.holding = functools.cache(self._holding)

    def new_folder(self) -> Path:
        folder = self.scratch / str(len(os.listdir(self.scratch)))
        folder.mkdir()
        return folder

    def listing(self, paths: Sequence[Path]) -> Path:
        names = self.new_folder() / "names"
        names.write_text("".join(f"{path}\n" for path in paths))
        return names

    def teach_us(self, home: Path, mail: list[tuple[bool, Path]]) -> float:
        flags = {False: "--ham", True: "--spam"}
        return sum(run(ours(home, "learn", flags[kind], *(p for spam, p in mail if spam == kind))) for kind in flags)

    def teach_bogofilter(self, folder: Path, mail: list[tuple[bool, Path]]) -> float:
        names = {kind: self.listing([path for spam, path in mail if spam == kind]) for kind in (False, True)}
        return sum(run(bogofilter(folder, "-b", "-s" if kind else "-n"), names[kind]) for kind in names)

    def _trained(self, stream: str) -> tuple[Path, Path]:
        """Our home and bogofilter's, each taught the first half of a stream."""
        home, peer, mail = self.new_folder(), self.new_folder(), corpus(stream)
        self.teach_us(home, mail[: len(mail) // 2])
        self.teach_bogofilter(peer, mail[: len(mail) // 2])
        return home, peer

    def _holding(self, count: int) -> Path:
        """A home with that many examples: the streams' mail, with a line added to each repeat to make it distinct."""
        home, mboxes = self.new_folder(), self.new_folder()
        mail = [each for stream in ("driverdev", "jailhouse", "assassin") for each in corpus(stream)]
        with open(mboxes / "ham", "wb") as ham, open(mboxes / "spam", "wb") as junk:
            for number in range(count):
                spam, path = mail[number * 7 % len(mail)]
                lines = path.read_bytes().split(b"\n")
                head = [b"From a Sat Jan  2 10:00:00 2027", b"Cc: %d@example.org" % number]
                body = [b">" * line.startswith(b"From ") + line for line in lines[lines[0].startswith(b"From ") :]]
                (junk if spam else ham).write(b"\n".join([*head, *body, b"", b""]))
        for kind in ("ham", "spam"):
            run(ours(home, "learn", f"--{kind}", mboxes / kind))
            (mboxes / kind).unlink()
        return home
