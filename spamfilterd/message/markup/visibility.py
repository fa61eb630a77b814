"""Decides whether an element's text can be seen, from its parent's look and its own declarations. Never fails.

Nothing is laid out, so text that is merely covered by another box counts as visible.
"""

import re
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from spamfilterd.message.markup.declarations import (
    INHERIT,
    UNRESOLVED,
    Declarations,
    read_declaration,
    read_declarations,
)
from spamfilterd.message.markup.defaults import NOT_CONTENT, REPLACED, TAG_STYLES
from spamfilterd.message.markup.properties import LEGIBLE
from spamfilterd.message.markup.tree import RENAMED
from spamfilterd.message.markup.values import DEFAULT_FONT_SIZE, Colour

BLACK: Colour = (0, 0, 0, 1)
WHITE: Colour = (255, 255, 255, 1)

_DISTINCT = 20  # of 255: the least difference in a colour channel that lets text be read
_LEAST_RELATIVE_FONT = 6  # pixels
_IS_INDIRECT = attrgetter("is_indirect")
_VARIABLE_LIMIT = 100
_VARIABLE = re.compile(r"var\(\s*+(--[\w-]++)\s*+(?:,((?:[^()]++|\([^()]*+\))*+))?\)")
_INHERITED = {
    "invisible": False, "colour": BLACK, "fill": None, "outlined": False, "painted_text": False, "keeps_lines": False,
    "right_to_left": False, "far_indent": False, "font_size": (DEFAULT_FONT_SIZE, 0),
}  # fmt: skip
_SPECIAL_TAGS = NOT_CONTENT | REPLACED | {"body", "table", "details", "summary", "svg", "text", "foreignObject"}
_BOX_HAZARDS = (
    "clips_x", "clips_y", "position", "far_margin_top", "far_margin_left", "far_translation", "clip_path",
    "skips_content",
)  # fmt: skip


class Look(msgspec.Struct, frozen=True, gc=False, cache_hash=True):
    """How an element shows its own text, and what its children inherit."""

    quirks: bool
    hidden: bool = False  # its text cannot be seen, for any reason
    leaves_gap: bool = False  # hidden text still parts the words around it
    display: str = "block"
    is_block: bool = True
    stands_apart: bool = False  # it is a column, so a space parts it from the text before
    is_aside: bool = False  # it is positioned outside the flow of the page
    is_content: bool = True
    removed: bool = False  # it takes no room in the line, and no child can be seen
    invisible: bool = False
    font_size: float = DEFAULT_FONT_SIZE
    font_is_fixed: bool = False  # else it is a multiple of the reader's own size, which browsers keep legible
    scale: float = 1
    opacity: float = 1
    colour: Colour = BLACK
    body_colour: Colour = BLACK
    fill: Colour | None = None  # takes the place of `colour`
    background: Colour | None = WHITE  # None under an image
    outlined: bool = False
    painted_text: bool = False  # the background is painted on the letters
    far_indent: bool = False
    keeps_lines: bool = False
    right_to_left: bool = False
    reversed: bool = False  # a direction override shows its letters from right to left
    only_child: str = ""  # the one tag whose text is shown, as <summary> in a closed <details>
    variables: tuple[tuple[str, str], ...] = ()


ROOT_LOOKS = {quirks: Look(quirks) for quirks in (False, True)}


def element_look(parent: Look, tag: str, implied: str, matched: tuple[Declarations, ...], style: str) -> Look:
    """Takes the CSS that its attributes imply, the style sheets' declarations for it, and its `style` attribute."""
    kind, default = _defaults(tag, implied)
    return _child_look(parent, kind, (default, *matched, read_declarations(style, parent.quirks)))


@lru_cache(maxsize=512)
def _defaults(tag: str, implied: str) -> tuple[str, Declarations]:
    """The tag if it needs special handling, so that all others share their cached looks, and its default style."""
    own_tag = tag.rstrip(RENAMED)
    default = read_declarations(f"{TAG_STYLES.get(own_tag, '')};{implied}", True)
    return own_tag if own_tag in _SPECIAL_TAGS else "", default


cached_element_look = lru_cache(maxsize=4096)(element_look)


