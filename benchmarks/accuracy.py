"""Measures accuracy against its targets: python -m benchmarks.accuracy [SECTION...]

Prints a line a figure, and exits 1 if a target is missed. No figure comes from a model that has seen that mail.
TREC 2007 is measured if SPAMFILTERD_CORPORA holds it as trec/index.
"""

import copy
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import joblib
import numpy as np
from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.accuracy_ablation import ablation
from benchmarks.accuracy_modern import STREAM_TARGETS, day_one, first_labels, modern_streams, newsletters, one_sided
from benchmarks.accuracy_rows import COST, Row, caught_row, errors, figures_of, judged, judging, junked_row, replayed
from benchmarks.accuracy_starter import SCRATCH, examples, starter_without
from benchmarks.corpora import ALL_STREAMS, STREAMS, corpus, text_messages
from benchmarks.disguises import DISGUISES, disguised
from benchmarks.lived import lived, lived_shuffled
from spamfilterd.config import Settings
from spamfilterd.evaluation.replay import Item, replay
from spamfilterd.evaluation.users import USERS
from spamfilterd.learning.export import to_pipeline
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import starter_path
from spamfilterd.learning.refit import refit
from spamfilterd.message.parse import from_text, parse
from spamfilterd.message.record import Message

# The lowest 1-ROCA (%) and the lowest cost among bogofilter, CRM114 and rspamd, by stream and --learn-first.
BEST_PEER = {
    ("assassin", None): (0.2009, 905),
    ("driverdev", None): (0.0073, 362),
    ("jailhouse", None): (0.6619, 235),
    ("trec", None): (0.0198, 1916),
    ("trec", 10_000): (0.0316, 8033),
}
TREC_RANKING_TARGET = 0.0025
HISTORY = 1000
SEEDS = 5


def streams() -> Iterator[Row]:
    for (name, first), (ranking, cost) in BEST_PEER.items():
        if name in ALL_STREAMS:
            figures, title = replayed(examples(name), learn_first=first), name + (f", first {first}" if first else "")
            target = TREC_RANKING_TARGET if title == "trec" else ranking / 4
            error = f"calibration error {figures.calibration.expected_error:.3f}"
            yield Row(f"{title}, 1-ROCA %", figures.one_minus_roca_percent, most=target, note=error)
            yield Row(f"{title}, cost", figures.cost, most=cost / 2, note=errors(figures))


def users() -> Iterator[Row]:
    def costs(feedback: str, seeds: int) -> np.ndarray:
        runs = [
            [replayed(examples(n), None, HISTORY, feedback=feedback, seed=s).cost for n in ALL_STREAMS]
            for s in range(seeds)
        ]
        return np.mean(runs, axis=0)

    full = costs("full", 1)
    yield Row(
        "full, cost", full.sum(), most=sum(BEST_PEER[n, None][1] for n in ALL_STREAMS) / 2, note=f"by stream {full}"
    )
    for name, user in USERS.items():
        # A user who leaves nothing to chance does the same under every seed.
        cost = costs(name, 1 if set(user) <= {0, 1} else SEEDS)
        yield Row(f"{name} / full", cost.sum() / full.sum(), most=2 if name == "attentive" else 3, note=f"{cost}")


