"""Reads the parameters of Content-Type and Content-Disposition (RFC 2045 5.1, RFC 2231). Never fails."""

import re
from urllib.parse import unquote

from spamfilterd.message.limits import HEADER_LENGTH_LIMIT

# Comments and quoted strings are matched too, so that a parameter inside one is passed over. Mailers leave out
# semicolons, and the quotes around a file name with spaces.
_PARAMETER = re.compile(
    r"""\([^()]*+\) | "[^"]*+" | ([^\s;="(]++) (?: \s*+=\s*+
    (?: "((?:[^"\\]++|\\.)*+)"? | ([^\s;]*+(?:[ \t]++[^\s;=(]++(?!\s*+=))*+) ) )?""",
    re.VERBOSE | re.ASCII,
)
_SECTION = re.compile(r"([^*]++)\*(\d{0,3})(\*?)", re.ASCII)
_QUOTED_PAIR = re.compile(r"\\(.)")


def read_parameters(value: str) -> dict[str, str]:
    """The first value of each lower-case name. Values are undecoded: Latin-1 strings, one character a byte."""
    if "=" not in value:
        return {}
    found: dict[str, str] = {}
    for name, quoted, bare in _PARAMETER.findall(value[:HEADER_LENGTH_LIMIT].replace("\n", "")):
        if quoted or bare:
            found.setdefault(name.lower(), bare or (_QUOTED_PAIR.sub(r"\1", quoted) if "\\" in quoted else quoted))
    return found | _joined_sections(found) if "*" in value else found


def _joined_sections(parameters: dict[str, str]) -> dict[str, str]:
    """`name*0`, `name*1*` and `name*` as `name`."""
    sections: dict[str, dict[int, str]] = {}
    for name, value in parameters.items():
        if section := _SECTION.fullmatch(name):
            number = int(section[2] or 0)
            if section[3] or not section[2]:  # percent-encoded, and the first opens with charset'language'
                value = unquote(value if number else value.split("'", 2)[-1], "latin-1")
            sections.setdefault(section[1], {})[number] = value
    return {name: "".join(value for _, value in sorted(values.items())) for name, values in sections.items()}
