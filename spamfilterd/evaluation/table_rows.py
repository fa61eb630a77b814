"""Splits a labelled file into rows of cells, whatever separates them. A fault raises UserError naming the line."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

import webencodings

from spamfilterd.errors import UserError

FILE_LIMIT = 1 << 30  # bytes
SPACE = " "  # as in an index: one gap between the label and a path, which may hold spaces itself

_SEPARATORS = (",", ";", "\t", "|", SPACE)
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 500


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def word(self, column: int) -> str:
        return as_word(self.cell(column))


def as_word(cell: str) -> str:
    """A label or a column's name, in the form that is compared. Spreadsheets write 1 as 1.0, or as '1."""
    word = unicodedata.normalize("NFKC", cell).strip().strip("\"'\ufeff").rstrip(".:").casefold()
    return re.sub(r"(?<=\d)[.,]0+$", "", word) if word.endswith("0") else word


def read_rows(path: str, is_label: Callable[[str], bool]) -> tuple[list[Row], str]:
    """The rows that are not blank, and the separator: the one that sets a label apart on the most rows."""
    text = _read_text(path)
    csv.field_size_limit(FILE_LIMIT)

    def labelled_rows(separator: str) -> int:
        sample = itertools.islice(_split(text[:_SAMPLE_CHARACTERS], separator, is_label, strict=False), _SAMPLE_ROWS)
        return sum(len(row.cells) > 1 and any(is_label(as_word(cell)) for cell in row.cells) for row in sample)

    separator = max(_SEPARATORS, key=labelled_rows)
    rows = _split(text, separator, is_label, strict=True)
    try:
        return [row for row in rows if any(map(str.strip, row.cells))], separator
    except csv.Error as error:
        raise UserError(
            f'{path}: line {error}: a quoted text does not end at its closing quote; write a quote inside it as ""'
        ) from error


def _read_text(path: str) -> str:
    with open(path, "rb") as file:
        data = file.read(FILE_LIMIT + 1)
    if len(data) > FILE_LIMIT:
        raise UserError(f"{path} is over 1 GB; evaluate a part of it")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"\xfd7zXZ")):
        raise UserError(f"{path} is a spreadsheet or an archive; save it as CSV, or unpack it")
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]  # a byte order mark overrides UTF-8
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from error
    if "\0" in text[:4]:
        raise UserError(f"{path}: line 1 is not UTF-8; save the file as UTF-8")
    return text.rstrip("\x1a")


def _split(text: str, separator: str, is_label: Callable[[str], bool], *, strict: bool) -> Iterator[Row]:
    """Raises csv.Error, whose text is the number of the line where the bad row starts."""
    lines = io.StringIO(text, newline=None)
    if separator == SPACE:
        for number, line in enumerate(lines, 1):
            first, last = line.strip().split(maxsplit=1), line.strip().rsplit(maxsplit=1)
            path_first = len(first) > 1 and not is_label(as_word(first[0])) and is_label(as_word(last[1]))
            yield Row(number, [cell.strip('"') for cell in (last if path_first else first)])
        return
    quote = None if separator == "\t" and _has_bare_quotes(text) else '"'
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, quotechar=quote)
    start = 1
    try:
        for cells in reader:
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(start) from error


def _has_bare_quotes(text: str) -> bool:
    """Tab-separated files come with and without quoting. Without it, a quote may stand inside an unquoted cell."""
    return bool(re.search(r'(?m)(?:^|\t)"[^"\t\n]*+"[^"\t\r\n]', text))
