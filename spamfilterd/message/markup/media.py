"""Tells whether a media query holds for a desktop window with a light theme. Never fails: an invalid one does not."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from spamfilterd.message.markup.values import WINDOW_HEIGHT, WINDOW_WIDTH, read_length

_QUERY = re.compile(r"(?:only\s++|(not)\b\s*+)?([a-z]++)?\s*+((?:(?:and|or)?\s*+\([^()]*+\)\s*+)*+)")
_CONDITION = re.compile(r"\(([^()]*+)\)")
_COMPARISON = re.compile(r"([<>]=?|=)")
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq,
}  # fmt: skip
_SIZES = {
    "width": WINDOW_WIDTH, "height": WINDOW_HEIGHT, "color": 8, "monochrome": 0, "pixel-ratio": 1, "resolution": 1,
}  # fmt: skip
_KEYWORDS = {
    "orientation": "landscape", "prefers-color-scheme": "light", "prefers-reduced-motion": "no-preference",
    "hover": "hover", "any-hover": "hover", "pointer": "fine", "any-pointer": "fine", "forced-colors": "none",
}  # fmt: skip


def media_applies(queries: str) -> bool:
    return not queries.strip() or any(_holds(query.strip()[:200]) for query in queries.lower().split(","))


@lru_cache(maxsize=256)
def _holds(query: str) -> bool:
    found = _QUERY.fullmatch(query)
    if not found or not query:
        return False
    negated, medium, conditions = found.groups()
    combine = any if " or " in conditions else all
    holds = medium in (None, "all", "screen") and combine(map(_condition_holds, _CONDITION.findall(conditions)))
    return holds != bool(negated)


def _condition_holds(condition: str) -> bool:
    name, colon, value = (part.strip() for part in condition.replace("device-", "").partition(":"))
    if name in _KEYWORDS:
        return not colon or value == _KEYWORDS[name]
    if colon:
        name = name.removeprefix("-webkit-")
        comparison = {"min-": ">=", "max-": "<="}.get(name[:4])
        name = f"{name[4:]}{comparison}{value}" if comparison else f"{name}={value}"
    terms = [term.strip() for term in _COMPARISON.split(name)]
    sizes = [_SIZES.get(term, read_length(term.removesuffix("dppx"), True)) for term in terms[::2]]
    if len(sizes) == 1:
        return bool(sizes[0])
    return all(
        left is not None and right is not None and _OPERATORS[comparison](left, right)
        for left, comparison, right in zip(sizes, terms[1::2], sizes[1:], strict=False)
    )
