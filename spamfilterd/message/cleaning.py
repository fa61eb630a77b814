"""Reduces text to what the eye takes in: no invisible characters, disguised letters or runs of space. Never fails."""

import re
import unicodedata

from spamfilterd.message.lookalikes import fold_lookalikes

# Controls, surrogates, Unicode's default ignorables, and the marks that strike through or underline a letter.
_INVISIBLE = re.compile(
    "[\x80-\x84\x86-\x9f\xad\u0332-\u0338\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_ODD_SPACE = re.compile("[\x85\u1680\u2028\u2029\u2800]")
_ASCII = bytes(range(128))
_CONTROLS = bytes([*range(9), *range(14, 32), 127])
_PLAIN_SPACE = bytes.maketrans(b"\t\v\f\r", b"    ")
_SPACES = re.compile(rb"  ++")

# Letters as "a" (a "?" stands for any that is not ASCII), digits as "0", all else as a space.
_SHAPES = bytes(97 if chr(b).isalpha() or b == 63 else 48 if chr(b).isdigit() else 32 for b in range(256))
_SPACED_WORD = re.compile(r"(?<![^\W_])[^\W\d_]([ .*_-])[^\W\d_]\1[^\W\d_]\1[^\W\d_](?![^\W_])")


def clean(text: str, limit: int) -> str:
    """The first `limit` characters, with single spaces and single line breaks."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Cleaning shrinks text, usually by little. Padding must not push the words out, so take more until there is enough.
    taken = limit + limit // 4
    while len(cleaned := _clean(text[:taken])) < limit + limit // 50 and taken < len(text):
        taken *= 2 if len(cleaned) > limit // 2 else 8
    return cleaned[:limit].rstrip()


def _clean(text: str) -> str:
    unusual = not text.isascii()
    if unusual:
        text = _normalise(text)
    data = text.encode().translate(_PLAIN_SPACE, _CONTROLS)
    shapes = (text.encode("ascii", "replace") if unusual else data).translate(_SHAPES, _CONTROLS)
    if b" a a a a " in b" " + shapes + b" ":
        data = _join_spaced(data.decode()).encode()
    text = _SPACES.sub(b" ", b"\n".join(filter(None, map(bytes.strip, data.split(b"\n"))))).decode()
    return fold_lookalikes(text) if unusual else text


def _normalise(text: str) -> str:
    text = text.replace("\xa0", " ")
    # Most such text is nearly all ASCII, and the rest is much quicker to search.
    rest = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
    if _INVISIBLE.search(rest):
        text = _INVISIBLE.sub("", text)
    if _ODD_SPACE.search(rest):
        text = _ODD_SPACE.sub(" ", text)
    # In pieces, since the time to put a run of combining marks in order grows with its square.
    return "".join([unicodedata.normalize("NFKC", text[at : at + 1000]) for at in range(0, len(text), 1000)])


def _join_spaced(text: str) -> str:
    """Once four letters stand apart, as in "f r e e" or "f.r.e.e", shorter runs with that separator are joined too."""
    for separator in sorted(set(_SPACED_WORD.findall(text)), reverse=True):
        gap = re.escape(separator)
        text = re.sub(
            rf"{gap}(?<=[^\W_]{gap})(?<![^\W_]{{2}}{gap})(?<![^\W_]{{2}}'.{gap})(?=[^\W_](?![^\W_]))", "", text
        )
    return text
