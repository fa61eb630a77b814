"""Reads a block of CSS declarations into the few facts that decide whether text can be seen.

Never fails. As in a browser, an invalid declaration is dropped, so that an earlier one still holds.
"""

import re
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import msgspec

from spamfilterd.message.markup.properties import PROPERTIES

INHERIT = "inherit"
UNRESOLVED = "var"  # a fact that uses var() has this and the whole declaration as its value

Facts = tuple[tuple[str, Any], ...]

STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
COMMENT = r"/\*.*?(?:\*/|\Z)"
_DECLARATION = re.compile(rf"""(?:[^;"'(/\\]++|{STRING}|{COMMENT}|\([^()]*+\)|\\.|[(/])++""", re.DOTALL)
# Without comments, escapes or semicolons inside a value, the few declarations that matter can be picked out at once.
_SIMPLE_BLOCK = re.compile(
    r"""(?:[^"'(/\\]++|"[^";\\\n]*+"|'[^';\\\n]*+'|\([^();/]*+(?:/(?!\*)[^();/]*+)*+\)|/(?!\*))*+"""
)
_RELEVANT = re.compile(rf";[ \t\r\n\f]*+((?:{'|'.join(PROPERTIES)}|--[^:;]*+)\s*+:[^;]*+)")
_COMMENT = re.compile(COMMENT, re.DOTALL)
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])(?![0-9a-f]{4}) ?|([g-z-]))")
_IMPORTANT = re.compile(r"!\s*+important\Z")
_INDIRECT = re.compile(r"--|var\(|inherit|initial|unset|revert|\\")
_URL = re.compile(r"url\([^)]*+\)?")

CACHED_LENGTH = 1000  # longer text is read afresh, so that the caches stay small
_VALUE_LENGTH = 200
_RESETS = ("initial", "unset", "revert", "revert-layer")


class Declarations(msgspec.Struct, frozen=True, eq=False, gc=False):
    """Compared by identity, which is quick. Equal ones are mostly the same object."""

    normal: Facts
    important: Facts
    is_indirect: bool  # it has custom properties, var() or keywords such as `inherit`, which take longer to resolve


def read_declarations(block: str, quirks: bool) -> Declarations:
    if len(block) < CACHED_LENGTH:
        return _read_short_block(block, quirks)
    return merged([_read_one(quirks, declaration) for declaration in _DECLARATION.findall(block)])


@lru_cache(maxsize=4096)
def _read_short_block(block: str, quirks: bool) -> Declarations:
    is_simple = _SIMPLE_BLOCK.fullmatch(block)
    pieces = _RELEVANT.findall(f";{block.lower()}") if is_simple else _DECLARATION.findall(block)
    return merged(map(_READ_ONE[quirks], pieces))


def merged(each: Iterable[Declarations]) -> Declarations:
    """As one block. Takes them from the weakest to the strongest."""
    normal: dict[str, Any] = {}
    important: dict[str, Any] = {}
    is_indirect = False
    for one in each:
        normal.update(one.normal)
        if one.important:
            important.update(one.important)
        is_indirect |= one.is_indirect
    return _shared(tuple(normal.items()), tuple(important.items()), is_indirect)


def _read_one(quirks: bool, declaration: str) -> Declarations:
    facts, is_important = read_declaration(declaration, quirks)
    is_indirect = bool(facts) and bool(_INDIRECT.search(declaration.lower()))
    return Declarations((), facts, is_indirect) if is_important else Declarations(facts, (), is_indirect)


_READ_ONE = [lru_cache(maxsize=4096)(partial(_read_one, quirks)) for quirks in (False, True)]
_shared = lru_cache(maxsize=4096)(Declarations)


def read_declaration(declaration: str, quirks: bool) -> tuple[Facts, bool]:
    """The facts that one declaration sets, and whether it is !important."""
    declaration = declaration.lower()
    if "/*" in declaration:
        declaration = _COMMENT.sub(" ", declaration)
    if "\\" in declaration:
        declaration = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)).lower(), declaration)
    name, _, value = declaration.partition(":")
    name = name.strip(" \t\r\n\f")
    if name not in PROPERTIES and not name.startswith("--"):
        return (), False
    if not value.isascii():  # so that Python takes no other character for a space
        value = value.encode("ascii", "replace").decode()
    value = " ".join((_URL.sub("url()", value) if "url(" in value else value).split())
    value, important = _IMPORTANT.subn("", value) if "!" in value else (value, 0)
    value = value.rstrip()[:_VALUE_LENGTH]
    if name.startswith("--"):
        return ((name[:_VALUE_LENGTH], value),), bool(important)
    read, facts = PROPERTIES[name]
    if "var(" in value:
        return tuple((fact, (UNRESOLVED, f"{name}:{value}")) for fact in facts), bool(important)
    if value == INHERIT or value in _RESETS:
        return tuple((fact, "initial" if value == "initial" else INHERIT) for fact in facts), bool(important)
    found = read(value, quirks)
    if found is None:
        return (), False
    return ((facts[0], found),) if len(facts) == 1 else tuple(zip(facts, found, strict=True)), bool(important)