@lru_cache(maxsize=4096)
def _child_look(parent: Look, tag: str, cascade: tuple[Declarations, ...]) -> Look:
    """Takes the element's declarations from the weakest to the strongest."""
    style, variables = _computed(cascade, parent)
    get = style.get
    display = get("display", "inline")
    if display in ("inline", "inline-block", "cell") and (
        parent.display == "flex" or get("floats") or get("position") == "absolute"
    ):
        display = "block"
    is_block = display in ("block", "table", "flex")
    is_box = display != "inline"
    is_content = parent.is_content and tag not in NOT_CONTENT
    removed = (
        parent.removed
        or display == "none"
        or not is_content
        or tag in REPLACED
        or (parent.only_child == "summary" and tag != "summary")
        or (any(map(get, _BOX_HAZARDS)) and _is_out_of_sight(style, display))
    )
    if removed:
        return Look(parent.quirks, hidden=True, removed=True, is_block=False, is_content=is_content)

    # In quirks mode a table does not inherit its font size, colour or white space.
    inherited = Look(True, colour=parent.body_colour) if tag == "table" and parent.quirks else parent
    pixels, multiple = get("font_size", (0, 1))
    font_size = pixels + multiple * inherited.font_size
    font_is_fixed = bool(pixels) or inherited.font_is_fixed
    scale = parent.scale * get("zoom", 1) * (get("transform", 1) * get("scale", 1) if is_box else 1)
    opacity = parent.opacity * get("opacity", 1) * get("filter_opacity", 1)
    colour = _own_colour(get("colour"), inherited.colour)
    fill = _own_colour(style["fill"], colour) if get("fill") else parent.fill
    invisible = get("invisible", parent.invisible)
    background = parent.background
    if get("image") and not invisible:
        background = None
    elif "background" in style and not invisible:
        background = _painted(_own_colour(style["background"], colour), background)
    outlined = get("outlined", parent.outlined)
    painted_text = get("painted_text", parent.painted_text)
    far_indent = get("far_indent", parent.far_indent) if is_box else parent.far_indent
    right_to_left = get("right_to_left", parent.right_to_left)
    only_child = "summary" if tag == "details" and not get("open") else "text" if tag == "svg" else ""
    if parent.only_child == "text" and tag not in ("text", "foreignObject"):
        only_child = "text"

    tiny = (font_size if font_is_fixed or not font_size else max(font_size, _LEAST_RELATIVE_FONT)) * scale < LEGIBLE
    contrast = 255 if outlined or painted_text else _contrast(fill or colour, background)
    hidden = bool(tiny or invisible or far_indent or only_child or contrast * opacity < _DISTINCT)
    is_aside = parent.is_aside or get("position") == "absolute"
    takes_room = not (is_aside and hidden)
    return Look(
        quirks=parent.quirks,
        hidden=hidden,
        leaves_gap=hidden and takes_room and not tiny,
        display=display,
        is_block=is_block and takes_room,
        # Templates set size 0 on the space between columns.
        stands_apart=takes_room
        and (display == "cell" or (display == "inline-block" and not parent.font_size and not tiny)),
        is_aside=is_aside,
        invisible=invisible,
        font_size=font_size,
        font_is_fixed=font_is_fixed,
        scale=scale,
        opacity=opacity,
        colour=colour,
        body_colour=colour if tag == "body" else parent.body_colour,
        fill=fill,
        background=background,
        outlined=outlined,
        painted_text=painted_text,
        far_indent=far_indent,
        keeps_lines=get("keeps_lines", inherited.keeps_lines),
        right_to_left=right_to_left,
        reversed=right_to_left if get("overrides") else parent.reversed and not is_box,
        only_child=only_child,
        variables=variables,
    )


def _computed(cascade: tuple[Declarations, ...], parent: Look) -> tuple[dict[str, Any], tuple[tuple[str, str], ...]]:
    """The winning facts, without those that are left to inheritance, and the custom properties in force."""
    style: dict[str, Any] = {}
    for declarations in cascade:
        style.update(declarations.normal)
    for declarations in cascade:
        style.update(declarations.important)
    variables = parent.variables
    if not any(map(_IS_INDIRECT, cascade)):
        return style, variables
    if own := {name: value for name, value in style.items() if name.startswith("--")}:
        variables = tuple((dict(variables) | own).items())[-_VARIABLE_LIMIT:]
    for name, value in list(style.items()):
        if isinstance(value, tuple) and value[0] == UNRESOLVED:
            facts, _ = read_declaration(_substituted(value[1], dict(variables)), parent.quirks)
            value = style[name] = dict(facts).get(name, INHERIT)
        if value == "initial" and name in _INHERITED:
            style[name] = _INHERITED[name]
        elif value in (INHERIT, "initial") or (isinstance(value, tuple) and value[0] == UNRESOLVED):
            del style[name]
    return style, variables


def _substituted(declaration: str, variables: dict[str, str]) -> str:
    for _ in range(4):
        declaration = _VARIABLE.sub(lambda use: variables.get(use[1]) or use[2] or "?", declaration)[:300]
    return declaration


def _is_out_of_sight(style: dict[str, Any], display: str) -> bool:
    """Whether the box is clipped to nothing or moved off the page."""
    get = style.get
    position = get("position", "static")
    if position != "static" and any(map(get, ("far_left", "far_top", "far_right", "far_bottom"))):
        return True
    if get("clip_path") or (position == "absolute" and get("clip")) or (display != "cell" and get("far_margin_left")):
        return True
    if display in ("inline", "cell"):  # these grow to fit their text
        return False
    if get("far_margin_top") or get("far_translation"):
        return True
    if display == "table":
        return False
    no_width = (get("no_width") or get("no_max_width")) and not get("min_width")
    no_height = (get("no_height") or get("no_max_height")) and not (get("min_height") or get("padded"))
    # Clipping either axis clips both.
    return bool(get("skips_content") or ((get("clips_x") or get("clips_y")) and (no_width or no_height)))


def _own_colour(declared: Colour | str | None, current: Colour) -> Colour:
    return declared if isinstance(declared, tuple) else current


def _painted(colour: Colour, background: Colour | None) -> Colour | None:
    """The background after a colour is painted over it."""
    alpha = colour[3]
    if alpha == 1:
        return colour
    if not alpha or background is None:
        return background
    red, green, blue = (alpha * top + (1 - alpha) * under for top, under in zip(colour[:3], background, strict=False))
    return red, green, blue, 1


def _contrast(colour: Colour, background: Colour | None) -> float:
    if background is None:
        return 255 * colour[3]
    return colour[3] * max(
        abs(colour[0] - background[0]), abs(colour[1] - background[1]), abs(colour[2] - background[2])
    )
