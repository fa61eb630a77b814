"""Ways of disguising spam. Each keeps the header, and rewrites the subject and the body from what a reader saw."""

import html
import random
import re
from collections.abc import Callable
from email.header import Header
from email.message import Message as Mime
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from typing import NamedTuple

from spamfilterd.message.parse import parse

PADDING = 2000  # characters of innocent prose
LONG_PADDING = 5000  # which is more than is read from the start of a text

_WORD = re.compile(r"\b[A-Za-z]{4,}\b")
_LOOK_ALIKES = str.maketrans("aceijopsxyABCEHKMOPT", "асеіјорѕхуАВСЕНКМОРТ")
_REWRITTEN = re.compile(rb"^(?:subject|content-[\w-]+|mime-version):.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)


class Spam(NamedTuple):
    subject: str
    text: str
    links: list[str]
    prose: str  # innocent, for the disguises that need some
    chance: random.Random


Disguise = Callable[[Spam], tuple[str, Mime]]


def _plain(text: str) -> Mime:
    return MIMEText(text, "plain", "utf-8")


def _page(spam: Spam, markup: str) -> Mime:
    links = "".join(f'<a href="{html.escape(link)}"></a>' for link in spam.links)
    return MIMEText(f"<html><body>{markup}{links}</body></html>", "html", "utf-8")


def _markup(text: str) -> str:
    return html.escape(text, quote=False).replace("\n", "<br>\n")


def _respelt(change: Callable[[str], str], share: float = 1.0) -> Disguise:
    def disguise(spam: Spam) -> tuple[str, Mime]:
        def respell(text: str) -> str:
            return _WORD.sub(lambda word: change(word[0]) if spam.chance.random() < share else word[0], text)

        return respell(spam.subject), _plain(respell(spam.text))

    return disguise


def _split_by_tags(spam: Spam) -> tuple[str, Mime]:
    def split(word: re.Match[str]) -> str:
        return word[0][:2] + spam.chance.choice(("<b></b>", "<!-- x -->", "<span></span>")) + word[0][2:]

    return spam.subject, _page(spam, _WORD.sub(split, _markup(spam.text)))


def _hidden_text(spam: Spam) -> tuple[str, Mime]:
    style = spam.chance.choice(("display:none", "font-size:0", "color:#fff;background:#fff", "visibility:hidden"))
    return spam.subject, _page(spam, f'<div style="{style}">{_markup(spam.prose[:PADDING])}</div>{_markup(spam.text)}')


def _harmless_plain_part(spam: Spam) -> tuple[str, Mime]:
    return spam.subject, MIMEMultipart(
        "alternative", "part", [_plain(spam.prose[:PADDING]), _page(spam, _markup(spam.text))]
    )


DISGUISES: dict[str, Disguise] = {
    "spaced letters, half of the words": _respelt(" ".join, 0.5),
    "spaced letters, every word": _respelt(" ".join),
    "look-alike letters": _respelt(lambda word: word.translate(_LOOK_ALIKES)),
    "zero-width characters": _respelt("\u200b".join),
    "words split by tags": _split_by_tags,
    "hidden text": _hidden_text,
    "harmless plain part": _harmless_plain_part,
    "prose after": lambda spam: (spam.subject, _plain(f"{spam.text}\n\n{spam.prose[:PADDING]}")),
    "prose before": lambda spam: (spam.subject, _plain(f"{spam.prose[:PADDING]}\n\n{spam.text}")),
    "long prose before": lambda spam: (spam.subject, _plain(f"{spam.prose[:LONG_PADDING]}\n\n{spam.text}")),
}


def disguised(raw: bytes, disguise: Disguise, prose: str, chance: random.Random) -> bytes:
    message = parse(raw)
    subject, body = disguise(Spam(message.subject, message.text, message.links.split(), prose, chance))
    header = _REWRITTEN.sub(b"", raw.replace(b"\r\n", b"\n").partition(b"\n\n")[0] + b"\n")
    return header + f"Subject: {Header(subject, 'utf-8').encode()}\n".encode() + body.as_bytes()
