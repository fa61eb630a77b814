"""Matches CSS selectors against the elements of one page, within a budget. Never fails: an invalid one matches nothing.

lexbor matches each compound selector, such as `td.note[lang]`. The combinators between them are followed here, because
lexbor backtracks without limit: `.x div div div div` takes it minutes on deeply nested tags.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from spamfilterd.message.markup.tree import Tree

MATCH_BUDGET = 20  # elements looked at for each tag of the page; a real page takes about two
_LEAST_BUDGET = 2000
_SELECTOR_LENGTH = 500
_STEP_LIMIT = 20

_BRACKETED = r"\[[^\]]*+\]|\((?:[^()]++|\([^()]*+\))*+\)|\\[0-9a-fA-F]{1,6} ?|\\."
_SELECTOR = re.compile(rf"(?:[^,\[(\\]++|{_BRACKETED})++")
_STEP = re.compile(rf"\s*+([>+~]?)\s*+((?:[^\s>+~\[(\\]++|{_BRACKETED})++)")
_ARGUMENTS = re.compile(r"\[[^\]]*+\]|\(.*\)|\\.")
_NESTED_COMBINATOR = re.compile(r":(?:has\(|(?:is|not|where)\(.*?[\w\])*](?:\s++[\w.#\[*:]|\s*+~))|\sof\s")
_NAME = re.compile(r"[.#]?[\w-]++")
_TYPE = re.compile(r"(?:^|::)[a-zA-Z]")


class Selector(NamedTuple):
    key: str  # a `#id`, `.class` or tag that the element must have, or `*`
    specificity: tuple[int, int, int]
    steps: tuple[tuple[str, str], ...]  # each compound with the combinator before it; none if the key is all there is


def read_selectors(prelude: str, quirks: bool) -> tuple[Selector, ...]:
    """The selectors of a comma-separated list. In quirks mode the case of classes and ids does not count."""
    found = (
        _read_selector(text.strip(), quirks) for text in _SELECTOR.findall(prelude) if len(text) < _SELECTOR_LENGTH
    )
    return tuple(filter(None, found))


@lru_cache(maxsize=2048)
def _read_selector(text: str, quirks: bool) -> Selector | None:
    steps = _STEP.findall(text)
    if not 0 < len(steps) <= _STEP_LIMIT or steps[0][0] or _NESTED_COMBINATOR.search(text):
        return None
    counted = [_ARGUMENTS.sub(lambda found: "." * (found[0][0] == "["), compound) for _, compound in steps]
    specificity = (
        text.count("#") - sum(found.count("#") for found in _ARGUMENTS.findall(text) if found[0] != "("),
        sum(compound.count(".") + compound.count(":") - compound.count(":where") for compound in counted),
        sum(len(_TYPE.findall(compound)) for compound in counted),
    )
    last = steps[-1][1]
    names = [] if "\\" in last else _NAME.findall(_ARGUMENTS.sub("", last).partition(":")[0])
    key = min(names, default="*")  # `#` and `.` sort before letters
    is_plain = len(steps) == 1 and last == key and not key.lstrip(".#")[:1].isdigit()
    return Selector(key.lower() if quirks or key[0] not in ".#" else key, specificity, () if is_plain else tuple(steps))


class Matcher:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._matched: dict[str, set[int]] = {}
        self.budget = _LEAST_BUDGET + MATCH_BUDGET * tree.tags

    def matches(self, node: LexborNode, steps: tuple[tuple[str, str], ...]) -> bool:
        """Whether the element matches a selector. Nothing does once the budget is spent."""
        # Most selectors of a template name something that this page does not have.
        return all(self._elements(compound) for _, compound in steps) and self._follows(node, steps, len(steps) - 1)

    def _follows(self, node: LexborNode, steps: tuple[tuple[str, str], ...], at: int) -> bool:
        combinator, compound = steps[at]
        if node.mem_id not in self._matched[compound]:
            return False
        if not at:
            return True
        other: LexborNode | None = node
        while self.budget > 0 and other and (other := other.prev if combinator in ("+", "~") else other.parent):
            self.budget -= 1
            if other.is_element_node:
                if self._follows(other, steps, at - 1):
                    return True
                if combinator in ("+", ">"):
                    break
        return False

    def _elements(self, compound: str) -> set[int]:
        if compound not in self._matched:
            tags = self._tree.tags
            # lexbor looks at an element some twenty times as fast as Python does, but counts siblings for each.
            counts = compound.count(":nth") + compound.count("-of-type")
            self.budget -= (5 + tags // 20) * (1 + compound.count(",") + counts * tags // 40)
            try:
                found = self._tree.document.css(compound) if self.budget > 0 else []
            except SelectolaxError:
                found = []
            self._matched[compound] = {node.mem_id for node in found}
            self.budget -= len(found) // 4
        return self._matched[compound]
