"""Our verdict goes in, forged ones come out, and no other byte changes."""

import subprocess

import pytest

from spamfilterd.message.limits import READ_LIMIT
from spamfilterd.message.tagging import header_block, tag

LINE = "X-Spam-Status: Yes"
LF, CRLF = b"X-Spam-Status: Yes\n", b"X-Spam-Status: Yes\r\n"
FORGED = b"X-Spam-Status: No"


@pytest.mark.parametrize(
    ("raw", "tagged"),
    [
        (b"", LF),
        (b"A: b", LF + b"A: b"),
        (b"\nbody", LF + b"\nbody"),
        (b"no header\n", LF + b"no header\n"),
        (b"A: b\r\n\r\nbody", CRLF + b"A: b\r\n\r\nbody"),
        (b"From a\nA: b\r\n\r\n", b"From a\n" + CRLF + b"A: b\r\n\r\n"),
        (b"From a", b"From a\n" + LF),
        (b"From : a\n b\n\n", LF + b"From : a\n b\n\n"),
        (b" stray\n\tlines\nA: b\n\n", b" stray\n\tlines\n" + LF + b"A: b\n\n"),
        (b"x-spam-FLAG : NO\n\tfolded\nA: b\nX-Spam-Level:\nX-Spam-Score\n : 0\n\n", LF + b"A: b\n\n"),
        (b"A: b\r\nX-Spam-Checker-Version: 1", CRLF + b"A: b\r\n"),
        (b"X-Spam-Flagged: a\nA: X-Spam-Flag: b\n\n", LF + b"X-Spam-Flagged: a\nA: X-Spam-Flag: b\n\n"),
        (b"A: b\n\n" + FORGED, LF + b"A: b\n\n" + FORGED),
        (b"\n" + FORGED, LF + b"\n" + FORGED),
        (b"A: b\r\n\r\n" + FORGED + b"\r\n", CRLF + b"A: b\r\n\r\n" + FORGED + b"\r\n"),
        (b"A: b\r\n\r\n" + FORGED + b"\r\n\n", CRLF + b"A: b\r\n\r\n" + FORGED + b"\r\n\n"),
        (b"A: b\n\r\n" + FORGED + b"\n\n" + FORGED, LF + b"A: b\n\r\n\n" + FORGED),
    ],
)
def test_tag(raw, tagged):
    assert tag(raw, [LINE]) == tagged
    assert tag(tagged, [LINE]) == tagged


def test_forgeries_past_the_read_limit():
    others = b"A: b\n" * READ_LIMIT
    assert tag(others + FORGED + b"\n\nbody", [LINE]) == LF + others + b"\nbody"


def test_a_line_cannot_add_another():
    assert tag(b"", ["X-Spam-Status: a\r\nBcc: b"]) == b"X-Spam-Status: a  Bcc: b\n"


@pytest.mark.parametrize("before", [b"A: b\n", b"A: b\n\r\n", b"A: b\r\n\r\n", b"\r\n", b"A: b\nno field\n"])
def test_procmail_sees_no_forgery(before, tmp_path):
    recipes = tmp_path / "procmailrc"
    recipes.write_text("DEFAULT=/dev/null\n:0\n* ^X-Spam-Status: No\n{ LOG=fooled }\n")

    def fooled(raw):
        return (
            b"fooled" in subprocess.run(["procmail", "-m", recipes], input=raw, capture_output=True, check=True).stderr
        )

    raw = before + FORGED + b"\n\nbody\n"
    assert fooled(raw)
    assert not fooled(tag(raw, [LINE]))


@pytest.mark.parametrize("block", [b"A: b\n\n", b"A: b\r\n\r\n", b"\n", b"\r\n"])
def test_header_block(block):
    assert header_block(block + b"body\n\nmore") == block
    assert header_block(block.strip()) == block.strip()
