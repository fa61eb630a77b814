import zlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.features.extract import RANGE_SIZE, fact_buckets, featurise
from spamfilterd.features.facts import contexts, facts, source
from spamfilterd.features.views import FEATURE_VERSION, RANGES, VIEWS
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message

TEXTS = st.text(max_size=3) | st.text("ab \0é", max_size=40)
MESSAGES = st.builds(Message, **dict.fromkeys(("subject", "text", "links", "sender", "message_id", "route"), TEXTS))
RAW = (
    "Received: from a.example.org by b.example.org; {date}\nDate: {date}\nFrom: Kim <kim@example.org>\n"
    "To: user@example.org\nMessage-ID: <Ab1@example.org>\nSubject: Plans\n\nSee https://example.org/x, Zoë!\n"
)


def by_view(message):
    buckets, sizes, _ = featurise([message], use_headers=True)
    return dict(zip((view.name for view in VIEWS), map(set, np.split(buckets, sizes.cumsum()[:-1])), strict=True))


@given(st.lists(MESSAGES, min_size=1, max_size=5), st.booleans())
def test_neighbours_in_a_batch_do_not_leak(messages, use_headers):
    together, alone = featurise(messages, use_headers), [featurise([each], use_headers) for each in messages]
    assert together.buckets.tolist() == [bucket for each in alone for bucket in each.buckets]
    assert together.sizes.tolist() == [each.sizes[0].tolist() for each in alone]


@given(MESSAGES)
def test_each_view_has_its_distinct_grams_in_its_experts_range(message):
    for view, buckets in zip(VIEWS, by_view(message).values(), strict=True):
        assert {bucket // RANGE_SIZE for bucket in buckets} <= {RANGES[view.expert]}
        if view.grams:
            piece = view.read(message) + b" "
            assert len(buckets) == len({piece[at : at + 4] for at in range(len(piece) - 3)})


def test_words_count_once_whatever_their_case_or_digits():
    assert by_view(Message(text="Free, FREE in 2019"))["words"] == by_view(Message(text="in 2027 free"))["words"]


def test_dates_are_not_features():
    early, late = (parse(RAW.format(date=date).encode()) for date in ("1 May 2001 09:00", "30 Dec 2026 23:59"))
    assert by_view(early) == by_view(late)


def test_features_change_only_with_their_version():
    buckets = featurise([parse(RAW.format(date="").encode())], use_headers=True).buckets
    assert (FEATURE_VERSION, zlib.crc32(buckets.astype("<u4").tobytes())) == (8, 995242017)


def test_what_delivery_adds_never_reaches_the_model():
    sent = b"Received: by relay.example.com; Fri\nReceived: by pc.example.com; Fri\nFrom: a@example.com\n\nSome text\n"
    added = b"Received: by mx.example.org; Sat\nDelivered-To: me@example.org\nX-Spam-Flag: YES\n"
    assert parse(added + sent) == parse(sent)


def test_a_fact_counts_again_in_each_context_unless_it_names_a_domain():
    short, long = (Message(sender="a@example.org", text="word " * count) for count in (10, 300))
    within = [contexts(each, "unknown", facts(each, source(each, True))) for each in (short, long)]
    in_short, in_long = (set(fact_buckets(["no-name"], each)) for each in within)
    assert (len(in_short), len(in_long - in_short)) == (6, 1)
    assert len(fact_buckets(["link:example.org"], within[0])) == 1
