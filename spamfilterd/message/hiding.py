"""Follows the nesting of a page's tags to tell which runs of text a reader cannot see.

Never fails, and takes time in proportion to the number of tags however they nest.
"""

from collections import defaultdict

from spamfilterd.message.styles import Look, read_rules, read_style, restyled

_VOID = frozenset(("area", "base", "br", "col", "embed", "head", "hr", "html", "img", "input", "link", "meta", "wbr"))
_CELLS = ("td", "th")
_ENDS_PARAGRAPH = ("blockquote", "center", "div", "dl", "form", "h1", "h2", "h3", "h4", "ol", "p", "pre", "table", "ul")
# HTML lets some end tags be left out: each of these ends the elements named first, inside the nearest named second.
_IMPLIED_ENDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **dict.fromkeys(_ENDS_PARAGRAPH, (("p",), _CELLS)),
    **dict.fromkeys(("dd", "dt"), (("dd", "dt"), ("dl",))),
    "li": (("li",), ("ul", "ol")),
    "a": (("a",), _CELLS),
    "option": (("option",), ()),
}
# Each part of a table ends all that is open inside its nearest possible parent, and is ignored outside a table.
_FRAME = ("tr", "tbody", "thead", "tfoot", "table")
_TABLE_PARENTS = {"td": _FRAME, "th": _FRAME, "tr": _FRAME[1:], **dict.fromkeys((*_FRAME[1:4], "caption"), _FRAME[4:])}


def blank_hidden(flow: list[str], tags: list[str | None], attributes: list[str | None], sheet: str) -> str:
    """Takes the hidden text out of `flow`, and returns it.

    `flow` holds the runs of text and, between them, the break that each tag makes. End tags start with a slash, and
    None stands for a comment.
    """
    rules = read_rules(sheet)
    # Text after </body> still belongs to the body.
    names = {tag: name for tag in set(tags) if tag and (name := tag.lower()) not in _VOID and name != "/body"}
    looks: dict[tuple[str, str | None, Look], Look] = {}
    look = Look()
    stack = [("", look)]  # each open element, with the look outside it
    depths: defaultdict[str, list[int]] = defaultdict(list)  # where on the stack each name is open
    tables = depths["table"]
    taken = []

    def close(depth: int) -> Look:
        while True:
            name, outside = stack.pop()
            if depths[name].pop() == depth:
                return outside

    for number, tag in enumerate(map(names.get, tags)):  # type: ignore[arg-type]
        if tag is None or (not tables and tag in _TABLE_PARENTS):
            pass
        elif tag[0] == "/":
            opened = depths[tag[1:]]
            if opened and not (tables and opened[-1] < tables[-1]):  # a stray end tag stays inside its table
                if look.removed:
                    flow[2 * number + 1] = ""
                look = close(opened[-1])
        else:
            if parents := _TABLE_PARENTS.get(tag):
                while stack[-1][0] not in parents:
                    look = close(len(stack) - 1)
            elif tag in _IMPLIED_ENDS:
                ended, scopes = _IMPLIED_ENDS[tag]
                for name in ended:
                    opened = depths[name]
                    if opened and (stack[-1][0] == name or all(depths[scope][-1:] < opened[-1:] for scope in scopes)):
                        look = close(opened[-1])
            stack.append((tag, look))
            if not parents and stack[-2][0] in _FRAME:  # what strays between the cells is shown before the table
                look = stack[tables[-1]][1]
            depths[tag].append(len(stack) - 1)
            if (own := attributes[number]) or rules:
                key = (tag, own, look)
                look = looks.get(key) or looks.setdefault(key, restyled(look, read_style(tag, own or "", rules)))
        if look.hidden and (stack[-1][0] not in _FRAME or stack[tables[-1]][1].hidden):
            taken.append(flow[2 * number + 2])
            flow[2 * number + 2] = "" if look.removed or look.tiny else " "  # unseen letters still leave a gap
            if look.removed:
                flow[2 * number + 1] = ""
    return "".join(taken)
