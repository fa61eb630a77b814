"""Many messages in one call."""

import itertools
from functools import partial

from benchmarks.corpora import corpus
from benchmarks.speed.bench import CLOCK, Bench, bogofilter, medians, ours, row, run

# How many messages each set is repeated to, and how many times bogofilter's rate is the target.
SETS = {
    **dict.fromkeys(("household", "inbox", "phishing"), (5000, 4)),
    **dict.fromkeys(("assassin", "jailhouse"), (20_000, 2)),
    "driverdev": (20_000, 3),
}


def classifying(bench: Bench) -> None:
    for stream, (messages, target) in SETS.items():
        home, peer = bench.trained("inbox" if stream == "phishing" else stream)  # phishing has no ham to learn
        files = [path for _, path in corpus(stream)]
        whole, rest = divmod(messages, len(files))
        paths = [files[0].parent] * whole + files[:rest]
        names = bench.listing(list(itertools.islice(itertools.cycle(files), messages)))
        jobs = (1,) if CLOCK == "cpu" else (1, 2)  # a second core saves no CPU time
        theirs, one, *two = medians(
            partial(run, bogofilter(peer, "-b", "-T"), names),
            *(partial(run, ours(home, "classify", "--json", "--jobs", count, *paths)) for count in jobs),
            times=3,
        )
        work, result = f"`classify --json --jobs 1`, {stream}", f"{theirs / one:.2f}x as fast"
        row(
            work,
            _rate(messages, one),
            f"bogofilter {_rate(messages, theirs)}",
            result,
            f"{target}x",
            theirs / one >= target,
        )
        for seconds in two:
            result = f"{one / seconds:.2f}x as fast"
            row("the same, `--jobs 2`", _rate(messages, seconds), "`--jobs 1`", result, "1.7x", one / seconds >= 1.7)


def _rate(messages: int, seconds: float) -> str:
    return f"{messages / seconds:,.0f}/s"


def learning(bench: Bench) -> None:
    for count in (1000, 10_000):
        mail = corpus("driverdev")[:10_000][:: 10_000 // count]
        mine, theirs = medians(
            lambda mail=mail: bench.teach_us(bench.new_folder(), mail),
            lambda mail=mail: bench.teach_bogofilter(bench.new_folder(), mail),
            times=3,
        )
        work, result = f"`learn`, {count:,} messages", f"{mine / theirs:.2f}x the time"
        row(work, f"{mine:.2f} s", f"bogofilter {theirs:.2f} s", result, "1.5x", mine <= 1.5 * theirs)