def history() -> Iterator[Row]:
    """The first half as folders hold it, then no more labels."""
    for title, wrong in (("clean", (0, 0)), ("noisy", (0.005, 0.05))):
        for name in ALL_STREAMS:
            mail, chance = examples(name), random.Random(0)
            filed = [
                Example(
                    message, Label.FOUND_IN_JUNK if (chance.random() < wrong[label.spam]) != label.spam else Label.KEPT
                )
                for message, label in mail[: len(mail) // 2]
            ]
            figures = judged(refit(filed, use_headers=True, starter=None), mail[len(filed) :])
            yield junked_row(f"{name}, {title}", [figures], 0.1)
            yield caught_row(f"{name}, {title}", [figures], 95)


def disguises() -> Iterator[Row]:
    """Learns four messages in five, and disguises the spam that it catches among the rest."""
    yield from _disguise_rows("older", {name: _still_caught(name, None, 5) for name in STREAMS})
    for title, every in (("modern", 5), ("modern, day one", 1)):
        found = {}
        for name in STREAM_TARGETS:
            with judging(name) as starter:
                found[name] = _still_caught(name, starter, every)
        yield from _disguise_rows(title, found)


def _still_caught(name: str, starter: str | None, every: int) -> dict[str, np.ndarray]:
    """For each disguise, whether each caught spam still is. One message in `every` is judged, and the others learnt."""
    mail, chance = examples(name), random.Random(0)
    learner = refit([example for n, example in enumerate(mail) if n % every], use_headers=True, starter=starter)
    cut, unseen = learner.cuts(COST).spam, mail[::every]
    prose = [example.message.text for example in unseen if not example.label.spam]
    scores = learner.scores([example.message for example in unseen])
    raws = [
        path.read_bytes() for (spam, path), s in zip(corpus(name)[::every], scores, strict=True) if spam and s >= cut
    ]
    still = {}
    for title, disguise in DISGUISES.items():
        dressed = [parse(disguised(raw, disguise, "\n".join(chance.sample(prose, 20)), chance)) for raw in raws]
        still[title] = learner.scores(dressed) >= cut
    return still


def _disguise_rows(sets: str, found: dict[str, dict[str, np.ndarray]]) -> Iterator[Row]:
    for title in DISGUISES:
        by_set = ", ".join(f"{name} {100 * still[title].mean():.0f}" for name, still in found.items())
        pooled = np.concatenate([still[title] for still in found.values()])
        yield Row(f"{sets}, {title}, still caught %", 100 * pooled.mean(), 90, note=f"of {len(pooled)}; {by_set}")


def drags() -> Iterator[Row]:
    """Drags mail of a learnt mailbox to the wrong side, which is the hardest way, and judges near copies of it."""
    for size in (0, 30, 600):
        flipped, harm = [], []
        for name in STREAMS:
            mail, chance = examples(name)[-1500:], random.Random(0)
            before = [Example(m, Label.FOUND_IN_JUNK if label.spam else Label.KEPT) for m, label in mail[::-2][:size]]
            starter, others = starter_without(name), mail[::2]
            fitted = refit(before, use_headers=True, starter=starter)
            for message, label in chance.sample(mail[::-2][: max(size, 30)], 15):
                drag = Example(message, Label.RESCUED if label.spam else Label.MOVED_TO_JUNK)
                live = copy.deepcopy(fitted)
                live.learn(drag, seen_before=size > 0)
                after = [*(example for example in before if example.message != message), drag]
                for learner in (live, refit(after, use_headers=True, starter=starter, previous=live)):
                    scores = learner.scores([message, *(_near_copy(message, chance) for _ in range(3))])
                    flipped += [learner.cuts(COST).verdict(s) == ("ham" if label.spam else "spam") for s in scores]
                harm.append(judged(live, others).confusion.ham_junked - judged(fitted, others).confusion.ham_junked)
        yield Row(f"{size} learnt, near copies flipped %", 100 * np.mean(flipped), least=100)
        note = f"among 750 messages; at worst {max(harm)}"
        yield Row(f"{size} learnt, wanted mails junked with a wrong drag", np.mean(harm), most=2, note=note)


def _near_copy(message: Message, chance: random.Random) -> Message:
    words = message.text.split()
    for number in chance.sample(range(len(words)), len(words) // 10):
        words[number] = "".join(chance.choices("bcdfgaeiou", k=6))
    return replace(message, text=" ".join(words), recipients="other@example.org", message_id="<1@example.org>")


def short_texts() -> Iterator[Row]:
    train, test = train_test_split(text_messages(), test_size=0.3, random_state=3)
    texts, spam = map(np.array, zip(*test, strict=True))
    stock = make_pipeline(TfidfVectorizer(stop_words="english"), LogisticRegression()).fit(*zip(*train, strict=True))
    baseline = figures_of(spam, stock.decision_function(texts), 0)
    yield Row("word TF-IDF + logistic regression, missed", baseline.confusion.spam_missed, 58, 58, errors(baseline))
    items = [Item(from_text(text), label, n < len(train)) for n, (text, label) in enumerate(train + test)]
    played = replay(items, Settings(false_positive_cost=1), starter=None)
    scores, cut = played.scores[len(train) :], played.spam_cuts[-1]
    confusion = figures_of(spam, scores, cut).confusion
    new = ~np.isin(texts, [text for text, _ in train])
    yield Row("junked", confusion.ham_junked, most=1)
    note = f"without repeated rows: {errors(figures_of(spam[new], scores[new], cut))} of {spam[new].sum()} spam"
    yield Row("missed", confusion.spam_missed, most=14, note=note)


def export() -> Iterator[Row]:
    raws = [path.read_bytes() for _, path in corpus("assassin")]
    for size, starter in ((len(raws), None), (150, starter_path())):
        learner = refit(examples("assassin")[:: len(raws) // size], use_headers=True, starter=starter)
        joblib.dump(to_pipeline(learner), path := Path(SCRATCH().name, "model.joblib"))
        gaps = joblib.load(path).decision_function(raws) - learner.scores([parse(raw) for raw in raws])
        yield Row(f"largest difference in score, {sum(learner.counts)} learnt", np.abs(gaps).max(), most=1e-4)


MODERN = (lived, lived_shuffled, modern_streams, day_one, one_sided, newsletters)
OLDER = (streams, first_labels, history, disguises, drags, short_texts, export, users)
SECTIONS = {each.__name__: each for each in (*MODERN, *OLDER, ablation)}


def main(names: Sequence[str]) -> int:
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    missed = 0
    for name in names or SECTIONS:
        print(name)
        for row in SECTIONS[name]():
            target = f"at most {row.most:.4g}" if row.most < np.inf else f"at least {row.least:.4g}"
            met = row.least <= row.value <= row.most
            outcome = f"{'met' if met else 'MISSED'}: {target}" if np.isfinite([row.least, row.most]).any() else ""
            print(f"  {row.name:62} {row.value:9.4g}  {outcome:24} {row.note}".rstrip(), flush=True)
            missed += not met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
