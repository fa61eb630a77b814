"""Stores and withdraws the labels that are given outright, by `learn`, the socket's TELL or the Python API."""

from collections.abc import Sequence

from spamfilterd.learning.labels import Label
from spamfilterd.message.headers import Headers
from spamfilterd.message.identity import identity
from spamfilterd.message.parse import parse
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.training.schedule import BULK


def told_example(raw: bytes, spam: bool, now: float) -> StoredExample:
    return labelled_example(raw, Label.TOLD_SPAM if spam else Label.TOLD_HAM, now)


def labelled_example(raw: bytes, label: Label, now: float) -> StoredExample:
    headers = Headers(raw)
    arrived = min(headers.received_at() or now, now)
    return StoredExample.of(identity(raw), label, arrived, parse(raw), headers.cited_ids() if label.spam else ())


def teach(store: Store, examples: Sequence[StoredExample], *, taught_before: int = 0) -> int:
    """Stores the labels, and returns how many were news. `taught_before` counts earlier batches of one command."""
    with store.transaction():
        changed = sum(store.examples.add(example) for example in examples)
        if changed and taught_before + changed >= BULK:
            store.fits.ask_for_fresh_fit()
    return changed


def forget(store: Store, identities: Sequence[bytes]) -> int:
    """Withdraws their labels, and returns how many had one."""
    with store.transaction():
        return sum(store.examples.forget(identity) for identity in identities)
