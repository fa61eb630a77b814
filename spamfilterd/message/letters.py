"""Undoes decorated letters that Unicode normalisation leaves: small capitals, boxed letters and stray marks.

Never fails. The marks of Vietnamese, Yoruba, Arabic, Hebrew and the Indic scripts are left alone.
"""

import re
import unicodedata
from string import ascii_lowercase, ascii_uppercase

_SMALL_CAPITALS = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ"
_STAND_INS = "ғǫ"  # for F and Q among small capitals, and real letters elsewhere
_PLAIN = str.maketrans(_SMALL_CAPITALS + _STAND_INS, ascii_lowercase + "fq")
_SMALL_CAPITAL = f"[{_SMALL_CAPITALS.replace('x', '')}]"
# Phonetic spelling has some of them too, but none of those from U+1D00 on, and seldom three in a row.
_SMALL_CAPITALS_IN_USE = re.compile(f"[\u1d00-\u1d22ꜰꜱ]|{_SMALL_CAPITAL}{{3}}")
_SMALL_CAPITAL_RUN = re.compile(f"[{_SMALL_CAPITALS}{_STAND_INS}]++")
_BOXED = {start + at: letter for start in (0x1F150, 0x1F170) for at, letter in enumerate(ascii_uppercase)}
_BOXED_RUN = re.compile("[\U0001f150-\U0001f169\U0001f170-\U0001f189]")

_EUROPEAN = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0388-\u03f5\u0400-\u0481\u048a-\u052f\u1e00-\u1eff"
_SIGN_AFTER_EUROPEAN = re.compile(rf"[^\0-\u02ff\w](?<=[!-@{_EUROPEAN}].)")
_TONES = "\u0300-\u0304\u0306-\u0309\u030b\u030c\u030f\u0311\u0323\u0328\u0331"
_TAKES_A_TONE = re.compile(f"(?:[aeiouymnAEIOUYMN]|(?![A-Za-z])[{_EUROPEAN}])[{_TONES}]")


def plain_letters(text: str) -> str:
    """Small capitals and white-on-black boxed letters as ordinary ones."""
    if _SMALL_CAPITALS_IN_USE.search(text):
        text = _SMALL_CAPITAL_RUN.sub(
            lambda run: run[0].translate(_PLAIN) if run[0].strip(_STAND_INS) else run[0], text
        )
    return text.translate(_BOXED) if _BOXED_RUN.search(text) else text


def without_stray_marks(text: str, marks: str) -> str:
    """Strips the combining marks from each word that has one where no language puts it. Takes the marks in the text."""
    if set(marks).isdisjoint(_SIGN_AFTER_EUROPEAN.findall(text)):
        return text
    mark = f"[{marks}]"
    repeated = re.compile(rf"[A-Za-z]({mark})(?:[A-Za-z]\1){{3}}")

    def strip(found: re.Match[str]) -> str:
        word = found[0]
        if word.isalpha():
            return word
        composed = _TAKES_A_TONE.sub("a", unicodedata.normalize("NFC", word))
        if composed.isalpha() and not repeated.search(word):
            return word
        return "".join(filter(str.isalpha, word))

    # In pieces, since the time to put a run of marks in order grows with its square.
    text = re.sub(f"[{_EUROPEAN}][{_EUROPEAN}{marks}]{{1,200}}+", strip, text)
    return re.sub(f"(?<=[!-@])(?!\u20e3){mark}++", "", text)  # U+20E3 makes a digit a keycap emoji
