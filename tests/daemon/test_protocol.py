import io
import re
import socket
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd import __version__
from spamfilterd.daemon.protocol import Refusal, read_request, told, verdict_reply
from spamfilterd.filtering.decision import Decision, Hit
from spamfilterd.home import Home
from tests.support.cli import short_home
from tests.support.spamd import home_server

SPAM = Decision("spam", 9.0, 4.0, (Hit("RULE_BLOCK", "a name\r\nSpam: False", "spam"),))


def reply_to(data):
    return verdict_reply(read_request(io.BytesIO(data)), SPAM, [])


def test_exim_gets_a_report_without_a_length():
    reply = reply_to(b"REPORT SPAMC/1.2\r\nUser: nobody\r\nContent-length: 2\r\n\r\nhi")
    assert reply.startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; 10.0 / 5.0\r\n\r\n")
    assert b"\nSpam: False" not in reply


def test_a_compressed_message_is_unpacked():
    packed = zlib.compress(b"Subject: hello\n\ntext\n")
    request = b"PROCESS SPAMC/1.5\r\nCompress: zlib\r\nContent-length: %d\r\n\r\n" % len(packed)
    assert reply_to(request + packed).endswith(b"Subject: hello\n\ntext\n")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nshort",
        b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(b"a message")[:-6],
        b"CHECK SPAMC/1.5\r\n" + b"User: x\r\n" * 100,
        b"CHECK SPAMC/1.5\r\nUser: " + b"x" * 5000,
    ],
)
def test_bad_requests_are_refused(data):
    with pytest.raises(Refusal):
        read_request(io.BytesIO(data))


verbs = st.sampled_from([b"CHECK", b"SYMBOLS", b"REPORT", b"REPORT_IFSPAM", b"PROCESS", b"HEADERS", b"TELL"])
names = st.sampled_from([b"Content-length", b"Compress", b"Set", b"Remove", b"Message-class", b"User", b""])
values = st.sampled_from([b"0", b"3", b"local", b"spam", b"zlib", b"\xb2"]) | st.binary(max_size=9)


@given(verbs, st.lists(st.tuples(names, values), max_size=4), st.binary(max_size=60))
def test_any_request_gets_a_well_formed_reply_or_refusal(verb, headers, body):
    data = verb + b" SPAMC/1.5\r\n" + b"".join(b"%s: %s\r\n" % header for header in headers) + b"\r\n" + body
    try:
        request = read_request(io.BytesIO(data))
        if request.verb == "TELL":
            assert told(request) in (True, False, None)
            return
    except Refusal as refusal:
        assert re.fullmatch(rb"SPAMD/1.0 \d+ [ -~]+\r\n", refusal.reply)
        return
    head, _, sent = verdict_reply(request, SPAM, []).partition(b"\r\n\r\n")
    length = re.search(rb"Content-length: (\d+)", head)
    assert len(sent) == (int(length[1]) if length else 0)


@pytest.fixture
def client():
    with short_home() as folder, home_server(Home(folder), seconds=1), socket.socket(socket.AF_UNIX) as client:
        client.connect(Home(folder).socket)
        yield client


@pytest.mark.parametrize("start", [b"", b"CHECK SPAMC/1.5\r\n", b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nhalf"])
def test_a_client_that_never_finishes_is_cut_off(client, start):
    client.sendall(start)
    assert client.recv(100).startswith(b"SPAMD/1.0 75 Timed out")


@pytest.mark.parametrize("size", [10, 250_000, 3_000_000])
def test_a_message_of_any_size_comes_back_whole(client, size):
    message = b"Subject: hello\n\n" + b"123456789\n" * (size // 10)
    client.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(message))
    client.sendall(message)
    with client.makefile("rb") as reply:
        assert reply.read().endswith(b"version=" + __version__.encode() + b"\n" + message)
