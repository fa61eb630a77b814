"""What a reader sees of a message comes out of it, however it is built or broken."""

import base64
import email
import email.policy
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilterd.message.limits import HEADER_COUNT_LIMIT, NESTING_LIMIT, PART_LIMIT, READ_LIMIT, TEXT_LIMIT
from spamfilterd.message.parse import from_text, own_words, parse
from spamfilterd.message.record import Message
from tests.support.dress import DRESSES

HEAD = b"From: Ann <ann@example.org>\nSubject: Lunch\n"
PHOTO = b"Content-Type: image/jpeg; name=a.JPG\nContent-Transfer-Encoding: base64\n\n"


def multipart(subtype, *parts, boundary=b"b"):
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return b'Content-Type: multipart/%s; boundary="%s"\n\n%s--%s--\n' % (subtype, boundary, body, boundary)


def plain(text):
    return b"Content-Type: text/plain\n\n" + text


def page(source):
    return b"Content-Type: text/html\n\n" + source


def test_fields():
    message = parse(
        b"Return-Path: <bounce@example.org>\nReceived: by mx\nX-Spam-Status: No\nStatus: RO\n"
        b"DKIM-Signature: v=1; bh=xd=;\n d=Example.org; s=a\nDKIM-Signature: d=list.example.org\n"
        b'From: "Lee, Ann" <ann@example.org>\nTo: bob@example.org\nCc: cy@example.org\nReply-To: r@example.org\n'
        b"Sender: s@example.org\nList-Id: <l.example.org>\nMessage-ID: <1@example.org>\nUser-Agent: Mutt\n"
        b"Subject: =?utf-8?q?Caf=C3?=\n =?utf-8?q?=A9_at?= noon\nSubject: second\n"
        b"\n  See \t https://example.org/menu.\n\n\n> or www.example.org \n"
    )
    assert message.subject == "Café at noon"
    assert message.text == "See https://example.org/menu.\n> or www.example.org"
    assert message.links == "https://example.org/menu\nwww.example.org"
    assert (message.sender, message.reply_to) == ("Lee, Ann <ann@example.org>", "r@example.org")
    assert (message.return_path, message.agent) == ("<bounce@example.org>", "s@example.org")
    assert (message.list_id, message.message_id, message.mailer) == ("<l.example.org>", "<1@example.org>", "Mutt")
    assert message.recipients == "bob@example.org cy@example.org"
    assert message.header_names == (
        "dkim-signature dkim-signature from to cc reply-to sender list-id message-id user-agent subject subject"
    )


@pytest.mark.parametrize(
    "tag", ["[SPAM]", "***SPAM***", "*****SPAM*****", "{Spam?}", "[Spam 5.3]", "[Possible SPAM]", "SPAM:", "[Junk]"]
)
def test_subject_tags_are_removed(tag):
    assert parse(f"Subject: {tag} Lunch\n\n".encode()).subject == "Lunch"


@pytest.mark.parametrize("subject", ["[Spambayes] release", "Re: spam: a history", "Junk for sale"])
def test_a_subject_about_spam_is_kept(subject):
    assert parse(f"Subject: {subject}\n\n".encode()).subject == subject


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gbk", "朱镕基的来信"),
        ("ks_c_5601-1987", "cp949", "똠방각하 안녕"),
        ("iso-2022-jp", "iso2022_jp", "こんにちは"),
        ("iso-2022-kr", "iso2022_kr", "안녕하세요"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859_8", "שלום"),
        ("koi8-r", "koi8_r", "Привет"),
        ("utf-7", "utf_7", "Grüße"),
        ("utf-16", "utf_16", "Grüße"),
        ("cp850", "cp850", "Grüße"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("iso-8859-1", "utf_8", "Grüße"),
        ("us-ascii", "cp1252", "café"),
        ("unknown-8bit", "utf_8", "Grüße"),
        ("zlib", "cp1252", "Grüße"),
        ("punycode", "cp1252", "Grüße"),
    ],
)
def test_charsets(label, codec, text):
    encoded = base64.b64encode(text.encode(codec)).decode()
    header = f"Subject: =?{label}?B?{encoded}?=\nContent-Type: text/plain; charset={label}\n"
    message = parse(f"{header}Content-Transfer-Encoding: base64\n\n{encoded}".encode())
    assert (message.subject, message.text) == (text, text)


def test_an_escape_sequence_that_the_codec_raises_on():
    assert parse(b"Content-Type: text/plain; charset=iso-2022-jp-2\n\nHello \x1b.J\x1bNA").text.startswith("Hello")


def test_raw_headers_are_utf8_or_in_the_charset_of_the_body():
    assert parse("Subject: voilà Привет\n\n".encode()).subject == "voilà Привет"
    assert parse("Subject: Привет\nContent-Type: text/plain; charset=koi8-r\n\n".encode("koi8-r")).subject == "Привет"


