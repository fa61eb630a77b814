"""A quick test of whether a page may hide text, which spares most pages the walk through their nesting.

Never fails. A false alarm costs only time; a miss leaves hidden text in.
"""

import re
from functools import lru_cache
from itertools import compress

from spamfilterd.message.styles import TRANSPARENT, WHITE, Colour, blends, read_colour

# Each starts with a literal, which the pattern engine finds far faster than a choice of property names.
_HIDDEN_WORD = re.compile(r"""hidden(?<![=\w"'-]hidden)""")
_SUSPECT_VALUE = re.compile(
    r""":(?: (?<=display:)\s*+(?:none|/) | (?<=visibility:) | (?<=opacity:) | (?<=[\s/]:) | \s*+-\d{3}
    | (?:(?<=font:)|(?<=size:))\s*+(?:0|[12]\D|\.|1?\d%) )""",
    re.VERBOSE,
)
_COLOUR = re.compile(r"""(bg|background-?|(?<![\w-]))(?:color|(?<=d)|text)\s*+[:=][\s"']*+([^;"'}]{1,30})""")


def may_hide(tags: list[str | None], attributes: list[str | None], distinct: list[str], sheet: str) -> bool:
    """`distinct` holds each of the `attributes` once. Takes the style sheet in lower case."""
    lowered = "\0".join(distinct).lower()
    if _HIDDEN_WORD.search(markup := f"{lowered} {sheet}") or _SUSPECT_VALUE.search(markup):
        return True
    if any(not paints and blends(read_colour(value), WHITE) for paints, value in _COLOUR.findall(sheet)):
        return True
    colours = {
        written: _colours(lower[:500])
        for written, lower in zip(distinct, lowered.split("\0"), strict=False)
        if "color" in lower or "background" in lower
    }
    return _may_blend(tags, attributes, colours)


@lru_cache(maxsize=512)
def _colours(attributes: str) -> tuple[Colour | None, Colour | None]:
    """Of the text and of the background."""
    found = {bool(paints): read_colour(value) for paints, value in _COLOUR.findall(attributes)}
    return found.get(False), None if found.get(True) == TRANSPARENT else found.get(True)


def _may_blend(
    tags: list[str | None], attributes: list[str | None], colours: dict[str, tuple[Colour | None, Colour | None]]
) -> bool:
    """Holds each text colour against the last background set, or against the page's once that element may be over."""
    page = ground = WHITE
    box = ""
    checked = 0
    for number in compress(range(len(tags)), map(colours.__contains__, attributes)):
        colour, background = colours[attributes[number] or ""]
        if background is not None:
            box, ground, checked = (tags[number] or "").lower(), background, number + 1
            if box == "body":
                page = background
        if colour is not None:
            if ground != page:
                between = " ".join(filter(None, tags[checked:number])).lower().split()
                if box in between or "/" + box in between:
                    ground = page
                checked = number
            if blends(colour, ground):
                return True
    return False
