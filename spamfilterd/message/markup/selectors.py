"""Matches CSS selectors against the elements of one page, within a budget. Never fails: an invalid one matches nothing.

lexbor matches each compound selector, such as `td.note[lang]`. The combinators between them are followed here, because
lexbor backtracks without limit: `.x div div div div` takes it minutes on deeply nested tags.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from spamfilterd.message.markup.tree import Tree

MATCH_BUDGET = 20  # elements looked at for each tag of the page
_LEAST_BUDGET = 2000
_SELECTOR_LENGTH = 500
_STEP_LIMIT = 20

_BRACKETED = r"\[[^\[\]]*+\]|\((?:[^()]++|\([^()]*+\))*+\)|\\[0-9a-fA-F]{1,6} ?|\\."
_SELECTOR = re.compile(rf"(?:[^,\[(\\]++|{_BRACKETED})++")
_STEP = re.compile(rf"\s*+([>+~]?)\s*+((?:[^\s>+~\[(\\]++|{_BRACKETED})++)")
_ARGUMENTS = re.compile(r"\[[^\]]*+\]|\(.*\)|\\.")
_NESTED_COMBINATOR = re.compile(r":(?:has\(|(?:is|not|where)\(.*?[\w\])*](?:\s++[\w.#\[*:]|\s*+~))|\sof\s")
_QUOTED_OR_ESCAPED = re.compile(r"\[[^\[\]]*+\]|\([^()]*+\)|\\.")
_INVALID = re.compile(
    r"""[.#][\d\s,] | [!$%^=?/;] | (?:\A|,)\s*+(?:,|\Z) | :(?!:|-webkit-|first-|last-|only-|nth-|focus|any-link|link
    |visited|hover|active|target|before|after|root|empty|checked|disabled|enabled|not|is|where|has|lang|host|marker
    |selection|placeholder|backdrop|file-selector-button)""",
    re.VERBOSE | re.IGNORECASE,
)
_NAME = re.compile(r"[.#]?[\w-]++")
_PLAIN = re.compile(r"[.#]?(?!\d)[\w-]++")
_PLAIN_SPECIFICITY = {"#": (1, 0, 0), ".": (0, 1, 0)}
_PARENT: Callable[[LexborNode], LexborNode | None] = attrgetter("parent")
_TYPE = re.compile(r"(?:^|::)[a-zA-Z]")


Steps = tuple[tuple[str, str], ...]  # each compound with the combinator before it


class Selector(NamedTuple):
    key: str  # a `#id`, `.class` or tag that the element must have, or `*`
    ancestor_key: str  # a `#id` or `.class` that one of its ancestors must have, or nothing
    specificity: tuple[int, int, int]
    steps: Steps  # none if the key is all there is


def read_selectors(prelude: str, quirks: bool) -> list[Selector]:
    """The selectors of a comma-separated list, or none if one is invalid. In quirks mode, names have no case."""
    texts = [prelude]
    if "," in prelude:
        texts = _SELECTOR.findall(prelude)
        if _INVALID.search(_QUOTED_OR_ESCAPED.sub("x", prelude)):
            return []
    return [found for text in texts if len(text) < _SELECTOR_LENGTH and (found := _read_selector(text.strip(), quirks))]


@lru_cache(maxsize=1024)
def _read_selector(text: str, quirks: bool) -> Selector | None:
    if _PLAIN.fullmatch(text):
        return Selector(_key_of(text, quirks), "", _PLAIN_SPECIFICITY.get(text[0], (0, 0, 1)), ())
    steps = _STEP.findall(text)
    if not 0 < len(steps) <= _STEP_LIMIT or steps[0][0] or _NESTED_COMBINATOR.search(text):
        return None
    counted = [_ARGUMENTS.sub(lambda found: "." * (found[0][0] == "["), compound) for _, compound in steps]
    specificity = (
        text.count("#") - sum(found.count("#") for found in _ARGUMENTS.findall(text) if found[0] != "("),
        sum(compound.count(".") + compound.count(":") - compound.count(":where") for compound in counted),
        sum(len(_TYPE.findall(compound)) for compound in counted),
    )
    keys = [_key_of(compound, quirks) for _, compound in steps]
    ancestors = [key for key, (after, _) in zip(keys, steps[1:], strict=False) if key[0] in ".#" and after in ("", ">")]
    return Selector(keys[-1], min(ancestors, default=""), specificity, () if text == "*" else tuple(steps))


def _key_of(compound: str, quirks: bool) -> str:
    names = [] if "\\" in compound else _NAME.findall(_ARGUMENTS.sub("", compound).partition(":")[0])
    key = min(names, default="*")  # `#` and `.` sort before letters
    return key.lower() if quirks or key[0] not in ".#" else key


class Matcher:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._matched: dict[str, set[int]] = {}
        self._reaches: dict[tuple[Steps, str], dict[int, bool]] = {}
        self.budget = _LEAST_BUDGET + MATCH_BUDGET * tree.tags

    def may_match(self, steps: Steps) -> bool:
        """Whether the page has an element for each step. This must be asked before `matches`."""
        return all(self._elements(compound) for _, compound in steps)

    def matches(self, node: LexborNode, steps: Steps) -> bool:
        """Whether the element matches a selector. No combinator is followed once the budget is spent."""
        combinator, compound = steps[-1]
        if node.mem_id not in self._matched[compound]:
            return False
        if len(steps) == 1:
            return True
        earlier = steps[:-1]
        neighbour = self._previous_element if combinator in ("+", "~") else _PARENT
        other = neighbour(node)
        if combinator in ("+", ">"):
            self.budget -= 1
            return other is not None and self.budget > 0 and self.matches(other, earlier)
        # Elements share most of their ancestors, so the answer is noted on each one passed.
        known = self._reaches.setdefault((earlier, combinator), {})
        passed, found = [], None
        while other is not None and self.budget > 0 and (found := known.get(other.mem_id)) is None:
            self.budget -= 1
            passed.append(other.mem_id)
            if found := self.matches(other, earlier):
                break
            other = neighbour(other)
        known.update(dict.fromkeys(passed, bool(found)))
        return bool(found)

    def _previous_element(self, node: LexborNode) -> LexborNode | None:
        other = node.prev
        while other is not None and not other.is_element_node:
            self.budget -= 1
            other = other.prev if self.budget > 0 else None
        return other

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
