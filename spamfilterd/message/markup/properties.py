"""The CSS properties that bear on whether text can be seen, each with a function that reduces its value to facts.

Each function takes a lower-case value and whether the page is in quirks mode, and gives None for an invalid value.
"""

import re
from collections.abc import Callable
from typing import Any

from spamfilterd.message.markup.values import Colour, read_colour, read_length, read_number

LEGIBLE = 3  # pixels: a smaller font or box shows nothing that can be read

_COMPONENT = re.compile(r"(?:[^\s,/(]++|\((?:[^()]++|\([^()]*+\))*+\))++")
_CALL = re.compile(r"([a-z0-9]++)\(([^()]*+)\)")
_CALLS = re.compile(r"none|(?:[a-z0-9-]++\((?:[^()]++|\([^()]*+\))*+\) ?)++")
_BACKGROUND_PART = re.compile(
    r"[-+.\d].*|.*\)|none|(?:no-)?repeat(?:-[xy])?|space|round|scroll|fixed|local|top|bottom|left|right|center"
    r"|cover|contain|auto|\w+-box"
)
_FONT = re.compile(
    r"(?:(?:normal|italic|oblique|small-caps|bold|bolder|lighter|[1-9]00)\s++)*+([^\s/]++)(?:\s*+/\s*+\S++)?\s++\S"
)
_COMPONENT_LIMIT = 8  # tried as colours, which is slow
_FAR_BEFORE = -500  # pixels: a box shifted so far left or up is off the page
_FAR_AFTER = 3000
_FONT_SIZES = {
    "xx-small": "9px", "x-small": "10px", "small": "13px", "medium": "16px", "large": "18px", "x-large": "24px",
    "xx-large": "32px", "xxx-large": "48px", "smaller": "83%", "larger": "120%",
}  # fmt: skip
_DISPLAYS = {
    **dict.fromkeys(("block", "list-item", "flow-root", "table-caption", "-webkit-box"), "block"),
    **dict.fromkeys(("table", "table-row", "table-row-group", "table-header-group", "table-footer-group"), "table"),
    **dict.fromkeys(("none", "table-column", "table-column-group"), "none"),
    **dict.fromkeys(("inline", "contents", "ruby"), "inline"),
    **dict.fromkeys(("flex", "grid", "inline-flex", "inline-grid", "-webkit-flex"), "flex"),
    **dict.fromkeys(("inline-table", "table-cell"), "cell"),
    "inline-block": "inline-block",
}
_SIZE_KEYWORDS = ("auto", "none", "min-content", "max-content", "fit-content")


def _keywords(**meanings: object) -> Callable[[str, bool], object]:
    return lambda value, _: meanings.get(value.replace("-", "_"))


def _display(value: str, _: bool) -> str | None:
    return _DISPLAYS.get(value)


def _colour(value: str, quirks: bool) -> Colour | str | None:
    if value == "currentcolor":
        return value
    return read_colour(value) or (read_colour(f"#{value}") if quirks and len(value) in (3, 6) else None)


def _has_image(value: str, _: bool) -> bool:
    return "url(" in value or "gradient(" in value


def _background(value: str, _: bool) -> tuple[Colour | str, bool] | None:
    components = _COMPONENT.findall(value)[:_COMPONENT_LIMIT]
    colours = {component: _colour(component, False) for component in components}
    if not components or not all(colour or _BACKGROUND_PART.fullmatch(part) for part, colour in colours.items()):
        return None
    return next(filter(None, colours.values()), (0, 0, 0, 0)), _has_image(value, False)


def _font_size(value: str, quirks: bool) -> tuple[float, float] | None:
    """Pixels, and the multiple of the parent's size that is added to them."""
    value = _FONT_SIZES.get(value, value)
    fixed, with_one = read_length(value, quirks, 0, 0), read_length(value, quirks, 1, 1)
    return None if fixed is None or with_one is None or with_one < 0 else (fixed, with_one - fixed)


def _font(value: str, _: bool) -> tuple[float, float] | None:
    found = _FONT.match(value)
    return _font_size(found[1], False) if found else None


def _opacity(value: str, _: bool) -> float | None:
    number = read_number(value)
    return None if number is None else min(max(number, 0), 1)