BASE64 = b"Content-Transfer-Encoding: base64\n\n"
READINGS = {
    "no header": (b"Hello there\nNote: this\n\nand that", "Hello there\nNote: this\nand that"),
    "no blank line": (HEAD + b"Hello there", "Hello there"),
    "junk among the fields": (b"junk\nTo: b@example.org\nmore junk\n" + HEAD + b"\nHello", "Hello"),
    "byte order mark": (b"\xef\xbb\xbf" + page(b"<b>Hello</b>"), "Hello"),
    "CR line ends": (b"Subject: a\r\rHello\rthere", "Hello\nthere"),
    "broken media type": (b"Content-Type: text\n\nHello", "Hello"),
    "cut base64": (BASE64 + b"SGVsbG8gd", "Hello"),
    "base64 padded on each line": (BASE64 + b"SGVsbA==\nbyE=\n", "Hello!"),
    "base64 with a footer": (BASE64 + b"SGVsbG8h\n\n______\nA list\n", "Hello!"),
    "cut UTF-8": (b"\ncaf\xc3\xa9 \xc3", "café"),
    "space after a soft break": (b"Content-Transfer-Encoding: Quoted-Printable \n\nHel= \nlo=21", "Hello!"),
    "charset in the page": (page('<meta charset="koi8-r">Привет'.encode("koi8-r")), "Привет"),
    "boundary never appears": (b"Content-Type: multipart/mixed; boundary=b\n\nHello", "Hello"),
    "boundary not declared": (b"Content-Type: multipart/mixed\n\n--x\n" + plain(b"Hello\n--x--"), "Hello"),
    "no closing boundary": (multipart(b"mixed", plain(b"Hello"))[:-6], "Hello"),
    "boundary within a boundary": (multipart(b"mixed", multipart(b"mixed", b"\nA", boundary=b"bb"), b"\nB"), "A\nB"),
    "epilogue": (multipart(b"alternative", page(b"Buy")) + b"--b\n" + page(b"Harmless"), "Buy"),
    "closed before any text": (multipart(b"mixed", b"X: y") + b"Hello", "Hello"),
    "broken neighbour": (multipart(b"mixed", BASE64 + b"!", plain(b"Hello")), "Hello"),
    "HTML over plain": (multipart(b"alternative", plain(b"Harmless"), page(b"Buy")), "Buy"),
    "HTML over a later plain": (multipart(b"alternative", page(b"Buy"), plain(b"Harmless")), "Buy"),
    "related HTML": (
        multipart(b"alternative", multipart(b"related", page(b"Buy"), boundary=b"r"), plain(b"Harmless")),
        "Buy",
    ),
    "empty HTML": (multipart(b"alternative", plain(b"Hello"), page(b"<p>&nbsp;</p>")), "Hello"),
    "image-only HTML": (multipart(b"alternative", plain(b"Harmless"), page(b'<img alt="Buy">')), "Buy"),
    "forwarded": (
        multipart(b"mixed", plain(b"Look"), b"Content-Type: message/rfc822\n\n" + HEAD + page(b"<p>Hello")),
        "Look\nFrom: Ann <ann@example.org>\nSubject: Lunch\nHello",
    ),
    "digest": (multipart(b"digest", b"\nTo: b@example.org\n\nHello"), "Hello"),
    "attached text beside a body": (multipart(b"mixed", b"\nHi", b"Content-Disposition: attachment\n\nlog"), "Hi"),
    "attached text alone": (multipart(b"mixed", b"Content-Disposition: attachment\n" + page(b"Log in")), "Log in"),
    "calendar": (b"Content-Type: text/calendar\n\nUID:1\nSUMMARY;LANGUAGE=en:Team\\, lun\n ch\n", "Team, lunch"),
    "signed": (multipart(b"signed", plain(b"Hello"), b"Content-Type: application/pgp-signature\n\niQEz"), "Hello"),
    "encrypted": (multipart(b"encrypted", b"Content-Type: application/octet-stream\n\nhQEM"), ""),
    "attachment only": (PHOTO + b"AAAA", ""),
    "empty": (b"", ""),
}


@pytest.mark.parametrize(("raw", "text"), READINGS.values(), ids=READINGS)
def test_text(raw, text):
    assert parse(raw).text == text


def test_a_long_plain_part_does_not_crowd_out_html():
    assert parse(multipart(b"mixed", plain(b"harmless " * TEXT_LIMIT), page(b"Buy"))).text.startswith("Buy")


def test_structure_names_types_extensions_and_marks():
    named = (
        b"Content-Type: application/zip\nContent-Disposition: attachment; filename*0*=utf-8''a%2E; filename*1=exe\n\n"
    )
    message = parse(multipart(b"mixed", page(b"<img>"), PHOTO, named))
    assert message.structure == "multipart/mixed text/html image/jpeg .jpg application/zip .exe image-only"


