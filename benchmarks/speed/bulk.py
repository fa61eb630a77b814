"""Many messages in one call."""

import itertools
from functools import partial

from benchmarks.corpora import STREAMS, corpus
from benchmarks.speed.bench import Bench, bogofilter, medians, ours, row, run

MESSAGES = 50_000


def classifying(bench: Bench) -> None:
    for stream in STREAMS:
        home, peer = bench.trained(stream)
        files = [path for _, path in corpus(stream)]
        whole, rest = divmod(MESSAGES, len(files))
        paths = [files[0].parent] * whole + files[:rest]
        one, two, theirs = medians(
            *(partial(run, ours(home, "classify", "--json", "--jobs", jobs, *paths)) for jobs in (1, 2)),
            partial(
                run,
                bogofilter(peer, "-b", "-T"),
                bench.listing(list(itertools.islice(itertools.cycle(files), MESSAGES))),
            ),
            times=3,
        )
        rates = [f"{MESSAGES / seconds:,.0f}/s" for seconds in (one, two, theirs)]
        work = f"`classify --json --jobs 1`, {stream}"
        row(work, rates[0], f"bogofilter {rates[2]}", f"{theirs / one:.2f}x as fast", "2x", theirs / one >= 2)
        row("the same, `--jobs 2`", rates[1], "`--jobs 1`", f"{one / two:.2f}x as fast", "1.7x", one / two >= 1.7)


def learning(bench: Bench) -> None:
    mail = corpus("driverdev")[:10_000]
    mine, theirs = medians(
        lambda: bench.teach_us(bench.new_folder(), mail),
        lambda: bench.teach_bogofilter(bench.new_folder(), mail),
        times=3,
    )
    result = f"{mine / theirs:.2f}x the time"
    row("`learn`, 10,000 messages", f"{mine:.1f} s", f"bogofilter {theirs:.1f} s", result, "2x", mine <= 2 * theirs)
