"""The ways in which the model looks at a message, and the experts that they are grouped into.

Each expert is fitted alone and their scores are added, so a telling sender cannot leave the words unlearnt.
Changing anything here, or in the hashing, needs a new FEATURE_VERSION and a new starter.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from spamfilterd.message.record import Message

FEATURE_VERSION = 3

OPENING = 1500  # bytes of the text whose 4-grams are read
FORM_READ = 300  # bytes of the text whose pattern of capitals, digits and signs is read
REMEMBERED = 1000  # characters of the text by which a corrected message is known again


def _table(translate: Callable[[str], str]) -> bytes:
    return bytes(ord(translate(chr(byte))) if byte < 128 else byte for byte in range(256))


_WORDS = _table(lambda c: "0" if c.isdigit() else c.lower() if c.isalpha() or c in "$'" else " ")
_ANY_DIGIT = _table(lambda c: "0" if c.isdigit() else c)
_FORM = _table(lambda c: "9" if c.isdigit() else "a" if c.islower() else "A" if c.isupper() else c)


def encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def as_words(text: str) -> bytes:
    """Lower case, digits as 0 so that dates do not count, and a space for each byte between words."""
    return encode(text).translate(_WORDS)


def _message_id(message: Message) -> bytes:
    """The unique part counts by its form alone, which tells the program that wrote it."""
    unique, at, host = encode(message.message_id).partition(b"@")
    return unique.translate(_FORM) + at + host


def _length(message: Message) -> bytes:
    """In octaves, in half octaves, and that there is text at all, which serves as an intercept."""
    length = len(message.text)
    return b"o%d h%d text" % (length.bit_length(), (length * length).bit_length()) if length else b""


class View(NamedTuple):
    name: str
    expert: int
    weight: float  # beside the expert's other views
    grams: bool  # byte 4-grams, or else words
    read: Callable[[Message], bytes]


# MEMORY is never fitted. It holds what it takes to make a certain label stick, on runs of three words: a near copy
# shares most of them, and other mail next to none.
CONTENT, SENDER, TRANSPORT, MEMORY = EXPERTS = range(4)
FITTED_EXPERTS = (CONTENT, SENDER, TRANSPORT)
BODY_EXPERTS = (CONTENT, MEMORY)  # all that is left when headers are not used

VIEWS = (
    View("words", CONTENT, 1.4, False, lambda m: as_words(f"{m.subject} {m.text}")),
    View("opening", CONTENT, 1.0, True, lambda m: encode(m.text[:OPENING])[:OPENING]),
    View("subject", CONTENT, 0.7, True, lambda m: encode(m.subject)),
    View("form", CONTENT, 0.7, True, lambda m: encode(m.text[:FORM_READ])[:FORM_READ].translate(_FORM)),
    View("length", CONTENT, 0.9, False, _length),
    View("links", CONTENT, 0.4, False, lambda m: as_words(m.links)),
    View(
        "sender",
        SENDER,
        1.0,
        True,
        lambda m: encode(f"{m.sender} {m.reply_to} {m.return_path} {m.agent} {m.list_id}").strip(),
    ),
    View("recipients", SENDER, 0.6, True, lambda m: encode(m.recipients)),
    View("heading", SENDER, 0.6, True, lambda m: encode(m.subject) if m.sender else b""),
    View("route", TRANSPORT, 1.5, True, lambda m: encode(m.route).translate(_ANY_DIGIT)),
    View("shape", TRANSPORT, 1.0, False, lambda m: encode(f"{m.header_names} {m.structure} {m.mailer}")),
    View("message-id", TRANSPORT, 0.7, True, _message_id),
    View("corrections", MEMORY, 1.0, False, lambda m: as_words(f"{m.subject} {m.text[:REMEMBERED]}")),
)

# Each expert's features are a vector of length 2, when none of its views is empty.
VIEW_WEIGHTS = tuple(
    2 * view.weight / math.hypot(*(other.weight for other in VIEWS if other.expert == view.expert)) for view in VIEWS
)
