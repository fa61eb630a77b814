"""HTML to the text that a reader sees, and its links. Never fails, and takes time in proportion to the input.

One pattern splits the page into tags and text, as a browser's tokenizer would (HTML 13.2.5). No tree is built, and
nesting is followed only in pages that may hide text.
"""

import html
import re
from functools import lru_cache
from typing import NamedTuple

from spamfilterd.message.hiding import blank_hidden
from spamfilterd.message.suspicion import may_hide

_TAG = re.compile(
    r"""<(?:
        (?=[sStT][tTcCiI])(?i:
            style(?![^\s/>])[^>]*+>?([^<]*+(?:<(?!/style)[^<]*+)*)
            | script(?![^\s/>])[^<]*+(?:<(?!/script)[^<]*+)*
            | title(?![^\s/>])[^<]*+(?:<(?!/title|body)[^<]*+)*
        )
        | (/?[a-zA-Z][^\s/>]{0,30}+) (?: > | ([^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+)*) >? )
        | !--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*(?:--!?>)?)
        | [!?/][^>]*+>?
    )""",
    re.VERBOSE | re.ASCII,
)
_TARGET = re.compile(r"""=(?i:(?<=href=)|(?<=src=)|(?<=href =)|(?<=src =))[\s"']*+(?!cid:|data:|#)([^\s"']++)""")
_LETTER = re.compile(r"[^\W_]")
_ALT = re.compile(r"""\balt=(?:"([^"]*+)"|'([^']*+)')""", re.IGNORECASE)
_BARE_AMPERSAND = re.compile(r"&(?!#|\w{1,8};)")
_LONG_NUMBER = re.compile(r"&#0*(\d{1,8})\d*+")

_PREVIEW_LETTERS = 200  # most honest newsletters hide a line for the message list to show
_BLOCKS = frozenset((
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "div", "dl", "dt", "fieldset",
    "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol",
    "option", "p", "pre", "section", "table", "tr", "ul",
))  # fmt: skip


class Page(NamedTuple):
    text: str
    links: list[str]
    marks: list[str]


@lru_cache(maxsize=512)
def _separator(tag: str | None) -> str:
    """CR stands for a break that is seen, until the source's own line breaks are out of the way."""
    name = (tag or "").lower()
    if name == "blockquote":
        return "\r> "
    name = name.removeprefix("/")
    return "\r" if name in _BLOCKS else " " if name in ("td", "th") else ""


def read_page(source: str) -> Page:
    if "\r" in source:
        source = source.replace("\r\n", "\n").replace("\r", "\n")
    pieces = _TAG.split(source)
    runs, tags, attributes = pieces[::4], pieces[2::4], pieces[3::4]
    # A line break in the source is only a space, except in preformatted text.
    source_break = "\n" if "pre" in tags or "PRE" in tags else " "
    sheet = " ".join(filter(None, pieces[1::4])).lower()
    distinct = list(dict.fromkeys(filter(None, attributes)))
    all_attributes = " ".join(distinct)
    marks = []

    flow = [""] * (2 * len(runs) - 1)
    flow[::2] = runs
    flow[1::2] = map(_separator, tags)
    everything = flow
    if may_hide(tags, attributes, distinct, sheet):
        flow = flow.copy()
        hidden = _unescape(blank_hidden(flow, tags, attributes, sheet))
        if sum(map(str.isalnum, hidden)) > _PREVIEW_LETTERS:
            marks.append("hidden-text")
    text = _unescape("".join(flow).replace("\n", source_break).replace("\r", "\n"))
    if not _LETTER.search(text):
        if any(tag and tag.lower() == "img" for tag in tags):
            marks.append("image-only")
            everything = [f"{a or b}\r" for a, b in _ALT.findall(all_attributes)]
        text = _unescape("".join(everything))  # nobody sends a blank page, so more likely we misread its styles
    links = " ".join(_TARGET.findall(all_attributes))
    if "&" in links:  # in a URL, "&copy=1" is no entity
        links = _unescape(_BARE_AMPERSAND.sub("&amp;", links))
    return Page(text, links.split(), marks)


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    if "&#" in text:
        text = _LONG_NUMBER.sub(r"&#\1", text)  # int() refuses thousands of digits
    return html.unescape(text.replace("&nbsp;", " "))
