"""Any bytes give a bounded, storable Message, and nothing raises."""

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spamfilterd.message.headers import Headers
from spamfilterd.message.identity import identity
from spamfilterd.message.limits import TEXT_LIMIT
from spamfilterd.message.parse import own_words, parse
from spamfilterd.message.tagging import header_block, tag
from tests.support.hostile import DENSE, HTML, MIXED

PIECES = rb"""
    Subject: From: Received: Content-Type: Content-Transfer-Encoding: Content-Disposition: X-Spam-Flag:
    Authentication-Results: dkim=pass dmarc=fail header.d= xn--
    text/html message/rfc822 multipart/alternative text/calendar attachment base64 quoted-printable --b --b--
    ;boundary=b ;name=a.b ;charset=utf-7 ;charset=utf-16 ;charset=iso-2022-jp =?utf-7?q? =?utf-16?b? =?gbk?b? ?= +2AA-
    =00 = ; , : @ " ' ( ) \ < > </ <!-- --> <p <td <table> </table> <font <img <style> </style> <a href= alt= hidden
    style=" color: font-size: background: rgb( #fff 0 .a { } &# &#xd800; &amp; http:// www. d= SUMMARY: 1 Jan 12:00 word
""".split()
BYTES = [b"\n", b"\n", b"\n\n", b"\r\n", b"\r", b" ", b"\0", b"\x1b$B", b"\xff\xfe", b"\xc3", "а\u200b".encode()]
MAIL = st.tuples(
    st.sampled_from([b"", HTML, MIXED]),
    st.lists(st.sampled_from(PIECES) | st.sampled_from(BYTES) | st.binary(max_size=3), max_size=60).map(b"".join),
).map(b"".join)


def check(raw):
    message = parse(raw)
    for value in msgspec.structs.astuple(message) + msgspec.structs.astuple(own_words(message)):
        assert len(str(value)) <= TEXT_LIMIT
        assert b"\0" not in str(value).encode()  # which also refuses surrogates
    assert "\n" not in message.subject + message.sender
    assert len(identity(raw)) == 16
    headers = Headers(raw)
    assert "\n" not in "".join([*headers.all("subject"), headers.first("from")])
    assert all("@" in address for address in headers.addresses("from"))
    assert headers.received_at() is None or headers.route()
    assert raw.startswith(header_block(raw))
    tagged = tag(raw, ["X-Spam-Flag: YES"])
    assert b"\nX-Spam-Flag: YES" in b"\n" + tagged
    if b"x-spam-" not in raw.lower():
        assert tagged.replace(b"X-Spam-Flag: YES\r\n", b"").replace(b"X-Spam-Flag: YES\n", b"") in (raw, raw + b"\n")


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(MAIL)
@example(b"")
def test_any_bytes(raw):
    check(raw)


CSS = rb"""
    color: background: font: font-size: opacity: transform: clip: clip-path: margin: inset: height: overflow: scale:
    text-shadow: filter: position:absolute; --a: var(--a) var( rgb( hsl( oklch( color( calc( min( rect( inset( polygon(
    scale( matrix( translate( opacity( url( ) ) ) , / * - 0 0 1 1e99 50% 2em 3px none inherit initial #fff ; ; \ "
    /* */ !important { } } @media ( width < >= and not : p .a #b > + ~ [x] :not( :nth-child( | &#xd800; &#0;
""".split()
STYLES = st.lists(st.sampled_from([*CSS, b" ", b" "]), max_size=14).map(b"".join).map(bytes.decode)


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(STYLES, STYLES)
@example("p", "color:color()")
def test_any_style(sheet, style):
    page = f"<style>{sheet}{{{style}}}</style><p class=a style='{style}'>a<font color='{style}' style='{sheet}'>b"
    check(HTML + page.encode())


@pytest.mark.parametrize("name", DENSE)
def test_hostile_mail(name):
    check(DENSE[name]())