def _filter_opacity(value: str, _: bool) -> float | None:
    if not _CALLS.fullmatch(value):
        return None
    return next((_opacity(argument.strip(), False) for name, argument in _CALL.findall(value) if name == "opacity"), 1)


def _is_collapsed(value: str, quirks: bool) -> bool | None:
    if value in _SIZE_KEYWORDS:
        return False
    length = read_length(value, quirks)
    return None if length is None or length < 0 else length < LEGIBLE


def _is_collapsed_height(value: str, quirks: bool) -> bool | None:
    """A percentage of a height that is not fixed counts as none."""
    return False if value.endswith("%") else _is_collapsed(value, quirks)


def _leaves_room(value: str, quirks: bool) -> bool | None:
    return any((read_length(component, quirks) or 0) > 2 * LEGIBLE for component in _COMPONENT.findall(value))


def _is_padded_below(value: str, quirks: bool) -> bool | None:
    sides = _COMPONENT.findall(value)
    return _leaves_room(sides[2 if len(sides) > 2 else 0], quirks) if sides else None


def _overflow(value: str, _: bool) -> tuple[bool, bool] | None:
    words = value.split()
    if not 0 < len(words) <= 2 or not {"visible", "hidden", "clip", "scroll", "auto", "overlay"}.issuperset(words):
        return None
    return words[0] != "visible", words[-1] != "visible"


def _clips(value: str, quirks: bool) -> bool | None:
    both = _overflow(value, quirks)
    return both and both[0]


def _is_far(value: str, quirks: bool) -> bool | None:
    """For a shift to the right or downwards."""
    length = 0 if value == "auto" else read_length(value, quirks)
    return None if length is None else not _FAR_BEFORE < length < _FAR_AFTER


def _is_far_from_end(value: str, quirks: bool) -> bool | None:
    """For `right` and `bottom`."""
    length = 0 if value == "auto" else read_length(value, quirks)
    return None if length is None else abs(length) >= _FAR_AFTER


def _far_top_and_left(value: str, quirks: bool) -> tuple[bool | None, bool | None] | None:
    sides = [_is_far(component, quirks) for component in _COMPONENT.findall(value)]
    if not 0 < len(sides) <= 4 or None in sides:
        return None
    return sides[0], sides[(0, 1, 1, 3)[len(sides) - 1]]


def _scale(value: str, _: bool) -> float | None:
    factors = [read_number(component) for component in _COMPONENT.findall(value)[:2]]
    return min((abs(factor) for factor in factors if factor is not None), default=1)


def _translation(value: str, _: bool) -> bool:
    """Percentages are of the box's own size, and mostly centre it."""
    return any(_is_far(part, False) for part in _COMPONENT.findall(value) if not part.endswith("%"))


def _transform(value: str, _: bool) -> float | None:
    """The factor by which it scales the box: 0 if it moves it off the page or turns it edge on."""
    if not _CALLS.fullmatch(value):
        return None
    factor = 1.0
    for name, arguments in _CALL.findall(value):
        if name.startswith("scale"):
            factor *= _scale(arguments, False) or 0
        elif name == "matrix" and len(terms := [read_number(n) or 0 for n in _COMPONENT.findall(arguments)]) == 6:
            factor *= abs(terms[0] * terms[3] - terms[1] * terms[2]) ** 0.5
        elif name.startswith("translate"):
            factor *= not _translation(arguments, False)
        elif name in ("rotatex", "rotatey"):
            factor *= arguments.strip(" -") not in ("90deg", "270deg")
    return factor


def _clips_all(value: str, _: bool) -> bool:
    """For `clip` and `clip-path`: whether the shape has no room for text."""
    if not (call := _CALL.fullmatch(value)):
        return False
    shape, components = call[1], _COMPONENT.findall(call[2].partition(" at ")[0].partition(" round ")[0])
    sizes = [read_length(component, True) for component in components]
    if not sizes or len(known := [size for size in sizes if size is not None]) < len(sizes):
        return False
    top, right, bottom, left = (known * 4)[:4] if len(known) != 3 else [*known, known[1]]
    if shape == "rect":
        return min(bottom - top, right - left) < LEGIBLE
    if shape == "inset":
        return max(top + bottom, left + right) >= (read_length("100%") or 0)
    if shape == "polygon":
        return any(max(axis) - min(axis) < LEGIBLE for axis in (known[::2], known[1::2]) if axis)
    return shape in ("circle", "ellipse") and min(known) < LEGIBLE


