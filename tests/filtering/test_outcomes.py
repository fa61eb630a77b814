import pytest

from spamfilterd.filtering.outcomes import Outcome, outcomes
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(Home(tmp_path)) as opened:
        yield opened


def log(store, story, identity=b"one", start=0):
    """`story` holds `action` or `action:verdict` for each event, a second apart."""
    for at, step in enumerate(story.split(), start):
        action, _, verdict = step.partition(":")
        store.events.add(Event(at, action, identity, verdict=verdict or None))


def found(store, since=0):
    return [outcome for outcome, stories in outcomes(store, since).items() for _ in stories]


@pytest.mark.parametrize(
    ("story", "label", "expected"),
    [
        ("kept:ham", None, Outcome.KEPT),
        ("kept:spam", None, Outcome.KEPT),
        ("kept:unsure dragged-to-junk", Label.MOVED_TO_JUNK, Outcome.MISSED),
        ("kept:ham", Label.TOLD_SPAM, Outcome.MISSED),
        ("kept:ham dragged-to-junk rescued", Label.RESCUED, Outcome.KEPT),
        ("tagged:ham told-spam tagged:spam", Label.TOLD_SPAM, Outcome.MISSED),
        ("set-aside:unsure", None, Outcome.KEPT),
        ("set-aside:unsure undone", None, Outcome.KEPT),
        ("set-aside:unsure taken-from-unsure", Label.TOLD_HAM, Outcome.KEPT),
        ("set-aside:unsure dragged-to-junk", Label.MOVED_TO_JUNK, Outcome.MISSED),
        ("junked:spam", Label.LEFT_IN_JUNK, Outcome.CAUGHT),
        ("kept:unsure followed:spam", None, Outcome.CAUGHT),
        ("tagged:spam junked:spam", None, Outcome.CAUGHT),
        ("junked:spam rescued dragged-to-junk", Label.MOVED_TO_JUNK, Outcome.CAUGHT),
        ("junked:spam undone", Label.LEFT_IN_JUNK, Outcome.RESCUED),
        ("junked:spam returned:ham", None, Outcome.RESCUED),
        ("checked:spam", Label.TOLD_HAM, Outcome.RESCUED),
        ("dragged-to-junk", Label.MOVED_TO_JUNK, None),
        ("rescued tagged:ham", Label.RESCUED, None),
        ("moving:spam", None, None),
    ],
)
def test_each_judged_message_has_one_outcome(store, story, label, expected):
    log(store, story)
    if label:
        store.examples.add(StoredExample.of(b"one", label, 0, Message()))
    assert found(store) == ([expected] if expected else [])


def test_a_recent_correction_counts_however_old_the_verdict(store):
    log(store, "junked:spam", b"left")
    log(store, "junked:spam", b"rescued")
    log(store, "rescued", b"rescued", start=100)
    assert found(store, since=50) == [Outcome.RESCUED]
