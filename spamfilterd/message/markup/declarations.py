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
_WHOLE = re.compile(r"""(?:[^"'(/\\]++|"[^"\\\n]*+"|'[^'\\\n]*+'|\([^()]*+\)|/(?!\*))*+""")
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


@lru_cache(maxsize=1024)
def _read_short_block(block: str, quirks: bool) -> Declarations:
    read = _READ_IF_WHOLE[quirks]
    found = tuple(filter(None, map(read, block.split(";"))))
    if _BROKEN in found:  # a semicolon in a string, comment or URL
        found = tuple([_read_one(quirks, declaration) for declaration in _DECLARATION.findall(block)])
    return merged(found)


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


def _read_if_whole(quirks: bool, piece: str) -> Declarations | None:
    """Takes the text between two semicolons. Gives None if it sets nothing."""
    if not _WHOLE.fullmatch(piece):
        return _BROKEN
    found = _read_one(quirks, piece)
    return found if found.normal or found.important else None


def _read_one(quirks: bool, declaration: str) -> Declarations:
    facts, is_important = read_declaration(declaration, quirks)
    is_indirect = bool(facts) and bool(_INDIRECT.search(declaration.lower()))
    return Declarations((), facts, is_indirect) if is_important else Declarations(facts, (), is_indirect)


_BROKEN = Declarations((), (), False)
_READ_IF_WHOLE = [lru_cache(maxsize=1024)(partial(_read_if_whole, quirks)) for quirks in (False, True)]
_shared = lru_cache(maxsize=1024)(Declarations)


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
    value, important = _IMPORTANT.subn("", " ".join(_URL.sub("url()", value).split()))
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
    return tuple(zip(facts, found if len(facts) > 1 else [found], strict=True)), bool(important)
