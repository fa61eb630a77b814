import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.features.domains import Standing, domains_path, listed_as, look_up
from spamfilterd.features.fact_wording import describe_fact
from spamfilterd.features.facts import facts, source
from spamfilterd.message.authentication import Authentication
from spamfilterd.message.parse import from_text, parse
from spamfilterd.message.record import Message

SIGNED = "Authentication-Results: mx.example.org; dmarc=pass\n"


def worded(sender, headers="", subject="Hello", page="Text"):
    raw = f"{headers}From: {sender}\nTo: me@example.org\nSubject: {subject}\nContent-Type: text/html\n\n{page}"
    message = parse(raw.encode())
    return [describe_fact(fact, message) for fact in facts(message, source(message, use_headers=True))]


@pytest.mark.parametrize(
    ("host", "standing"),
    [
        ("mail.wikipedia.org", Standing.POPULAR),
        ("gmail.com", Standing.FREE_MAIL),
        ("anyone.onmicrosoft.com", Standing.FREE_HOST),
        ("anyone.github.io", Standing.FREE_HOST),
        ("bit.ly", Standing.SHORTENER),
        ("example.com", Standing.UNKNOWN),
    ],
)
def test_standing(host, standing):
    assert look_up(host)[1] is standing


def test_the_list_is_small_and_seldom_mistaken():
    assert os.path.getsize(domains_path()) <= 4_000_000
    assert sum(listed_as(f"made-up-{number}.example") is not Standing.UNKNOWN for number in range(10_000)) < 30


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("signed by a well-known domain", ("a@wikipedia.org", SIGNED)),
        ("from a well-known domain", ("a@wikipedia.org",)),
        ("from a known domain, though without proof", ("a@wikipedia.org", SIGNED.replace("pass", "none"))),
        ("DMARC failed", ("a@wikipedia.org", SIGNED.replace("pass", "fail"))),
        ("from a domain under .example", ("a@oak-lane.example",)),
        ("it says that a program sent it", ("a@example.org", "Auto-Submitted: auto-generated\n")),
        ("To and Cc hold several addresses, or one twice", ("a@oak-lane.example", "Cc: b@example.org\n")),
        ("the name says PayPal and the address does not", ("PayPal Billing <a@example.org>",)),
        ("the name has disguised letters", ("P\u0430yP\u0430l <a@example.org>",)),
        ("the subject has disguised letters", ("a@example.org", "", "\U0001d5d9\U0001d5ff\U0001d5f2\U0001d5f2 gift")),
        ("replies go to a free-mail address", ("a@example.org", "Reply-To: b@gmail.com\n")),
        ("links to a bare IP address", ("a@example.org", "", "Hi", '<a href="http://example.org@192.0.2.1/">Go</a>')),
        (
            "a link shows one site and goes to another",
            ("a@example.org", "", "Hi", '<a href="https://example.net/">https://example.org/</a>'),
        ),
    ],
)
def test_facts_in_words(words, arguments):
    assert words in worded(*arguments)


@pytest.mark.parametrize(
    ("sender", "headers", "subject", "page", "places"),
    [
        ("a@mail.oak-lane.example", "", "From Oak Lane", "Text", {"subject", "text"}),
        ("a@oaklane.example", "", "Hi", "Thank you,<br>Oak<br>Lane", {"text"}),
        ("oak.lane42@gmail.com", "", "Hi", "Yours, Oak Lane", {"text"}),
        ("Oak & Ash <a@example.org>", "", "Hi", "Oak & Ash", {"signature"}),
        ("a@oaklane.example", "", "Hi", '<a href="https://example.org/oaklane">Go</a>', {"links"}),
        ("a@oaklane.example", "", "Hi", "Write to a@oaklane.example", set()),
        ("Parcel Desk <a@oaklane.example>", "", "Your parcel", "Pay the fee", set()),
        ("a@wikipedia.org", "", "Hi", "Wikipedia", {"text"}),
        ("a@wikipedia.org", SIGNED.replace("pass", "fail"), "Hi", "Wikipedia", set()),
    ],
)
def test_where_a_sender_names_itself(sender, headers, subject, page, places):
    message = parse(f"{headers}From: {sender}\nSubject: {subject}\nContent-Type: text/html\n\n{page}".encode())
    found = facts(message, source(message, use_headers=True))
    assert {fact.partition(":")[2] for fact in found if fact.startswith("named-in:")} == places


def test_a_host_behind_many_links_is_still_seen():
    many = "".join(f'<a href="https://example.org/{"x" * 99}{number}">Go</a>' for number in range(50))
    assert "links to a link shortener" in worded("a@example.org", page=many + '<a href="https://bit.ly/x">Go</a>')


def test_there_are_none_without_headers():
    message = parse(b"From: a@wikipedia.org\n\nText")
    assert facts(message, source(message, use_headers=False)) == []
    assert facts(from_text("Text"), source(from_text("Text"), use_headers=True)) == []


FIELDS = st.text(max_size=20) | st.text("ab.@<> \n:/htpw1é\ud800", max_size=40).map("https://{}".format)


@given(
    st.builds(
        Message,
        authentication=st.sampled_from(Authentication),
        **dict.fromkeys(("sender", "reply_to", "return_path", "links", "subject"), FIELDS),
    )
)
def test_any_fact_has_words(message):
    assert all(describe_fact(fact, message) for fact in facts(message, source(message, use_headers=True)))
