"""Text is found wherever a mail program would show it: in invitations, attached pages, signed parts and reports."""

import base64
import subprocess

import pytest

from spamfilterd.message.body import read_body
from spamfilterd.message.mime import split_parts
from spamfilterd.message.parameters import read_parameters
from spamfilterd.message.parse import parse

HEAD = b"From: Ann <ann@example.org>\nSubject: Lunch\n"
EVENT = b"BEGIN:VEVENT\r\nsummary:Pay\r\n  now\r\nBEGIN:VALARM\r\nDESCRIPTION:Reminder\r\nEND:VALARM\r\nEND:VEVENT\r\n"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><a xlink:href="http://example.org"><text><![CDATA[Pay now]]></text></a>'


def mixed(*parts, parameters=b'boundary="b"', subtype=b"mixed"):
    body = b"".join(b"--b\n%s\n" % part for part in parts)
    return b"Content-Type: multipart/%s; %s\n\n%s--b--\n" % (subtype, parameters, body)


def attached(media_type, name, content):
    head = f"Content-Type: {media_type}\nContent-Disposition: attachment; filename={name}\n"
    return head.encode() + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(content)


def body_of(raw, *limits):
    parts = []
    split_parts(raw, parts)
    return read_body(parts, *limits)


@pytest.mark.parametrize(
    ("part", "mark"),
    [
        (b"Content-Type: text/calendar; method=REQUEST\n\n" + EVENT, "invite"),
        (attached("application/ics", "a", EVENT), "invite"),
        (attached("application/octet-stream", "a.ICS", EVENT), "invite"),
        (attached("text/calendar", "a", b'DESCRIPTION;ALTREP="cid:1":<b>Pay</b> now'), "invite"),
        (attached("text/html", "a", b"<p>Pay now<p hidden>no"), "attached-page"),
        (attached("application/octet-stream", "my bill.shtml", "<p>Pay now".encode("utf-16")), "attached-page"),
        (attached("image/svg+xml", "a", SVG), "attached-page"),
    ],
)
def test_a_pitch_is_read_behind_a_short_body(part, mark):
    body = body_of(mixed(b"\nSee this", part))
    assert (body.text, body.marks) == ("See this\nPay now", [mark])


def test_an_invitation_that_comes_twice_is_read_once():
    assert parse(mixed(b"Content-Type: text/calendar\n\n" + EVENT, attached("a/b", "a.ics", EVENT))).text == "Pay now"


def test_the_end_of_a_long_text_is_kept_apart():
    body = body_of(mixed(b"\n" + b"prose " * 2000, b"\nPay   now" + b"\n" * 5000), 11, 13)
    assert (body.text, body.ending) == ("prose prose", "prose\nPay now")
    assert body_of(b"\nprose prose", 11, 13).ending == ""
    assert body_of(b"\nprose prose a", 11, 13).ending == "prose prose a"


@pytest.mark.parametrize("options", [[], ["-stream"]], ids=["DER", "BER"])
def test_opaque_signed_mail(tmp_path, options):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=a"]
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    content = b"Content-Type: text/html\r\n\r\n<p>Bring" + b"<i></i>" * 2000 + b" the contract"

    def smime(*arguments):
        return subprocess.run(["openssl", "cms", *options, *arguments], input=content, capture_output=True).stdout

    signed = smime("-sign", "-nodetach", "-signer", certificate, "-inkey", key)
    assert parse(signed).text == "Bring the contract"
    assert parse(signed[:3000]).text.startswith("Bring")
    encrypted = parse(smime("-encrypt", certificate))
    assert (encrypted.text, encrypted.structure) == ("", "application/pkcs7-mime .p7m")


@pytest.mark.parametrize("media_type", [b"message/rfc822", b"text/plain"])
def test_a_spamassassin_report_reads_as_its_original(media_type):
    original = HEAD + b"Message-ID: <1@example.org>\n\nAt noon?"
    wrapped = b"Content-Type: %s; x-spam-type=original\n\n%s" % (media_type, original)
    report = b"\nSpam detection software has found:\n 3.5 BAYES_99"
    assert parse(HEAD + b"X-Spam-Flag: YES\n" + mixed(report, wrapped)) == parse(original)
    assert "Pay now" in parse(HEAD + b"X-Spam-Flag: YES\n" + mixed(b"\nPay now", wrapped)).text
    assert parse(b"From: eve@example.net\nX-Spam-Flag: YES\n" + mixed(report, wrapped)).sender == "eve@example.net"


@pytest.mark.parametrize(
    "parameters",
    [
        b"xboundary=d; boundary=b",
        b'x="; boundary=d"; boundary=b',
        b"(boundary=d) BOUNDARY = b",
        b'boundary*0="b"',
        b"boundary*=us-ascii''%62",
        b"type=a\n boundary=b",
    ],
)
def test_a_decoy_part_is_not_chosen(parameters):
    head, _, body = mixed(b"\nPay now", parameters=parameters).partition(b"\n\n")
    assert parse(head + b"\n\n--d\nContent-Type: text/plain\n\nDecoy\n--d--\n" + body).text == "Pay now"


def test_an_unknown_kind_of_multipart_is_mixed():
    assert parse(mixed(b"Content-Transfer-Encoding: base64\n\nSGVsbG8h", subtype=b"*")).text == "Hello!"


def test_parameters_in_sections():
    assert read_parameters('a/b; n*1="c\\"d"; n*0*=utf-8\'en\'a%20b; m=x y')["n"] == 'a bc"d'


@pytest.mark.parametrize(
    ("parameters", "codec", "text"),
    [
        ("charset*=us-ascii''koi8-r", "koi8_r", "Привет"),
        ("charset*0=koi; charset*1=8-r", "koi8_r", "Привет"),
        ("xcharset=utf-16; charset=koi8-r", "koi8_r", "Привет"),
        ("charset=win-1251", "cp1251", "Привет"),
        ("charset=cp-850", "cp850", "Grüße"),
        ("charset=cp936", "gbk", "会议通知"),
        ("charset=ms950", "cp950", "會議通知"),
        ("charset=cp99999", "cp1252", "Grüße"),
    ],
)
def test_charset_labels(parameters, codec, text):
    assert parse(f"Content-Type: text/plain; {parameters}\n\n{text}".encode(codec)).text == text
