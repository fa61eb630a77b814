"""Walks a parsed page, and gives the text and links that a browser would show. Never fails."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from spamfilterd.message.markup.declarations import CACHED_LENGTH, Declarations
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


class Page(NamedTuple):
    text: str
    links: list[str]  # targets of links, images and forms
    anchors: list[tuple[str, str]]  # the target and the visible text of each link
    marks: list[str]
    tags: int  # how many were parsed


def read_page(source: str, tag_limit: int) -> Page:
    tree = parse_tree(source, tag_limit)
    reader = _PageReader(tree)
    text = reader.read_text()
    marks = []
    if _LETTERS_OF_A_PREVIEW.match("".join(reader.hidden)):
        marks.append("hidden-text")
    if not _LETTER.search(text) and reader.alt_texts:
        marks.append("image-only")
        text = "\n".join(reader.alt_texts)
    if tree.overloaded or reader.sheets.overloaded:
        marks.append("overloaded-html")
    anchors = [(target, " ".join("".join(pieces).split())) for target, pieces in reader.anchors]
    return Page(text, reader.links, anchors, marks, tree.tags)


class _PageReader:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.sheets = Sheets(tree)
        self.hidden: list[str] = []
        self.links: list[str] = []
        self.anchors: list[tuple[str, list[str]]] = []
        self.alt_texts: list[str] = []  # one for each image that is displayed

    def read_text(self) -> str:
        """One loop with no recursion and few calls, since most of the time of reading mail is spent here."""
        matching, keys = self.sheets.matching, self.sheets.keys
        has_rules, has_universal_rules = bool(keys), "*" in keys
        pieces: list[str] = []
        in_line = False  # whether there is text since the last break
        look = ROOT_LOOKS[self._tree.quirks]
        link: list[str] | None = None  # the pieces of text of the open link
        outside: list[tuple[LexborNode | None, Look, list[str] | None]] = []  # what follows each open element
        node = self._tree.document.root
        while True:
            if node is None:  # the end of an element
                if not outside:
                    break
                if in_line and look.is_block:
                    pieces.append(_BREAK)
                    in_line = False
                node, look, link = outside.pop()
                continue

            text = node.text_content
            if text is not None:
                if not in_line and text.isspace():
                    pass
                elif look.hidden:
                    if look.is_content:
                        self.hidden.append(text)
                    if look.leaves_gap:
                        pieces.append(" ")
                else:
                    if look.keeps_lines:
                        text = text.replace("\n", _BREAK)
                    if look.reversed:  # left for `cleaning` to undo, like the same override in plain text
                        text = f"\u202e{text}\u202c"
                    pieces.append(text)
                    in_line = True
                    if link is not None:
                        link.append(text)
                node = node.next
                continue

            tag, child = node.tag or "", node.first_child
            if child is None and (tag == "-comment" or not (in_line or tag in _TARGET_ATTRIBUTES)):
                node = node.next
                continue
            attributes = node.attributes
            own = look
            if not look.removed:
                matched: tuple[Declarations, ...] = ()
                if has_rules and (
                    "class" in attributes or "id" in attributes or tag.rstrip(RENAMED) in keys or has_universal_rules
                ):
                    matched = matching(node, tag, attributes)
                if attributes:
                    implied = "" if STYLING_ATTRIBUTES.isdisjoint(attributes) else attribute_style(tag, attributes)
                    style = attributes.get("style") or ""
                    look_of = cached_element_look if len(style) < CACHED_LENGTH else element_look
                    own = look_of(look, tag[:20], implied, matched, style)
                else:
                    own = cached_element_look(look, tag[:20], "", matched, "")
                if own.is_block:
                    if tag == "blockquote":
                        pieces.append(f"{_BREAK}> ")
                    elif in_line:
                        pieces.append(_BREAK)
                    in_line = False
                elif in_line and (own.stands_apart or (tag == "img" and not own.removed)):
                    pieces.append(" ")
            own_link = self._note_target(tag, attributes, own) if tag in _TARGET_ATTRIBUTES else None
            if child is None:
                node = node.next
            else:
                outside.append((node.next, look, link))
                node, look = child, own
                if own_link is not None:
                    link = own_link
        return "".join(pieces).replace("\n", " ").replace(_BREAK, "\n").replace("\u202c\u202e", "")

    def _note_target(self, tag: str, attributes: dict[str, str | None], look: Look) -> list[str] | None:
        """For a link that is displayed, gives the list that is to collect its text."""
        target = (attributes.get(_TARGET_ATTRIBUTES[tag]) or attributes.get("xlink:href") or "").strip()
        is_link = tag.rstrip(RENAMED) == "a"
        if tag == "img" and not look.removed:
            self.alt_texts.append(attributes.get("alt") or "")
        if not target or target.startswith(("cid:", "data:", "#")) or (is_link and look.removed):
            return None
        target = target.replace("\n", "").replace("\t", "").replace(" ", "%20")
        self.links.append(target)
        if not is_link:
            return None
        self.anchors.append((target, []))
        return self.anchors[-1][1]
