"""Reads what a calendar program shows of an invitation (RFC 5545). Never fails."""

import re

_FOLD = re.compile(r"\n[ \t]")
_SHOWN = re.compile(
    r'\n(?:SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL|X-ALT-DESC)(?:;(?:[^:"\n]++|"[^"\n]*+")*+)?:(.*)', re.IGNORECASE
)
_ALARM = re.compile(r"\nBEGIN:VALARM(?:\n(?!END:|BEGIN:).*+)*+", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(.)")


def invite_texts(source: str) -> list[str]:
    """The title, description and place of each event, each once. A description may be HTML."""
    unfolded = _ALARM.sub("", _FOLD.sub("", "\n" + source.replace("\r", "")))
    values = dict.fromkeys(_SHOWN.findall(unfolded))
    return [_ESCAPE.sub(lambda pair: "\n" if pair[1] in "nN" else pair[1], value) for value in values]
