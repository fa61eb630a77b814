"""One message a process."""

import shutil
import sys
from functools import partial
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.speed.bench import Bench, bogofilter, medians, ms, ours, row, run
from tests.support.cli import Daemon

STOCK_SCRIPT = "import joblib, sys; print(joblib.load(sys.argv[1]).predict_proba([sys.stdin.buffer.read()]))"
EMPTY_PYTHON = partial(run, [sys.executable, "-c", "pass"])


def _samples() -> dict[str, Path]:
    """The median message of the half that was not learnt, and the largest."""
    mail = corpus("driverdev")
    by_size = sorted((path for _, path in mail[len(mail) // 2 :]), key=lambda path: path.stat().st_size)
    return {f"{path.stat().st_size // 1000} KB": path for path in (by_size[len(by_size) // 2], by_size[-1])}


def _stock_pipeline(bench: Bench) -> Path:
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    mail, path = corpus("assassin")[::3], bench.new_folder() / "stock.joblib"
    pipeline = make_pipeline(TfidfVectorizer(decode_error="replace"), LogisticRegression())
    joblib.dump(pipeline.fit([file.read_bytes() for _, file in mail], [spam for spam, _ in mail]), path)
    return path


def one_message(bench: Bench) -> None:
    (home, peer), stock = bench.trained("driverdev"), _stock_pipeline(bench)
    for size, path in _samples().items():
        classify = partial(run, ours(home, "classify"), path)
        with Daemon(home) as daemon:
            daemon.wait_for("listening")
            spamc = partial(run, ["spamc", "-x", "-U", home / "spamd.sock"], path, served_by=daemon.process.pid)
            mine, theirs = medians(spamc, partial(run, bogofilter(peer, "-p"), path), times=300)
            result = f"{mine / theirs:.2f}x the time"
            row(f"`spamc -U`, {size}", ms(mine), f"bogofilter {ms(theirs)}", result, "1x", mine <= theirs)
            mine, theirs = medians(partial(classify, served_by=daemon.process.pid), EMPTY_PYTHON, times=100)
            work, result = f"`classify`, daemon running, {size}", f"{mine / theirs:.2f}x the time"
            row(work, ms(mine), f"`python -c pass` {ms(theirs)}", result, "2.5x", mine <= 2.5 * theirs)
        mine, theirs = medians(classify, partial(run, [sys.executable, "-c", STOCK_SCRIPT, stock], path), times=11)
        work, result = f"`classify`, no daemon, {size}", f"{theirs / mine:.1f}x as fast"
        row(work, ms(mine), f"joblib script {ms(theirs)}", result, "6x", theirs >= 6 * mine)


def correction_by_daemon(bench: Bench) -> None:
    home = shutil.copytree(bench.trained("driverdev")[0], bench.new_folder(), dirs_exist_ok=True)
    mail = [path for _, path in corpus("osst")]
    with Daemon(home) as daemon:
        daemon.wait_for("listening")
        learn = partial(run, ours(home, "learn", "--spam"), served_by=daemon.process.pid)
        mine, theirs = medians(lambda: learn(mail.pop()), EMPTY_PYTHON, times=51)
    work, result = "one correction by `learn`, daemon running", f"{mine / theirs:.2f}x the time"
    row(work, ms(mine), f"`python -c pass` {ms(theirs)}", result, "3x", mine <= 3 * theirs)


def one_correction(bench: Bench) -> None:
    """`learn`, and then the `classify` that shows it."""

    def correct(home: Path, mail: list[Path]) -> float:
        path = mail.pop()
        return run(ours(home, "learn", "--spam"), path) + run(ours(home, "classify", "--check"), path)

    timers = [partial(correct, bench.holding(count), [path for _, path in corpus("osst")]) for count in (50_000, 500)]
    full, small = medians(*timers, times=21)
    result = f"{full / small:.2f}x the time"
    row("one correction, 50,000 stored", ms(full), f"500 stored {ms(small)}", result, "1.5x", full <= 1.5 * small)
