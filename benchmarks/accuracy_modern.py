"""The sections of the accuracy benchmark that are about today's mail, with the starter."""

import random
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from benchmarks.accuracy_rows import COST, Row, caught_row, errors, judged, judging, junked_row, replayed
from benchmarks.accuracy_starter import examples, sender_of, starter_without
from benchmarks.corpora import ALL_STREAMS, STREAMS
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import Learner
from spamfilterd.learning.refit import refit
from spamfilterd.message.record import Message

# A quarter of the best peer's 1-ROCA (%), and half of its cost.
STREAM_TARGETS = {"household": (1.15, 54), "inbox": (0.022, 27)}
OLDER = (*ALL_STREAMS, "blinux", "bounces")
RECEIPTS = (
    ("Your order #{n} is confirmed", "Thank you for your order. We have charged $4{n}.10 to your card. It ships soon."),
    (
        "Your package has shipped",
        "Order {n} is on its way. Track your package with the number 1Z{n}. It arrives Friday.",
    ),
    ("Receipt for your payment", "We received your payment of ${n}.00. Subtotal, tax and total are in your account."),
)


def _split(name: str) -> tuple[list[Example], list[Example]]:
    ham, spam = ([example for example in examples(name) if example.label.spam == side] for side in (False, True))
    return ham, spam


def _fresh(starter: str, use_headers: bool = True) -> Learner:
    return Learner.fresh(use_headers=use_headers, starter=starter)


def modern_streams() -> Iterator[Row]:
    for name, (ranking, cost) in STREAM_TARGETS.items():
        with judging(name) as starter:
            figures = replayed(examples(name), starter)
        yield Row(f"{name}, 1-ROCA %", figures.one_minus_roca_percent, most=ranking)
        yield Row(f"{name}, cost", figures.cost, most=cost, note=errors(figures))


def day_one() -> Iterator[Row]:
    """With nothing learnt."""
    parts = {}
    for name in ("household", "phishing", "industrypack", "inbox", "transactional", "r-help-es", "templates", *OLDER):
        with judging(name) as starter:
            parts[name] = judged(_fresh(starter), examples(name))
        if parts[name].spam and name not in OLDER:
            yield caught_row(name, [parts[name]], -np.inf if name == "inbox" else 40)
        if parts[name].ham:
            yield junked_row(name, [parts[name]], 0.1 if name in OLDER else 0)
    yield caught_row("older streams", [parts[name] for name in STREAMS], 30)

    unchecked = [Example(message.unchecked(), label) for message, label in examples("household")]
    with judging("household") as starter:
        variants = {"household, no Authentication-Results": judged(_fresh(starter), unchecked)}
        variants["household, no headers"] = judged(_fresh(starter, use_headers=False), examples("household"))
    unlike = starter_without("household")
    variants["household, left out of the starter whole"] = judged(_fresh(unlike), examples("household"))
    variants["the same, no headers"] = judged(_fresh(unlike, use_headers=False), examples("household"))
    for title, figures in variants.items():
        yield caught_row(title, [figures], 8)  # what a starter of older mail caught
        yield junked_row(title, [figures], 0)


def first_labels() -> Iterator[Row]:
    early = []
    for name in STREAMS:
        ham, spam = _split(name)
        learner = refit(ham[:100] + spam[:20], use_headers=True, starter=starter_without(name))
        early.append(judged(learner, ham[100:] + spam[20:]))
        yield junked_row(f"100 ham and 20 spam, {name}", early[-1:], 0.1)
        yield caught_row(f"100 ham and 20 spam, {name}", early[-1:], 80)
    yield caught_row("100 ham and 20 spam, pooled", early, 80)


def one_sided() -> Iterator[Row]:
    """A history with modern spam and no shop mail."""
    ham, spam = _split("household")
    for lists in ("blinux", "driverdev"):
        kept = [Example(message, Label.KEPT) for message, _ in _split(lists)[0][:300]]
        found = [Example(message, Label.FOUND_IN_JUNK) for message, _ in spam[:100]]
        with judging("household") as starter:
            figures = judged(refit(kept + found, use_headers=True, starter=starter), ham + spam[100:])
        yield Row(f"300 of {lists}, wanted mail junked", figures.confusion.ham_junked, most=1, note=f"of {len(ham)}")
        yield caught_row(f"300 of {lists}", [figures], 60)


def newsletters() -> Iterator[Row]:
    """Drags 30 of household's newsletters to Junk, with and without the rest of its earlier mail learnt."""
    mail = examples("household")
    bulk = [n for n, (m, label) in enumerate(mail) if not label.spam and "list-unsubscribe" in m.header_names]
    dragged, later = [mail[n].message for n in bulk[:30]], [mail[n].message for n in bulk[30:]]
    tired_of = {message.sender for message in dragged}
    probes = {
        "receipts under the same headers": ([_receipt(message, n) for n, message in enumerate(dragged)], 0, 3),
        "later newsletters of other senders": ([m for m in later if sender_of(m) not in map(sender_of, dragged)], 0, 1),
        "later newsletters from those addresses": (
            same := [m for m in later if m.sender in tired_of],
            len(same) / 2,
            np.inf,
        ),
    }
    drags = [Example(message, Label.MOVED_TO_JUNK) for message in dragged]
    rest = [
        Example(message, Label.FOUND_IN_JUNK if label.spam else Label.KEPT)
        for message, label in mail[: bulk[30]]
        if message not in dragged
    ]
    for title, before in (("alone", []), ("with other mail", rest)):
        with judging("household") as starter:
            live = refit(before, use_headers=True, starter=starter)
            for drag in drags:
                live.learn(drag)
            fitted = refit(before + drags, use_headers=True, starter=starter, previous=live)
        for name, (messages, least, most) in probes.items():
            counts = [int((each.scores(messages) >= each.cuts(COST).spam).sum()) for each in (live, fitted)]
            note = f"of {len(messages)}; {counts[0]} at once and {counts[1]} after a fit"
            worst = min(counts) if least else max(counts)
            yield Row(f"{title}, {name} junked", worst, least=least or -np.inf, most=most, note=note)


def _receipt(newsletter: Message, number: int) -> Message:
    subject, text = (each.format(n=random.Random(number).randrange(100, 999)) for each in RECEIPTS[number % 3])
    link = newsletter.links.partition("\n")[0]
    return replace(newsletter, subject=subject, text=text, ending="", links=link, link_count=bool(link))
