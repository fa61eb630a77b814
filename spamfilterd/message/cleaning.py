"""Reduces text to what the eye takes in: no invisible characters, disguised letters or runs of space. Never fails."""

import re
import unicodedata

from spamfilterd.message.letters import plain_letters, without_stray_marks
from spamfilterd.message.lookalikes import fold_lookalikes
lazy from spamfilterd.message.direction import undo_overrides

# Controls, surrogates, Unicode's default ignorables, and the marks that strike through or underline a letter.
_INVISIBLES = (
    "\x80-\x84\x86-\x9f\xad\u0332-\u0338\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_INVISIBLE = re.compile(f"[{_INVISIBLES}]++")
_VISIBLE = re.compile(f"[^\\s\0-\x1f\x7f\u2800{_INVISIBLES}]")
# Honest mail has soft hyphens in words, and a zero-width character here and there to stop a link being made.
_SPLIT_WORD = re.compile(f"[A-Za-z](?:(?!\xad)[{_INVISIBLES}]{{1,20}}+[A-Za-z]{{1,3}}){{2}}")
# What most Western mail has besides ASCII: letters and signs that need no cleaning.
_ORDINARY = re.compile("[\xa1-\xa7\xa9\xab\xae\xb0\xb7\xbb\xbf-\u0131\u2013\u2014\u2018-\u2022\u20ac]*+")
_STYLED_LETTERS = re.compile("[\u24b6-\u24e9\U0001d400-\U0001d7cb\U0001f130-\U0001f149]")
_SIGN = re.compile(r"[^\w\s]")
_ODD_SPACE = re.compile("[\x85\u1680\u2028\u2029\u2800]")
_ASCII = bytes(range(128))
_CONTROLS = bytes([*range(9), *range(14, 32), 127])
_PLAIN_SPACE = bytes.maketrans(b"\t\v\f\r", b"    ")
_SPACES = re.compile(rb"  ++")

# Letters as "a" (a "?" stands for any that is not ASCII), digits as "0", all else as a space.
_SHAPES = bytes(97 if chr(b).isalpha() or b == 63 else 48 if chr(b).isdigit() else 32 for b in range(256))
_SPACED_WORD = re.compile(r"(?<![^\W_])[^\W\d_]([ .*_-])[^\W\d_]\1[^\W\d_]\1[^\W\d_](?![^\W_])")


def has_text(text: str) -> bool:
    """Whether anything is left of the text once it is cleaned."""
    return bool(_VISIBLE.search(text))


def clean(text: str, limit: int) -> str:
    """The first `limit` characters, with single spaces and single line breaks."""
    return undisguise(text, limit)[0]


def undisguise(text: str, limit: int) -> tuple[str, bool]:
    """As `clean`, and whether a disguise was undone."""
    cleaned, was_disguised = _clean_enough(text, limit, from_end=False)
    return cleaned[:limit].rstrip(), was_disguised


def clean_ending(text: str, limit: int) -> str:
    """As `clean`, but the last `limit` characters."""
    return _clean_enough(text, limit, from_end=True)[0][-limit:].lstrip()


def _clean_enough(text: str, limit: int, from_end: bool) -> tuple[str, bool]:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    was_reversed = False
    if "\u202e" in text:  # a right-to-left override
        text, written = undo_overrides(text), text
        was_reversed = _INVISIBLE.sub("", text) != _INVISIBLE.sub("", written)
    # Cleaning shrinks text, usually by little. Padding must not push the words out, so take more until there is enough.
    taken = limit + limit // 4
    while True:
        cleaned, was_disguised = _clean(text[-taken:] if from_end else text[:taken])
        if len(cleaned) >= limit + limit // 50 or taken >= len(text):
            return cleaned, was_disguised or was_reversed
        taken *= 2 if len(cleaned) > limit // 2 else 8


def _clean(text: str) -> tuple[str, bool]:
    was_disguised = is_unusual = False
    if not (is_ascii := text.isascii()):
        text = text.replace("\xa0", " ")
        # Most such text is nearly all ASCII, and the rest is much quicker to search.
        rest = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
        if is_unusual := not _ORDINARY.fullmatch(rest):
            text, was_disguised = _normalise(text, rest)
    data = text.encode().translate(_PLAIN_SPACE, _CONTROLS)
    shapes = (data if is_ascii else text.encode("ascii", "replace")).translate(_SHAPES, _CONTROLS)
    if b" a a a a " in b" " + shapes + b" ":
        joined = _join_spaced(data.decode()).encode()
        data, was_disguised = joined, was_disguised or joined != data
    text = _SPACES.sub(b" ", b"\n".join(filter(None, map(bytes.strip, data.split(b"\n"))))).decode()
    if is_unusual:
        folded = fold_lookalikes(text)
        return folded, was_disguised or folded != text
    return text, was_disguised


def _normalise(text: str, rest: str) -> tuple[str, bool]:
    """Takes the text and its characters that are not ASCII. Also tells whether a disguise was undone."""
    was_disguised = bool(_STYLED_LETTERS.search(rest))
    if _INVISIBLE.search(rest):
        was_disguised = was_disguised or bool(_SPLIT_WORD.search(text))
        text, rest = _INVISIBLE.sub("", text), _INVISIBLE.sub("", rest)
    if _ODD_SPACE.search(rest):
        text = _ODD_SPACE.sub(" ", text)
    decorated = text
    if plain_letters(rest) != rest:
        text = plain_letters(text)
    if marks := [sign for sign in set(_SIGN.findall(rest)) if unicodedata.category(sign) in ("Mn", "Me")]:
        text = without_stray_marks(text, "".join(sorted(marks)))
    was_disguised = was_disguised or text != decorated
    if marks or not unicodedata.is_normalized("NFKC", rest):
        # In pieces, since the time to put a run of combining marks in order grows with its square.
        text = "".join([unicodedata.normalize("NFKC", text[at : at + 1000]) for at in range(0, len(text), 1000)])
    return text, was_disguised


def _join_spaced(text: str) -> str:
    """Once four letters stand apart, as in "f r e e" or "f.r.e.e", shorter runs with that separator are joined too."""
    for separator in sorted(set(_SPACED_WORD.findall(text)), reverse=True):
        gap = re.escape(separator)
        text = re.sub(
            rf"{gap}(?<=[^\W_]{gap})(?<![^\W_]{{2}}{gap})(?<![^\W_]{{2}}'.{gap})(?=[^\W_](?![^\W_]))", "", text
        )
    return text
