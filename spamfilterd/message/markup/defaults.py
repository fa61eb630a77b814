"""The styles that a browser gives an element for its tag and attributes (HTML 15.3), written as CSS. Never fails."""

from collections.abc import Mapping
from functools import lru_cache

from spamfilterd.message.markup.tree import RENAMED
from spamfilterd.message.markup.values import attribute_colour

# Elements whose text is not for display. It does not count as hidden text.
NOT_CONTENT = frozenset(("head", "title", "style", "script", "desc", "metadata", "rp"))
# Elements that show something else in place of their text, whatever their style.
REPLACED = frozenset(("iframe", "video", "audio", "meter", "progress", "noembed", "noframes", "defs", "symbol"))

_BLOCKS = """
    address article aside blockquote body br center dd details dir div dl dt fieldset figcaption figure footer form h1
    h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol option p search section summary text ul caption
"""
TAG_STYLES = {
    **dict.fromkeys(_BLOCKS.split(), "display:block"),
    **dict.fromkeys(("table", "tbody", "thead", "tfoot", "tr"), "display:table"),
    **dict.fromkeys(("td", "th"), "display:table-cell"),
    **dict.fromkeys(("pre", "xmp", "listing", "plaintext"), "display:block;white-space:pre"),
    **dict.fromkeys(("button", "select"), "display:inline-block;color:#000000;background:#efefef;font-size:13px"),
    **dict.fromkeys(("datalist", "dialog"), "display:none"),
    **dict.fromkeys(("small", "sub", "sup"), "font-size:smaller"),
    "textarea": "display:block;color:#000000;background:#ffffff;font-size:13px;white-space:pre",
    "mark": "color:#000000;background:#ffff00",
    "marquee": "display:inline-block",
    "bdo": "unicode-bidi:bidi-override",
}

_SVG_ATTRIBUTES = ("display", "visibility", "opacity", "font-size")
STYLING_ATTRIBUTES = frozenset(
    ("hidden", "popover", "open", "href", "dir", "bgcolor", "background", "color", "size", "text", *_SVG_ATTRIBUTES)
)
_BOXES = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")
_SVG = ("svg", "g", "text", "tspan")


def attribute_style(tag: str, attributes: Mapping[str, str | None]) -> str:
    css = ""
    for name, value in attributes.items():
        if name in STYLING_ATTRIBUTES:
            css += f";{_one_attribute(tag, name, value[:128] if value and name != 'href' else '')}"
    return css


@lru_cache(maxsize=512)
def _one_attribute(tag: str, name: str, value: str) -> str:
    tag = tag.rstrip(RENAMED)
    if (tag, name) == ("a", "href"):
        return "color:#0000ee"
    if (tag, name) == ("details", "open"):
        return "-details-open:yes"
    if name in ("hidden", "popover"):
        return "display:none"
    if name == "dir":
        return "direction:rtl" if value.lower() == "rtl" else "direction:ltr"
    if (tag, name) == ("dialog", "open"):
        return "display:block"
    if (tag, name) in (("font", "color"), ("body", "text")):
        return f"color:{attribute_colour(value)}"
    if (tag, name) == ("font", "size") and any(map(str.isdigit, value)):  # even the smallest can be read
        return "font-size:medium"
    if tag in _BOXES and name == "bgcolor":
        return f"background-color:{attribute_colour(value)}"
    if tag in _BOXES and name == "background" and value.strip():
        return "background-image:url()"
    if tag in _SVG and name in _SVG_ATTRIBUTES:
        return f"{name}:{value.partition(';')[0]}"
    return ""
