"""Reads the little of CSS and of HTML's attributes that decides whether text can be seen.

Never fails: what it does not understand hides nothing.
"""

import re
from functools import lru_cache
from typing import NamedTuple

Colour = tuple[int, ...]
UNKNOWN: Colour = ()
TRANSPARENT: Colour = (-1,)
WHITE: Colour = (8, 8, 8)

_NAMED = {
    "white": "ffffff", "snow": "fffafa", "ivory": "fffff0", "ghostwhite": "f8f8ff", "whitesmoke": "f5f5f5",
    "black": "000000", "red": "ff0000", "blue": "0000ff", "yellow": "ffff00", "silver": "c0c0c0", "gray": "808080",
}  # fmt: skip
_HEX = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})\b")
_RGB = re.compile(r"rgba?\(\s*+(\d{1,3})[\s,]++(\d{1,3})[\s,]++(\d{1,3})(?:[\s,/]++(0*+(?:\.0\d*+)?+)\s*+\))?")
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*+)")
_PIXELS = {"em": 16.0, "rem": 16.0, "ex": 8.0, "%": 0.16, "pt": 1.33, "pc": 16.0, "mm": 3.8, "cm": 38.0, "in": 96.0}
_LEGIBLE = 3  # pixels
_OFF_SCREEN = -500

_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACE = re.compile(r"([{}])")
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*+(?:[.#][\w-]++)?")
_PROPERTIES = frozenset((
    "display", "visibility", "opacity", "font", "font-size", "color", "background", "background-color",
    "background-image", "overflow", "height", "max-height", "width", "max-width", "left", "top", "text-indent",
    "margin-left",
))  # fmt: skip
_VALUE_LENGTH = 60
_ALWAYS = ("@media all", "@media screen", "@media only screen")
_BOXES = ("body", "table", "tbody", "tr", "td", "th")
_AS_CSS = {
    ("font", "color"): "color",
    ("body", "text"): "color",
    **{(box, "bgcolor"): "background-color" for box in _BOXES},
    **{(box, "background"): "background-image" for box in _BOXES},
}


class Look(NamedTuple):
    """What an element passes on to its children."""

    hidden: bool = False  # for any of the reasons below
    removed: bool = False  # no child can undo this
    invisible: bool = False
    tiny: bool = False
    colour: Colour = (0, 0, 0)
    background: Colour = WHITE


def blends(colour: Colour, background: Colour) -> bool:
    return colour == TRANSPARENT or colour == background != UNKNOWN


@lru_cache(maxsize=512)
def read_colour(value: str) -> Colour:
    """Red, green and blue in nine steps each, so that shades the eye cannot tell apart are mostly equal."""
    word = value.partition(" ")[0]
    if digits := _HEX.match(_NAMED.get(word, word)):
        channels = list(bytes.fromhex(digits[1] if len(digits[1]) == 6 else "".join(2 * d for d in digits[1])))
    elif (rgb := _RGB.match(value)) and not rgb[4]:
        channels = [int(channel) for channel in rgb.group(1, 2, 3)]
    else:
        return TRANSPARENT if rgb or word in ("transparent", "none") else UNKNOWN
    return tuple((channel + 16) // 32 for channel in channels)


def _pixels(value: str) -> float | None:
    length = _LENGTH.match(value)
    return float(length[1]) * _PIXELS.get(length[2], 1) if length else None


def _declarations(block: str) -> dict[str, str]:
    found = {}
    for declaration in block.split(";"):
        name, _, value = declaration.partition(":")
        if (name := name.strip()) in _PROPERTIES:
            found[name] = value.partition("!")[0].strip()[:_VALUE_LENGTH]
    return found


def read_rules(sheet: str) -> dict[str, dict[str, str]]:
    """Declarations by selector, for `tag`, `.class`, `tag.class` and `#id`. Rules for some screens are left out."""
    rules: dict[str, dict[str, str]] = {}
    pieces = _BRACE.split(_COMMENT.sub("", sheet))
    preludes: list[str] = []
    conditional_from = 0  # the depth of the outermost at-rule that may not apply
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            preludes.append(text.rpartition(";")[2].strip())
            if not conditional_from and preludes[-1].startswith("@") and preludes[-1] not in _ALWAYS:
                conditional_from = len(preludes)
        elif preludes:
            if not conditional_from and (declarations := _declarations(text)):
                for selector in map(str.strip, preludes[-1].split(",")):
                    _add_rule(rules, selector, declarations)
            if conditional_from == len(preludes):
                conditional_from = 0
            preludes.pop()
    return rules


def _add_rule(rules: dict[str, dict[str, str]], selector: str, declarations: dict[str, str]) -> None:
    if _SIMPLE_SELECTOR.fullmatch(selector):
        rules.setdefault(selector, {}).update(declarations)
    elif _SIMPLE_SELECTOR.fullmatch(last := selector.replace(">", " ").rpartition(" ")[2]):
        # `.box td` may apply to any td, so the colours and size that it sets are no longer known.
        doubts = {name: "unknown" for name in declarations if name.startswith(("color", "background", "font"))}
        rules[last] = doubts | rules.get(last, {})


def read_style(tag: str, attributes: str, rules: dict[str, dict[str, str]]) -> dict[str, str]:
    """The declarations that apply to one element, from the weakest source to the strongest."""
    style = {"color": "link"} if tag == "a" else {}
    values = {name: a or b or c for name, a, b, c in reversed(_ATTRIBUTE.findall(attributes.lower()))}
    for name, value in values.items():
        if name == "hidden":
            style["display"] = "none"
        elif (tag, name) == ("font", "size"):  # even the smallest can be read
            style["font-size"] = "medium"
        elif value and (tag, name) in _AS_CSS:
            style[_AS_CSS[tag, name]] = value.strip()[:_VALUE_LENGTH]
    if rules:
        classes = values.get("class", "").split()
        for selector in (tag, *[f"{t}.{c}" for t in ("", tag) for c in classes], "#" + values.get("id", "")):
            style.update(rules.get(selector, ()))
    if "style" in values:
        style.update(_declarations(_COMMENT.sub("", values["style"])))
    return style


def restyled(look: Look, style: dict[str, str]) -> Look:
    if not style:
        return look
    _, removed, invisible, tiny, colour, background = look
    for name, value in style.items():
        if name == "color":
            colour = colour if value == "inherit" else read_colour(value)
        elif name.startswith("background"):
            if (painted := read_colour(value)) != TRANSPARENT:
                background = UNKNOWN if "url(" in value else painted
        elif name == "display":
            removed |= value == "none"
        elif name == "visibility":
            invisible = value in ("hidden", "collapse")
        elif name.startswith("font"):
            size = _pixels(value)
            # Newsletters set size 0 on a container and a real size on its children; a relative one stays tiny.
            if size is None:
                tiny &= value == "inherit"
            elif not tiny or value.endswith("rem") or not value.endswith(("em", "%")):
                tiny = size < _LEGIBLE
        elif (size := _pixels(value)) is not None:
            if name == "opacity":
                removed |= size < 0.1
            elif name.endswith(("height", "width")):
                removed |= size < _LEGIBLE and style.get("overflow") == "hidden" and not value.endswith("%")
            else:
                removed |= size < _OFF_SCREEN
    if style.get("background-image", "none") != "none":
        background = UNKNOWN
    hidden = removed or invisible or tiny or blends(colour, background)
    return Look(hidden, removed, invisible, tiny, colour, background)
