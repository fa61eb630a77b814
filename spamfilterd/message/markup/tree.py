"""Parses HTML into a tree with lexbor, after simplifying the markup that would take it too long. Never fails.

The HTML parsing algorithm is quadratic in three things: open elements, the attributes of one tag, and unclosed
formatting elements such as <b>, which it copies into every later paragraph (HTML 13.2.4.3).
"""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

ATTRIBUTE_LIMIT = 1000  # of one tag
COPY_LIMIT = 1_500_000  # characters of formatting tags that the parser might have to copy
RENAMED = "-"  # ends the name of a formatting element that the parser is to treat as an ordinary one

_SHORT_PAGE = 16 * 1024  # characters: too few for a tag with enough attributes to be slow
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?+)*+"""
_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_UNCROWDED_TAGS = re.compile(
    rf"(?:[^<]*+<(?:[a-zA-Z][^\s/>]*+(?:{_ATTRIBUTE}){{0,{ATTRIBUTE_LIMIT}}}+[\s/]*+>|(?![a-zA-Z])))*+[^<]*+", re.ASCII
)
_FORMATTING_NAME = r"(?=[abcefinstuABCEFINSTU])(?i:[abisu]|font|strong|em|big|code|nobr|small|strike|tt)(?=[\s/>])"
_FORMATTING_START = re.compile(rf"<{_FORMATTING_NAME}{_ATTRIBUTES}", re.ASCII)
_FORMATTING_TAG = re.compile(rf"</?{_FORMATTING_NAME}", re.ASCII)
_LIKELY_TAG = re.compile(r"<[^<>]*+>?")
_DOCTYPE = re.compile(r"(?:\s++|<!--.*?-->|<\?[^>]*+>)*+(<!doctype[^>]{0,200}+>)", re.IGNORECASE | re.DOTALL | re.ASCII)


class Tree(NamedTuple):
    document: LexborHTMLParser
    quirks: bool  # whether browsers lay it out in quirks mode
    tags: int
    overloaded: bool  # whether markup was dropped


def parse_tree(source: str, tag_limit: int) -> Tree:
    """Past `tag_limit` tags, or a tag with too many attributes, the tags are dropped and the text is kept."""
    tags = source.count("<")
    end = len(source)
    if tags > tag_limit:
        tags = tag_limit
        end -= len(source.split("<", tag_limit + 1)[-1]) + 1
    if end > _SHORT_PAGE and (uncrowded := _UNCROWDED_TAGS.match(source, 0, end)):
        end = uncrowded.end()
    overloaded = source.find(">", end) >= 0  # else it only ends inside a tag, as a page that was cut short does
    if end < len(source):
        source = source[:end] + _LIKELY_TAG.sub(" ", source[end:])
    if tags * _copied_length(source) > COPY_LIMIT:
        source = _FORMATTING_TAG.sub(lambda tag: tag[0] + RENAMED, source)
    doctype = _DOCTYPE.match(source)
    document = LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)
    return Tree(document, not doctype or _is_quirks_doctype(doctype[1]), tags, overloaded)


def _copied_length(source: str) -> int:
    """The most that one paragraph can inherit: one link, and up to three of each other formatting tag."""
    link = others = 0
    for tag in set(_FORMATTING_START.findall(source)):
        if tag[1] in "aA":
            link = max(link, len(tag))
        else:
            others += len(tag)
    return link + 3 * others


@lru_cache(maxsize=32)
def _is_quirks_doctype(doctype: str) -> bool:
    """Asks the parser: only in quirks mode can a paragraph hold a table."""
    return LexborHTMLParser(f"{doctype}<p><table>").css_first("p > table") is not None
