"""Puts text that a direction override shows backwards into the order in which it is read. Never fails."""

import re

_OVERRIDE = "\u202e"
_CONTROL = re.compile("([\u202a-\u202e\u2066-\u2069])")
_CLOSERS = "\u202c\u2069"
_DEPTH_LIMIT = 125  # UAX 9, BD2
_RIGHT_TO_LEFT_LETTER = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER = re.compile(r"[^\W\d_]")
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")


def undo_overrides(text: str) -> str:
    """An override lasts to the end of its line. Hebrew and Arabic under one read as they are written, so they stay."""
    return "\n".join([_in_reading_order(line) if _OVERRIDE in line else line for line in text.split("\n")])


def _in_reading_order(line: str) -> str:
    first, *rest = _CONTROL.split(line)
    stack: list[tuple[bool, list[str]]] = [(False, [first])]  # whether each open span is reversed, and its pieces

    def close() -> None:
        is_reversed, pieces = stack.pop()
        stack[-1][1].append("".join(pieces[::-1] if is_reversed else pieces))

    is_latin = 2 * len(_RIGHT_TO_LEFT_LETTER.findall(line)) < len(_LETTER.findall(line)) + 1
    for control, run in zip(rest[::2], rest[1::2], strict=True):
        if control in _CLOSERS:
            if len(stack) > 1:
                close()
        elif len(stack) < _DEPTH_LIMIT:
            stack.append((control == _OVERRIDE and is_latin, []))
        is_reversed, pieces = stack[-1]
        is_backwards = is_reversed and 2 * len(_RIGHT_TO_LEFT_LETTER.findall(run)) <= len(_LETTER.findall(run))
        pieces.append(run[::-1].translate(_MIRRORED) if is_backwards else run)
    while len(stack) > 1:
        close()
    return "".join(stack[0][1])
