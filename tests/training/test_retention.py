import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.learning.labels import Label
from spamfilterd.store.examples import Entry
from spamfilterd.training import retention

LIMIT = 10


@pytest.fixture(autouse=True, scope="module")
def small_limit():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retention, "EXAMPLE_LIMIT", LIMIT)
        yield


def kept(labels):
    entries = [Entry(*pair) for pair in enumerate(labels)]
    evicted = retention.excess(entries)
    return [entry for entry in entries if entry.seq not in evicted]


def test_wanted_mail_does_not_evict_the_spam_found_in_junk():
    labels = [entry.label for entry in kept([Label.FOUND_IN_JUNK] * 4 + [Label.TOLD_HAM] * 50)]
    assert labels == [Label.FOUND_IN_JUNK] * 4 + [Label.TOLD_HAM] * 6


def test_the_weakest_go_first_and_the_oldest_among_equals():
    labels = [Label.RESCUED, Label.TOLD_HAM, Label.ANSWERED] + [Label.KEPT] * 9
    assert [entry.seq for entry in kept(labels)] == [0, 1, 2, *range(5, 12)]
    assert [entry.seq for entry in kept([Label.RESCUED] + [Label.TOLD_HAM] * 10)] == [0, *range(2, 11)]


@given(st.lists(st.sampled_from(Label), max_size=40))
def test_the_limit_is_filled_and_each_class_has_its_half(labels):
    left = kept(labels)
    assert len(left) == min(len(labels), LIMIT)
    for spam in (False, True):
        had = sum(label.spam == spam for label in labels)
        assert sum(entry.label.spam == spam for entry in left) >= min(had, LIMIT // 2)
