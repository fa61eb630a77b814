"""Reads a page's style sheets, and finds the declarations that apply to an element. Never fails."""

import re
from collections.abc import Iterator, Mapping
from operator import itemgetter

from selectolax.lexbor import LexborNode

from spamfilterd.message.markup.declarations import COMMENT, STRING, Declarations, read_declarations
from spamfilterd.message.markup.media import media_applies
from spamfilterd.message.markup.selectors import Matcher, read_selectors
from spamfilterd.message.markup.tree import Tree

_UP_TO_BRACE = re.compile(rf"""((?:[^{{}}"'/\\]++|{STRING}|{COMMENT}|\\.?|/)*+)([{{}}]|\Z)""", re.DOTALL)
_NOT_PRELUDE = re.compile(
    rf"""{COMMENT}|<!--|-->|@(?:import|charset|namespace|layer)(?:[^;"'(]++|{STRING}|\([^()]*+\))*+;""", re.DOTALL
)

_Steps = tuple[tuple[str, str], ...]
_Rule = tuple[tuple[int, int, int], int, _Steps]  # specificity, number of its block, what is left to match


class Sheets:
    """The rules of a page, filed under the id, class or tag that each needs, so that an element meets few of them."""

    def __init__(self, tree: Tree) -> None:
        self._quirks = tree.quirks
        self._matcher = Matcher(tree)
        self._blocks: list[str | Declarations] = []  # read on first use
        self._candidates: dict[tuple[str, str | None, str | None], list[tuple[_Steps, Declarations]]] = {}
        self.rules: dict[str, list[_Rule]] = {}
        for element in tree.document.tags("style"):
            attributes = element.attributes
            is_css = (attributes.get("type") or "text/css").lower() == "text/css"
            if is_css and media_applies(attributes.get("media") or ""):
                for prelude, block in _split_rules(element.text(deep=False)):
                    for key, specificity, steps in read_selectors(prelude, tree.quirks):
                        self.rules.setdefault(key, []).append((specificity, len(self._blocks), steps))
                    self._blocks.append(block)

    @property
    def overloaded(self) -> bool:
        """Whether some rules were left out for lack of time."""
        return self._matcher.budget <= 0

    def matching(self, node: LexborNode, tag: str, attributes: Mapping[str, str | None]) -> list[Declarations]:
        """From the weakest to the strongest."""
        names = (tag, attributes.get("class"), attributes.get("id"))
        matcher = self._matcher
        if matcher.budget <= 0:
            return []
        candidates = self._candidates.get(names)
        if candidates is None:
            candidates = self._candidates[names] = self._find_candidates(*names)
        if not candidates:
            return []
        matcher.budget -= len(candidates)
        return [declarations for steps, declarations in candidates if not steps or matcher.matches(node, steps)]

    def _find_candidates(self, tag: str, classes: str | None, id_: str | None) -> list[tuple[_Steps, Declarations]]:
        keys = {"*", tag}
        if classes:
            keys.update([f".{name}" for name in (classes.lower() if self._quirks else classes).split()])
        if id_:
            keys.add(f"#{id_.lower() if self._quirks else id_}")
        rules = [rule for key in keys for rule in self.rules.get(key, ())]
        self._matcher.budget -= len(rules)
        candidates = []
        for _, number, steps in sorted(rules, key=itemgetter(0, 1)):
            block = self._blocks[number]
            if isinstance(block, str):
                block = self._blocks[number] = read_declarations(block, self._quirks)
            if block.normal or block.important:
                candidates.append((steps, block))
        return candidates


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
            prelude = _NOT_PRELUDE.sub("", text).strip()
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
