"""Header fields as rules and sync see them."""

import pytest

from spamfilterd.message.headers import Headers, addresses, message_ids
from tests.support.dress import crlf, with_from_line

RAW = (
    b"Received: from a (b; c) by mx;\n\tThu, 1 Jan 2026 01:00:00 +0100 (CET)\n"
    b"Received: by older; 1 Jan 2020 00:00 +0000\n"
    b"X-Note: one\n two\nx-note : =?utf-8?b?dGhyw6ll?=\n\nX-Note: in the body\n"
)


@pytest.mark.parametrize("raw", [RAW, crlf(RAW), with_from_line(RAW)])
def test_fields(raw):
    headers = Headers(raw)
    assert headers.all("X-NOTE") == ["one two", "thrée"]
    assert headers.first("x-note") == "one two"
    assert (headers.all("from"), headers.first("from")) == ([], "")
    assert headers.received_at() == 1767225600


@pytest.mark.parametrize("field", [b"A: b", b"Received: by mx", b"Received: ; 1 Jan 99999999999999999999 00:00 +0000"])
def test_no_date_of_receipt(field):
    assert Headers(field + b"\n\n").received_at() is None


def test_route_tells_deliveries_apart():
    route = Headers(RAW).route()
    assert -(2**62) <= route < 2**62
    assert Headers(crlf(RAW.replace(b"from a", b"from\n a"))).route() == route
    assert Headers(b"Received: again\n" + RAW).route() not in (route, 0)
    assert Headers(b"A: b\n\n").route() == 0


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Ann@Example.org", ["ann@example.org"]),
        ('"Lee, Ann" <a@example.org>, b@example.org (Bob)', ["a@example.org", "b@example.org"]),
        ("Lee, Ann < a@example.org >", ["a@example.org"]),
        ("Team: a@example.org, b@example.org; c@example.org", ["a@example.org", "b@example.org", "c@example.org"]),
        ('"a b"@example.org', ['"a b"@example.org']),
        ("<@relay.example.org:a@example.org>", ["a@example.org"]),
        ("Ann <a@example.org", ["a@example.org"]),
        ("undisclosed-recipients:;", []),
        ("boss@example.org <a@example.com>", ["a@example.com"]),
        ("boss@example.org <>", []),
        ("<a@example.com> boss@example.org", ["a@example.com"]),
        ('"<boss@example.org>, \\" boss@example.org," <a@example.com>', ["a@example.com"]),
        ("(a (b) \\) <boss@example.org>) a@example.com", ["a@example.com"]),
        ('"boss@example.org"', []),
        ('"boss@example.org', []),
        ("boss@example.org@example.com", []),
    ],
)
def test_addresses(text, found):
    assert addresses(text) == found


@pytest.mark.parametrize("name", [b"=?utf-8?q?=3Cboss=40example.org=3E=2C?=", b"=?utf-8?q?<boss@example.org>,?="])
def test_an_encoded_name_is_no_address(name):
    assert Headers(b"From: " + name + b" <a@example.com>\n\n").addresses("From") == ["a@example.com"]


def test_message_ids():
    assert message_ids("<1@example.org> (Ann's)\n<2@example.org><>") == ["<1@example.org>", "<2@example.org>"]
