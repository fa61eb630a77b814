"""Rebuilds models/starter.model from the public corpora: python -m benchmarks.accuracy_starter"""

import os
import re
from functools import cache

from benchmarks.corpora import STREAMS, corpus
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import starter_path
from spamfilterd.learning.starter import Starter
from spamfilterd.learning.starter_fit import fit_starter
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message

SOURCES = (*STREAMS, "osst", "blinux", "gmail-spam", "bounces", "templates")
HELD_OUT_EVERY = 20  # of assassin, for the demo and the tests
NEAR_DUPLICATE = 0.5  # the Jaccard similarity of two texts' runs of three words


@cache
def examples(name: str) -> list[Example]:
    return [
        Example(parse(path.read_bytes()), Label.TOLD_SPAM if spam else Label.TOLD_HAM) for spam, path in corpus(name)
    ]


def _runs(message: Message) -> frozenset[tuple[str, ...]]:
    words = ["", "", *re.findall(r"\w+", f"{message.subject} {message.text}".lower()), ""]
    return frozenset(zip(words, words[1:], words[2:], strict=False))


@cache
def training_examples(name: str) -> list[Example]:
    """Without the held-out mail and its near duplicates."""
    held_out = [_runs(example.message) for example in examples("assassin")[::HELD_OUT_EVERY]]
    anywhere = frozenset().union(*held_out)

    def is_held_out(message: Message) -> bool:
        runs = _runs(message)
        return len(runs & anywhere) >= NEAR_DUPLICATE * len(runs) and any(
            (shared := len(runs & other)) >= NEAR_DUPLICATE * (len(runs) + len(other) - shared) for other in held_out
        )

    return [example for example in examples(name) if not is_held_out(example.message)]


def build(without: str = "") -> Starter:
    return fit_starter([example for name in SOURCES if name != without for example in training_examples(name)])


if __name__ == "__main__":
    build().save(starter_path())
    os.chmod(starter_path(), 0o644)
    left_out = sum(len(examples(name)) - len(training_examples(name)) for name in SOURCES)
    print(f"wrote {starter_path()}, {os.path.getsize(starter_path()):,} bytes; {left_out} messages held out")