def _is_drawn(value: str, _: bool) -> bool:
    """For a shadow or an outline, which shows letters whatever their own colour."""
    components = _COMPONENT.findall(value)[:_COMPONENT_LIMIT]
    colour = next(filter(None, map(read_colour, components)), None)
    return colour is not None and colour[3] > 0.5 and min(colour[:3]) < 200


_ALIGNED = _keywords(left=True, right=True, none=False)
_POSITION = _keywords(static="static", sticky="static", relative="relative", absolute="absolute", fixed="absolute")
_KEEPS_LINES = _keywords(normal=False, nowrap=False, pre=True, pre_wrap=True, pre_line=True, break_spaces=True)
_OVERRIDES = _keywords(
    bidi_override=True, isolate_override=True, normal=False, embed=False, isolate=False, plaintext=False
)

# Each property's reader, and the names of the facts that it gives.
PROPERTIES: dict[str, tuple[Callable[[str, bool], Any], tuple[str, ...]]] = {
    "display": (_display, ("display",)),
    "-details-open": (lambda *_: True, ("open",)),  # not CSS: it stands for the attribute
    "float": (_ALIGNED, ("floats",)),
    "visibility": (_keywords(visible=False, hidden=True, collapse=True), ("invisible",)),
    "content-visibility": (_keywords(visible=False, auto=False, hidden=True), ("skips_content",)),
    "opacity": (_opacity, ("opacity",)),
    "filter": (_filter_opacity, ("filter_opacity",)),
    "color": (_colour, ("colour",)),
    "-webkit-text-fill-color": (_colour, ("fill",)),
    "text-shadow": (_is_drawn, ("outlined",)),
    "-webkit-text-stroke": (_is_drawn, ("outlined",)),
    "background": (_background, ("background", "image")),
    "background-color": (_colour, ("background",)),
    "background-image": (_has_image, ("image",)),
    "background-clip": (lambda value, _: value == "text", ("painted_text",)),
    "-webkit-background-clip": (lambda value, _: value == "text", ("painted_text",)),
    "font": (_font, ("font_size",)),
    "font-size": (_font_size, ("font_size",)),
    "white-space": (_KEEPS_LINES, ("keeps_lines",)),
    "direction": (_keywords(ltr=False, rtl=True), ("right_to_left",)),
    "unicode-bidi": (_OVERRIDES, ("overrides",)),
    "overflow": (_overflow, ("clips_x", "clips_y")),
    "overflow-x": (_clips, ("clips_x",)),
    "overflow-y": (_clips, ("clips_y",)),
    "width": (_is_collapsed, ("no_width",)),
    "max-width": (_is_collapsed, ("no_max_width",)),
    "min-width": (_leaves_room, ("min_width",)),
    "height": (_is_collapsed_height, ("no_height",)),
    "max-height": (_is_collapsed_height, ("no_max_height",)),
    "min-height": (_leaves_room, ("min_height",)),
    "padding": (_is_padded_below, ("padded",)),
    "padding-bottom": (_leaves_room, ("padded",)),
    "position": (_POSITION, ("position",)),
    "left": (_is_far, ("far_left",)),
    "top": (_is_far, ("far_top",)),
    "inset": (_far_top_and_left, ("far_top", "far_left")),
    "right": (_is_far_from_end, ("far_right",)),
    "bottom": (_is_far_from_end, ("far_bottom",)),
    "margin": (_far_top_and_left, ("far_margin_top", "far_margin_left")),
    "margin-top": (_is_far, ("far_margin_top",)),
    "margin-left": (_is_far, ("far_margin_left",)),
    "text-indent": (_is_far, ("far_indent",)),
    "transform": (_transform, ("transform",)),
    "-webkit-transform": (_transform, ("transform",)),
    "scale": (_scale, ("scale",)),
    "zoom": (lambda value, _: read_number(value) or None, ("zoom",)),
    "translate": (_translation, ("far_translation",)),
    "clip": (_clips_all, ("clip",)),
    "clip-path": (_clips_all, ("clip_path",)),
    "-webkit-clip-path": (_clips_all, ("clip_path",)),
}
PROPERTIES["all"] = (lambda *_: None, tuple(sorted({fact for _, facts in PROPERTIES.values() for fact in facts})))
