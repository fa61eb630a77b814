"""Folds Cyrillic, Greek and Armenian letters that pose as Latin ones, and the reverse. Never fails.

Text without a word of mixed scripts is left alone.
"""

import re

_CYRILLIC, _CYRILLIC_AS_LATIN = "аеорсухАВЕКМНОРСТХ", "aeopcyxABEKMHOPCTX"
_TO_LATIN = str.maketrans(
    _CYRILLIC + "іјѕԁһӏԛԝѵүкпгмтІЈЅУҮԚԜӀ" + "αεικνορτυχγωηϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧ" + "օսոհց",
    _CYRILLIC_AS_LATIN + "ijsdhlqwvyknrmtIJSYYQWI" + "aeikvoptuxywnjABEZHIKMNOPTYX" + "ounhg",
)
_TO_CYRILLIC = str.maketrans(_CYRILLIC_AS_LATIN, _CYRILLIC)

_OTHER = "\u0370-\u0586"
_OTHER_LETTER = re.compile(f"[{_OTHER}]")
_LATIN_LETTER = re.compile("[A-Za-z]")
_MIXED = re.compile(f"[{_OTHER}](?:[A-Za-z]|(?<=[A-Za-z].))")
_WORD = re.compile(r"[^\W\d_]++")


def fold_lookalikes(text: str) -> str:
    if not _MIXED.search(text):
        return text
    as_latin = text.translate(_TO_LATIN)
    genuine = len(_OTHER_LETTER.findall(as_latin))
    if not genuine:  # nothing here is Russian or Greek, so words made wholly of look-alikes are disguised too
        return as_latin
    mostly_latin = 10 * genuine < len(_LATIN_LETTER.findall(text))

    def fold(match: re.Match[str]) -> str:
        word = match[0]
        if not _MIXED.search(word):
            return word
        latin, cyrillic = word.translate(_TO_LATIN), word.translate(_TO_CYRILLIC)
        can_be_cyrillic = not _LATIN_LETTER.search(cyrillic) and min(cyrillic) >= "\u0400"
        if not _OTHER_LETTER.search(latin) and (mostly_latin or not can_be_cyrillic):
            return latin
        return cyrillic if can_be_cyrillic else word

    return _WORD.sub(fold, text)
