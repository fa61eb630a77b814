"""Walks a parsed page, and gives the text and links that a browser would show. Never fails.

Styles are worked out only for the elements that hold text or could part two words.
"""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from spamfilterd.message.markup.declarations import CACHED_LENGTH
from spamfilterd.message.markup.defaults import STYLING_ATTRIBUTES, attribute_style
from spamfilterd.message.markup.sheets import Sheets
from spamfilterd.message.markup.tree import RENAMED, Tree, parse_tree
from spamfilterd.message.markup.visibility import ROOT_LOOKS, Look, cached_element_look, element_look

_PREVIEW_LETTERS = 200  # most honest newsletters hide a line for the message list to show
_BREAK = "\r"  # a line break that is seen. The parser leaves only LF in text, where it is mostly a space.
_LETTER = re.compile(r"[^\W_]")
_LETTERS_OF_A_PREVIEW = re.compile(rf"(?:[\W_]*+[^\W_]){{{_PREVIEW_LETTERS + 1}}}")
_TARGET_ATTRIBUTES = {
    **dict.fromkeys(("a", f"a{RENAMED}", "area", "base", "link", "image"), "href"),
    **dict.fromkeys(("img", "iframe", "frame", "embed", "script"), "src"),
    "form": "action",
}
_NOTABLE = frozenset((*_TARGET_ATTRIBUTES, "blockquote"))


class Page(NamedTuple):
    text: str
    links: list[str]  # targets of links, images and forms
    anchors: list[tuple[str, str]]  # the target and the visible text of each link
    marks: list[str]
    tags: int  # how many were parsed


# An element's look, the id of the block whose lines it is on, and the pieces of text of the link that it is in.
_Place = tuple[Look, int, list[str] | None]


def read_page(source: str, tag_limit: int) -> Page:
    tree = parse_tree(source, tag_limit)
    reader = _PageReader(tree)
    text = reader.read_text()
    marks = []
    if _LETTERS_OF_A_PREVIEW.match("".join(reader.hidden)):
        marks.append("hidden-text")
    if not _LETTER.search(text) and (images := reader.visible_images()):
        marks.append("image-only")
        text = "\n".join([image.attrs.sget("alt") for image in images])
    if tree.overloaded or reader.sheets.overloaded:
        marks.append("overloaded-html")
    anchors = [(target, " ".join("".join(pieces).split())) for target, pieces in reader.anchors]
    return Page(text, reader.links, anchors, marks, tree.tags)


class _PageReader:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._places: dict[int, _Place] = {}
        self._images: list[LexborNode] = []
        self.sheets = Sheets(tree)
        self.hidden: list[str] = []
        self.links: list[str] = []
        self.anchors: list[tuple[str, list[str]]] = []

    def read_text(self) -> str:
        root = self._tree.document.root
        assert root and root.parent
        self._places[root.parent.mem_id] = (ROOT_LOOKS[self._tree.quirks], root.mem_id, None)
        place_of = self._place_of
        pieces: list[str] = []
        line_block = 0  # the block of the last text, or 0 at the start of a line
        for node in root.traverse(include_text=True):
            text = node.text_content
            if text is None:
                tag = node.tag
                if tag in _NOTABLE:
                    if tag != "blockquote":
                        self._note_target(node, tag)
                    elif not place_of(node)[0].removed:
                        pieces.append(f"{_BREAK}> ")
                        line_block = 0
                if line_block and tag != "-comment":
                    look = place_of(node)[0]
                    if look.is_block:
                        pieces.append(_BREAK)
                        line_block = 0
                    elif look.stands_apart or (tag == "img" and not look.removed):
                        pieces.append(" ")
            elif line_block or not text.isspace():
                look, block, link = place_of(node.parent)  # type: ignore[arg-type]
                if look.hidden:
                    if look.is_content:
                        self.hidden.append(text)
                    if look.leaves_gap:
                        pieces.append(" ")
                    continue
                if line_block and block != line_block:
                    pieces.append(_BREAK)
                    line_block = 0
                    if text.isspace():
                        continue
                line_block = block
                if look.keeps_lines:
                    text = text.replace("\n", _BREAK)
                if look.reversed:  # left for `cleaning` to undo, like the same override in plain text
                    text = f"\u202e{text}\u202c"
                pieces.append(text)
                if link is not None:
                    link.append(text)
        return "".join(pieces).replace("\n", " ").replace(_BREAK, "\n").replace("\u202c\u202e", "")

    def visible_images(self) -> list[LexborNode]:
        return [image for image in self._images if not self._place_of(image)[0].removed]

    def _note_target(self, node: LexborNode, tag: str) -> None:
        attributes = node.attributes
        target = (attributes.get(_TARGET_ATTRIBUTES[tag]) or attributes.get("xlink:href") or "").strip()
        if tag == "img":
            self._images.append(node)
        if not target or target.startswith(("cid:", "data:", "#")):
            return
        target = target.replace("\n", "").replace("\t", "").replace(" ", "%20")
        if tag.rstrip(RENAMED) == "a":
            look, block, _ = self._place_of(node)
            if look.removed:
                return
            pieces: list[str] = []
            self._places[node.mem_id] = (look, block, pieces)
            self.anchors.append((target, pieces))
        self.links.append(target)

    def _place_of(self, node: LexborNode) -> _Place:
        """Styles the element, and those of its ancestors that have not been styled yet."""
        places = self._places
        unstyled = []
        while not (place := places.get(address := node.mem_id)):
            unstyled.append((node, address))
            node = node.parent  # type: ignore[assignment]
        if not unstyled:
            return place
        look, block, link = place
        matching = self.sheets.matching if self.sheets.has_rules else None
        for node, address in reversed(unstyled):
            if not look.removed:
                tag, attributes = node.tag or "", node.attributes
                matched = matching(node, tag, attributes) if matching else ()
                if attributes:
                    implied = "" if STYLING_ATTRIBUTES.isdisjoint(attributes) else attribute_style(tag, attributes)
                    style = attributes.get("style") or ""
                else:
                    implied = style = ""
                look_of = cached_element_look if len(style) + len(tag) < CACHED_LENGTH else element_look
                look = look_of(look, tag, implied, matched, style)
                if look.is_block:
                    block = address
            place = places[address] = (look, block, link)
        return place
