"""Reads CSS lengths, numbers and colours. Never fails: an invalid value gives None.

Values are in lower case. Relative units are resolved for a desktop window.
"""

import re
from functools import lru_cache

lazy from tinycss2.color4 import Color, parse_color

Colour = tuple[float, float, float, float]  # red, green and blue from 0 to 255, and alpha from 0 to 1

WINDOW_WIDTH = 1024
WINDOW_HEIGHT = 768
DEFAULT_FONT_SIZE = 16.0

_NUMBER = r"[+-]?(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e[+-]?\d{1,2})?"
_DIMENSION = re.compile(rf"({_NUMBER})([a-z]*+|%)", re.ASCII)
_FUNCTION = re.compile(r"(calc|min|max|clamp|)\(([^()]*+)\)")
_PIXELS = {
    "px": 1.0, "pt": 4 / 3, "pc": 16.0, "in": 96.0, "cm": 37.8, "mm": 3.78, "q": 0.945, "rem": DEFAULT_FONT_SIZE,
    "vw": WINDOW_WIDTH / 100, "vmax": WINDOW_WIDTH / 100, "vh": WINDOW_HEIGHT / 100, "vmin": WINDOW_HEIGHT / 100,
}  # fmt: skip
_EMS = {"em": 1.0, "ex": 0.5, "ch": 0.5, "lh": 1.2}
_HEX = re.compile(r"#[0-9a-f]{6}")
_RGB = re.compile(r"rgb\({0}, ?{0}, ?{0}\)".format(r"(25[0-5]|2[0-4]\d|1?\d?\d)"), re.ASCII)
_NOT_HEX = re.compile(r"[^0-9a-f]")


def read_number(value: str) -> float | None:
    """A number, or a percentage as a fraction."""
    found = _DIMENSION.fullmatch(_calculated(value, 1, 1))
    return float(found[1]) / (100 if found[2] else 1) if found and found[2] in ("", "%") else None


def read_length(value: str, quirks: bool = False, whole: float = WINDOW_WIDTH, em: float = 16) -> float | None:
    """In pixels. `whole` is what 100% stands for. Quirks mode allows a number with no unit."""
    found = _DIMENSION.fullmatch(_calculated(value, whole, em))
    if not found:
        return None
    number, unit = float(found[1]), found[2]
    if not unit:
        return number if quirks or not number else None
    if unit == "%":
        return number * whole / 100
    if unit in _EMS:
        return number * _EMS[unit] * em
    return number * _PIXELS[unit] if unit in _PIXELS else None


def _calculated(value: str, whole: float, em: float) -> str:
    """Replaces calc(), min(), max() and clamp() by their results, innermost first."""

    if "(" not in value:
        return value

    def total(expression: str) -> float:
        result, term, operator = 0.0, 0.0, "+"
        for token in expression.replace("*", " * ").replace("/", " / ").split():
            if token in "+-*/":
                operator = token
            elif (number := read_length(token, True, whole, em)) is None:
                raise ValueError(token)
            elif operator in "+-":
                result, term = result + term, number if operator == "+" else -number
            else:
                term = term * number if operator == "*" else term / number
        return result + term

    def result(call: re.Match[str]) -> str:
        terms = sorted(map(total, call[2].split(",")))
        unit = "px" if any(map(str.isalpha, call[2])) or ("%" in call[2] and whole != 1) else ""
        return f"{terms[0 if call[1] == 'min' else -1 if call[1] == 'max' else len(terms) // 2]:f}{unit}"

    try:
        for _ in range(min(value.count("("), 4)):
            value = _FUNCTION.sub(result, value)
    except ValueError, ZeroDivisionError:
        return ""
    return value


@lru_cache(maxsize=512)
def read_colour(value: str) -> Colour | None:
    """The two usual forms are read here, since tinycss2 is slow."""
    if _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(value[1:])
        return red, green, blue, 1.0
    if rgb := _RGB.fullmatch(value):
        return int(rgb[1]), int(rgb[2]), int(rgb[3]), 1.0
    try:
        colour = parse_color(value)
    except ValueError:  # for an empty color()
        return None
    if not isinstance(colour, Color):
        return None
    if colour.space in ("srgb", "hsl", "hwb"):
        channels = [channel or 0 for channel in colour.to("srgb").coordinates]
    elif colour.space in ("lab", "lch", "oklab", "oklch"):  # as the grey of that lightness
        channels = [(colour.coordinates[0] or 0) / (1 if colour.space.startswith("ok") else 100)] * 3
    else:
        channels = [channel or 0 for channel in colour.coordinates]
    red, green, blue = (255 * min(max(channel, 0), 1) for channel in channels)
    return red, green, blue, colour.alpha


def attribute_colour(value: str) -> str:
    """A colour attribute as CSS. Browsers make a colour of any text (HTML 2.3.6)."""
    value = value.strip().lower()[:128]
    if not value or value == "transparent":
        return ""
    if _HEX.fullmatch(value) or (value.isalnum() and read_colour(value)):
        return value
    if len(value) == 4 and value[0] == "#" and not _NOT_HEX.search(value, 1):
        return value
    digits = _NOT_HEX.sub("0", value.removeprefix("#")) or "0"
    width = -(-len(digits) // 3)
    channels = [digits.ljust(3 * width, "0")[at * width : (at + 1) * width][-8:] for at in range(3)]
    while len(channels[0]) > 2 and all(channel[0] == "0" for channel in channels):
        channels = [channel[1:] for channel in channels]
    return "#" + "".join(channel[:2].zfill(2) for channel in channels)
