"""The ways in which the model looks at a message, and the experts that they are grouped into.

Each expert is fitted alone and their scores are added, so a telling sender cannot leave the words unlearnt.
Changing anything here, or in the hashing, needs a new FEATURE_VERSION and a new starter.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spamfilterd.message.record import Message

FEATURE_VERSION = 8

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
    """In octaves, in half octaves, and that there is text at all. Only for a bare text, which has little else."""
    length = 0 if message.structure else len(message.text)
    return b"o%d h%d text" % (length.bit_length(), (length * length).bit_length()) if length else b""


def _shape(message: Message) -> bytes:
    """A signature is not verified here, so having one must gain nothing."""
    return encode(f"{message.header_names.replace('dkim-signature', '')} {message.structure} {message.mailer}")


class View(NamedTuple):
    name: str
    expert: int
    grams: bool  # byte 4-grams, or else words
    read: Callable[[Message], bytes] | None  # None for the facts, which are no text


# MEMORY is never fitted. It holds what it takes to make a certain label stick, on runs of three words: a near copy
# shares most of them, and other mail next to none.
WORDS, SPELLING, SENDER, TRANSPORT, FACTS, MEMORY = range(6)
FITTED = MEMORY  # the number of experts that are fitted
BODY_EXPERTS = (WORDS, SPELLING, MEMORY)  # all that is left when headers are not used
RANGES = (0, 1, 2, 2, 0, 3)  # of buckets, for each expert; those with few features share one

VIEWS = (  # in the order of their experts
    View("words", WORDS, False, lambda m: as_words(f"{m.subject} {m.text}")),
    View("length", WORDS, False, _length),
    View("opening", SPELLING, True, lambda m: encode(m.text[:OPENING])[:OPENING]),
    View("form", SPELLING, True, lambda m: encode(m.text[:FORM_READ])[:FORM_READ].translate(_FORM)),
    View("links", SPELLING, False, lambda m: as_words(m.links)),
    View(
        "sender",
        SENDER,
        True,
        lambda m: encode(f"{m.sender} {m.reply_to} {m.return_path} {m.agent} {m.list_id}").strip(),
    ),
    View("recipients", SENDER, True, lambda m: encode(m.recipients)),
    View("heading", SENDER, True, lambda m: encode(m.subject) if m.sender else b""),
    View("route", TRANSPORT, True, lambda m: encode(m.route).translate(_ANY_DIGIT)),
    View("shape", TRANSPORT, False, _shape),
    View("message-id", TRANSPORT, True, _message_id),
    View("facts", FACTS, False, None),
    View("corrections", MEMORY, False, lambda m: as_words(f"{m.subject} {m.text[:REMEMBERED]}")),
)
WORD_VIEW, FACT_VIEW, MEMORY_VIEW = 0, len(VIEWS) - 2, len(VIEWS) - 1
VIEW_EXPERTS = np.array([view.expert for view in VIEWS])
# Each expert's features are a vector of length 1, when none of its views is empty.
VIEW_WEIGHTS = tuple(np.bincount(VIEW_EXPERTS)[VIEW_EXPERTS] ** -0.5)