def test_a_partial_fetch_reads_as_the_whole():
    raw = HEAD + multipart(b"mixed", plain(b"Hello"), PHOTO + b"AAAA\n" * READ_LIMIT, plain(b"far away"))
    assert parse(raw) == parse(raw[:READ_LIMIT])
    assert parse(raw).text == "Hello"


def test_text_is_found_behind_photos():
    photo = PHOTO + b"AAAA\n" * READ_LIMIT
    assert parse(HEAD + multipart(b"mixed", photo, photo, plain(b"Our holiday"))).text == "Our holiday"


def test_a_large_newsletter_behind_long_headers():
    trace = (b"ARC-Seal: b=" + b"\n\t".join([b"A" * 70] * 30) + b"\n") * 30
    styles = b"<style>" + b".column { width: 100% }\n" * 1700 + b"</style>"
    rows = b'<tr><td style="font-size:0"><div style="font-size:14px">Story</div></td></tr>' * 1400
    message = parse(trace + HEAD + page(styles + b"<h1>News</h1><table>" + rows))
    assert message.subject == "Lunch"
    assert message.text.startswith("News\nStory\nStory")


def test_what_comes_before_a_limit_is_read():
    nested = plain(b"deep")
    for depth in range(NESTING_LIMIT):
        nested = multipart(b"mixed", nested, boundary=b"%d." % depth)
    assert parse(nested).text == "deep"
    assert parse(multipart(b"mixed", b"\nnear", nested)).text == "near"
    assert parse(multipart(b"mixed", *[b"\nx"] * 2 * PART_LIMIT)).text.count("x") == PART_LIMIT - 1
    crowded = parse(HEAD + b"A: b\n" * 2 * HEADER_COUNT_LIMIT + b"\nHello")
    assert (crowded.subject, crowded.text) == ("Lunch", "Hello")


def test_typed_text_is_cleaned_like_mail():
    assert from_text(" f r e e\0 at HTTP://example.org\ud800\r\n") == Message(
        text="free at HTTP://example.org", links="HTTP://example.org"
    )


@pytest.mark.parametrize(
    "body",
    [
        plain(b"Yes\n\nOn Monday, Bob wrote:\n> Buy http://example.org\n\nplease\n-- \nAnn"),
        plain(b"Yes\nplease\n-----Original Message-----\nBuy"),
        plain(b"Yes\nplease\n\nFrom: Bob\nSent: Monday\n\nBuy"),
        page(b"Yes<br>please<div>Bob wrote:</div><blockquote><p>Buy</p><p>now</p></blockquote>"),
        multipart(b"mixed", plain(b"Yes\nplease"), b"Content-Type: message/rfc822\n\n" + HEAD + b"\nBuy"),
    ],
)
def test_own_words_leave_out_what_others_wrote(body):
    assert own_words(parse(HEAD + body)) == Message(subject="Lunch", text="Yes\nplease")


def test_the_subject_of_a_forward_is_not_the_users_own():
    assert own_words(parse(b"Subject: Fwd: Buy\n\nReal?")) == Message(text="Real?")


WORDS = st.sampled_from(
    ["lunch", "Grüße", "привет", "你好", "x=3D", "--", "50%", "http://example.org/a?b=c", "long" * 25]
)
LINES = st.lists(WORDS, min_size=1, max_size=12).map(" ".join)


@st.composite
def generated_mail(draw):
    message = EmailMessage()
    message["From"] = "Zoë Lee <zoe@example.org>"
    message["Subject"] = draw(LINES)
    lines = draw(st.lists(LINES, min_size=1, max_size=60))
    encodings = st.sampled_from(["8bit", "base64", "quoted-printable"])
    message.set_content("\n".join(lines), charset=draw(st.sampled_from(["utf-8", "gb18030"])), cte=draw(encodings))
    if draw(st.booleans()):
        message.add_alternative("<br>\n".join(lines), subtype="html", cte=draw(encodings))
        message.set_boundary("inner")
    if draw(st.booleans()):
        message.add_attachment(draw(st.binary()), "application", "pdf", filename="Grüße.pdf")
        message.set_boundary("outer")
    return message.as_bytes(policy=email.policy.default.clone(max_line_length=998))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(generated_mail())
def test_parity_with_the_standard_library(raw):
    reference = email.message_from_bytes(raw, policy=email.policy.default)
    message = parse(raw)
    assert message.text == reference.get_body("plain").get_content()[:TEXT_LIMIT].strip()
    assert message.sender == reference["from"]
    assert reference["subject"].startswith(message.subject) and message.subject


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(generated_mail())
def test_every_dress_reads_the_same(raw):
    for dress in DRESSES:
        assert parse(dress(raw)) == parse(raw), dress.__name__
