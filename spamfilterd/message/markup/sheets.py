"""Reads a page's style sheets, and finds the declarations that apply to an element. Never fails."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from spamfilterd.message.markup.declarations import (
    CACHED_LENGTH,
    COMMENT,
    STRING,
    Declarations,
    merged,
    read_declarations,
)
from spamfilterd.message.markup.media import media_applies
from spamfilterd.message.markup.selectors import Matcher, Selector, Steps, read_selectors
from spamfilterd.message.markup.tree import RENAMED, Tree

_UP_TO_BRACE = re.compile(rf"""((?:[^{{}}"'/\\]++|{STRING}|{COMMENT}|\\.?|/)*+)([{{}}]|\Z)""", re.DOTALL)
_NOT_PRELUDE = re.compile(
    rf"""{COMMENT}|<!--|-->|@(?:import|charset|namespace|layer(?=[^;@]*+;))(?:[^;"'(]++|{STRING}|\([^()]*+\))*+;?""",
    re.DOTALL,
)

_RULES_KEPT_APART = 8  # more are merged into one, so that the next such element costs no more than any other
_CACHED_SHEET = 32 * 1024  # characters. A sender's mail mostly has the same sheet each time.

_Rule = tuple[tuple[int, int, int], int, Selector, str]  # specificity, place in the page, selector, declarations
_Names = tuple[str, str | None, str | None]  # an element's tag, classes and id
_Candidates = list[tuple[Steps, Declarations]]


class _Index(NamedTuple):
    rules: dict[str, list[_Rule]]  # by their selectors' keys
    ancestor_keys: set[str]
    classes: set[str]  # that any key names, without the dot


class Sheets:
    """The rules of a page, filed under the id, class or tag that each needs, so that an element meets few of them."""

    def __init__(self, tree: Tree) -> None:
        self._quirks = tree.quirks
        self._matcher = Matcher(tree)
        self._seen: set[str] = set()  # the ancestor keys that elements have had so far
        self._certain: dict[_Names, tuple[Declarations, ...]] = {}
        self._conditional: dict[_Names, _Candidates] = {}
        sheets = [style.text(deep=False) for style in tree.document.tags("style") if _applies(style.attributes)]
        index = _cached_index if sum(map(len, sheets)) + len(sheets) < _CACHED_SHEET else _index
        self._rules, self._ancestor_keys, self._classes = index(tuple(sheets), tree.quirks)
        self.keys = self._rules.keys()

    @property
    def overloaded(self) -> bool:
        """Whether some rules were left out for lack of time."""
        return self._matcher.budget <= 0

    def matching(self, node: LexborNode, tag: str, attributes: Mapping[str, str | None]) -> tuple[Declarations, ...]:
        """From the weakest to the strongest. Ancestors that have a class or an id must be asked about first."""
        # Most classes and ids are for other screens or programs, and no rule in force names them.
        if classes := attributes.get("class"):
            classes = classes.lower() if self._quirks else classes
            if self._classes.isdisjoint(classes.split()):
                classes = None
        if id_ := attributes.get("id"):
            id_ = f"#{id_.lower() if self._quirks else id_}"
            if id_ not in self._rules and id_ not in self._ancestor_keys:
                id_ = None
        names = (tag, classes, id_)
        if (certain := self._certain.get(names)) is not None:
            return certain
        matcher = self._matcher
        if matcher.budget <= 0:
            return ()
        candidates = self._conditional.get(names) or self._find_candidates(tag, classes, id_)
        if not candidates:
            self._certain[names] = ()
            return ()
        matcher.budget -= len(candidates)
        found = tuple([block for steps, block in candidates if not steps or matcher.matches(node, steps)])
        if len(found) > _RULES_KEPT_APART:
            found = (merged(found),)
        if any(map(itemgetter(0), candidates)):
            self._conditional[names] = candidates
        else:
            self._certain[names] = found
        return found

    def _find_candidates(self, tag: str, classes: str | None, id_key: str | None) -> _Candidates:
        """The rules that an element of these names may match, from the weakest to the strongest."""
        keys = {"*", tag.rstrip(RENAMED)}
        if classes or id_key:
            keys.update([f".{name}" for name in (classes or "").split()], [id_key or "*"])
            if awakened := (keys & self._ancestor_keys) - self._seen:
                self._seen |= awakened
                self._certain.clear()
                self._conditional.clear()
        rules: list[_Rule] = []
        for key in keys:
            rules += self._rules.get(key, ())
        rules.sort()
        matcher = self._matcher
        matcher.budget -= len(rules)
        candidates = []
        for _, _, (_, ancestor_key, _, steps), text in rules:
            if matcher.budget > 0 and (not ancestor_key or ancestor_key in self._seen):
                matcher.budget -= len(text) // 20 if len(text) >= CACHED_LENGTH else 0
                block = read_declarations(text, self._quirks)
                if (block.normal or block.important) and (not steps or matcher.may_match(steps)):
                    candidates.append((steps, block))
        return candidates


def _applies(attributes: Mapping[str, str | None]) -> bool:
    is_css = (attributes.get("type") or "text/css").lower() == "text/css"
    return is_css and media_applies(attributes.get("media") or "")


def _index(sheets: tuple[str, ...], quirks: bool) -> _Index:
    rules: dict[str, list[_Rule]] = {}
    ancestor_keys = set()
    for place, (prelude, text) in enumerate(chain.from_iterable(map(_split_rules, sheets))):
        for selector in read_selectors(prelude, quirks):
            rules.setdefault(selector.key, []).append((selector.specificity, place, selector, text))
            ancestor_keys.add(selector.ancestor_key)
    return _Index(rules, ancestor_keys, {key[1:] for key in chain(rules, ancestor_keys) if key.startswith(".")})


_cached_index = lru_cache(maxsize=8)(_index)


def _split_rules(sheet: str) -> Iterator[tuple[str, str]]:
    """The selectors and the declarations of each rule that is in force. Nested rules are left out."""
    skipped = 0  # how many blocks that do not apply are open
    selectors = None  # of the open rule
    for text, brace in _UP_TO_BRACE.findall(sheet):
        if skipped:
            skipped += 1 if brace == "{" else -1
        elif selectors is not None:
            yield selectors, text
            if brace == "{":
                skipped = 1
            else:
                selectors = None
        elif brace == "{":
            prelude = (_NOT_PRELUDE.sub("", text) if "/" in text or ";" in text or "--" in text else text).strip()
            if not prelude.startswith("@"):
                selectors = prelude
            elif not _group_applies(prelude.lower()):
                skipped = 1


def _group_applies(prelude: str) -> bool:
    if prelude.startswith("@media"):
        return media_applies(prelude.removeprefix("@media"))
    if prelude.startswith("@supports"):  # a browser has nearly all that mail asks about, but for other makers' features
        return ("-moz-" in prelude or "-ms-" in prelude) == (prelude.removeprefix("@supports").lstrip()[:3] == "not")
    return prelude.startswith("@layer")
