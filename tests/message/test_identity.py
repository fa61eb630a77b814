"""A message keeps its identity wherever it is stored, and shares it with no other."""

import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilterd.message.identity import identity
from spamfilterd.message.limits import READ_LIMIT
from spamfilterd.message.tagging import tag
from tests.support.dress import STORAGE_DRESSES

HEAD = b"From: ann@example.org\nSubject: Lunch\nMessage-ID: <1@example.org>\n\n"


def test_the_stored_form_never_changes():
    hashed = b"\nfrom:ann@example.org\nsubject:lunch\nmessage-id:<1@example.org>\n\nAt noon?"
    assert identity(HEAD + b"At noon?\n") == hashlib.sha256(hashed).digest()[:16]


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from([HEAD, HEAD[:-1], b"X-Only: this\n\n", b""]),
    st.lists(st.sampled_from([b"word", b"\n", b"\n\n", b"\nFrom here", b"\xff", b"A: b"])).map(b"".join),
)
def test_identity_survives_storage(head, body):
    raw = head + body
    for dress in STORAGE_DRESSES:
        assert identity(dress(raw)) == identity(raw), dress.__name__
    assert identity(b"Return-Path: <a@example.org>\nReceived: by mx\n" + raw) == identity(raw)
    assert identity(tag(raw, ["X-Spam-Status: No"])) == identity(raw)


def test_identity_survives_mbox_escapes():
    assert identity(HEAD + b">From here\n>>From there\n") == identity(HEAD + b"From here\n>From there\n")


@pytest.mark.parametrize("dress", STORAGE_DRESSES)
def test_identity_survives_a_partial_fetch(dress):
    raw = HEAD + b"".join(b"%d\n" % number for number in range(100_000))
    assert identity(dress(raw)[:READ_LIMIT]) == identity(raw)


def test_different_messages_differ():
    preamble = HEAD + b"<style>p {}</style>\n" * 6000
    raws = [
        *(HEAD + body for body in (b"", b"one", b"One", b"> one")),
        HEAD.replace(b"Lunch", b"Dinner"),
        HEAD.replace(b"<1@", b"<2@"),
        b"Date: 1 Jan 2026\n" + HEAD,
        b"To: bob@example.org\n" + HEAD,
        *(start + end for start in (preamble, HEAD[:-1], b"") for end in (b"first", b"second")),
    ]
    assert len(set(map(identity, raws))) == len(raws)
