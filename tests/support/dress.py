"""The same message as other programs would have sent or stored it: functions from bytes to bytes.

They are built on the standard library alone, so that they share no mistake with the reader.
"""

import base64
import email
import quopri
import re
from collections.abc import Callable
from email.errors import MissingHeaderBodySeparatorDefect
from email.generator import BytesGenerator
from email.message import Message
from io import BytesIO

Dress = Callable[[bytes], bytes]

FROM_LINE = b"From sender@example.org Thu Jan  1 00:00:00 2026\n"
VERDICTS = (
    b"X-Spam-Flag: YES\n"
    b"X-Spam-Status: Yes, score=9.3 required=5.0\n\ttests=A,B\n"
    b"X-Spam-Level: *********\n"
    b"X-Bogosity: Spam, tests=bogofilter, spamicity=1.000000\n"
    b"X-Rspamd-Action: add header\n"
    b"X-CRM114-Status: SPAM ( -12.3 )\n"
    b"X-DSPAM-Result: Spam\n"
    b"X-MS-Exchange-Organization-SCL: 9\n"
    b"X-Forefront-Antispam-Report: SFV:SPM\n"
)
DELIVERY = b"Delivered-To: me@example.org\nStatus: RO\nX-UID: 7\n"


def lf(raw: bytes) -> bytes:
    return raw.replace(b"\r\n", b"\n")


def crlf(raw: bytes) -> bytes:
    return lf(raw).replace(b"\n", b"\r\n")


def without_from_line(raw: bytes) -> bytes:
    return raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw


def with_from_line(raw: bytes) -> bytes:
    return FROM_LINE + without_from_line(raw)


def with_verdicts(raw: bytes) -> bytes:
    return VERDICTS + without_from_line(raw)


def delivered(raw: bytes) -> bytes:
    return DELIVERY + without_from_line(raw) + b"\n"


def _in_header(raw: bytes, pattern: bytes, change: Callable[[re.Match[bytes]], bytes]) -> bytes:
    head, blank, body = lf(without_from_line(raw)).partition(b"\n\n")
    return re.sub(pattern, change, head, flags=re.MULTILINE | re.IGNORECASE) + blank + body


def upper_case_names(raw: bytes) -> bytes:
    return _in_header(raw, rb"^[\w-]+:", lambda name: name[0].upper())


def folded(raw: bytes) -> bytes:
    return _in_header(raw, rb"^(?:subject|from|to):.*", lambda field: re.sub(rb" (?=\S)", b"\n ", field[0]))


def tagged_subject(raw: bytes) -> bytes:
    return _in_header(raw, rb"^subject:", lambda name: name[0] + b" [SPAM] ***SPAM*** ")


def encoded_subject(raw: bytes) -> bytes:
    def encode(field: re.Match[bytes]) -> bytes:
        if b"=?" in field[0] or not field[0].isascii() or b"\x1b" in field[0]:
            return field[0]
        value = field[1].replace(b"\n", b"")
        words = (b"=?UTF-8?B?%s?=" % base64.b64encode(value[at : at + 30]) for at in range(0, len(value), 30))
        return b"Subject: " + b"\n ".join(words)

    return _in_header(raw, rb"^subject:(.*(?:\n[ \t].*)*)", encode)


def _recoded(raw: bytes, encoding: str, encode: Dress, charset: str = "") -> bytes:
    """Leaves alone the mail that would become another message."""
    message = email.message_from_bytes(lf(raw))
    if any(isinstance(defect, MissingHeaderBodySeparatorDefect) for part in message.walk() for defect in part.defects):
        return raw  # the standard library would move header lines into the body
    if charset and "\ufffd" in lf(raw).partition(b"\n\n")[0].decode(errors="replace"):
        return raw  # its 8-bit header is in the old charset
    for part in message.walk():
        if part.get_content_maintype() != "text":
            continue
        declared = str(part.get("Content-Transfer-Encoding", "8bit")).strip()
        del part["Content-Transfer-Encoding"]
        part["Content-Transfer-Encoding"] = declared  # the standard library misses one with a space after it
        data = part.get_payload(decode=True)
        if charset:
            try:
                data = text_of(part, data).encode(charset)
            except UnicodeError, LookupError:  # mislabelled, so there is no telling what its text is
                continue
            part.set_param("charset", charset)
        part.replace_header("Content-Transfer-Encoding", encoding)
        part.set_payload(encode(data).decode("ascii", "surrogateescape"))
    output = BytesIO()
    BytesGenerator(output, mangle_from_=False, maxheaderlen=0).flatten(message)
    return output.getvalue()


def text_of(part: Message, data: bytes, errors: str = "strict") -> str:
    """Much mail that calls itself ASCII or Latin-1 is UTF-8 or Windows-1252."""
    in_page = part.get_content_subtype() == "html" and re.search(rb"(?i)<meta[^>]*charset=([\w-]+)", data)
    charset = part.get_content_charset(in_page[1].decode().lower() if in_page else "us-ascii")
    if charset not in ("us-ascii", "iso-8859-1", "windows-1252"):
        return data.decode(charset, errors)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors)


def in_base64(raw: bytes) -> bytes:
    return _recoded(raw, "base64", base64.encodebytes)


def in_quoted_printable(raw: bytes) -> bytes:
    return _recoded(raw, "quoted-printable", quopri.encodestring)


def in_8bit_utf8(raw: bytes) -> bytes:
    return _recoded(raw, "8bit", bytes, "utf-8")


def in_utf16(raw: bytes) -> bytes:
    return _recoded(raw, "base64", base64.encodebytes, "utf-16")


def in_gb18030(raw: bytes) -> bytes:
    return _recoded(raw, "base64", base64.encodebytes, "gb18030")


# What storing and delivering do to a message. These must not change its identity either.
STORAGE_DRESSES: tuple[Dress, ...] = (lf, crlf, with_from_line, without_from_line, with_verdicts, delivered)
DRESSES: tuple[Dress, ...] = (
    *STORAGE_DRESSES,
    upper_case_names,
    folded,
    tagged_subject,
    encoded_subject,
    in_base64,
    in_quoted_printable,
    in_8bit_utf8,
    in_utf16,
    in_gb18030,
)
