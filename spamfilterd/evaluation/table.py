"""Finds the labels and the texts or paths in a file as people save it.

Nothing ambiguous is guessed: UserError names the line, the cause and the option that settles it.
"""

import re
from collections import Counter
from difflib import get_close_matches
from typing import NamedTuple

from spamfilterd.errors import UserError
from spamfilterd.evaluation.table_rows import SPACE, Row, as_word, read_rows

_MEANINGS = dict.fromkeys(("spam", "junk"), True) | dict.fromkeys(
    ("ham", "not spam", "not_spam", "not-spam", "non-spam", "nonspam", "legit", "legitimate"), False
)
_CODES = frozenset(("0", "1", "-1", "true", "false", "yes", "no"))
_LABEL_NAMES = frozenset(("label", "category", "class", "type", "target", "spam", "is_spam", "v1"))
_TEXT_NAMES = frozenset(("text", "message", "body", "content", "sms", "v2", "path", "file", "filename"))
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/+TZ-]*")
_SAMPLE_ROWS = 2000


class Layout(NamedTuple):
    """What the user said about the file. A column is a name, or a number from 1."""

    spam_label: str | None = None
    label_column: str | None = None
    text_column: str | None = None


class Entry(NamedTuple):
    line: int
    label: str  # as written
    spam: bool
    value: str


class Table(NamedTuple):
    entries: list[Entry]
    spaced: bool  # written as an index is
    notes: list[str]


def read_table(path: str, layout: Layout) -> Table:
    return _Reader(path, layout).read()


class _Reader:
    def __init__(self, path: str, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.spam_label = None if layout.spam_label is None else as_word(layout.spam_label)
        rows, self.separator = read_rows(path, self._is_label)
        self.rows = [row for row in rows if not self._is_comment(row)]
        if not self.rows:
            raise UserError(f"{path} has no rows; give an index (`spam PATH` a line) or a CSV of labels and texts")
        self.header = Row(0, [])

    def read(self) -> Table:
        label = self._label_column()
        meanings = self._meanings(label)
        body = self._body(label, meanings)
        text = self._text_column(body, label)
        width = len(self.header.cells) or Counter(len(row.cells) for row in body).most_common(1)[0][0]
        entries = []
        for row in body:
            word = row.word(label)
            if word not in meanings:
                if row.word(text) == self.header.word(text) and word == self.header.word(label):
                    continue  # files joined end to end
                raise self._fault(row, f"{_quoted(row.cell(label))} is not a label; write {' or '.join(meanings)}")
            if len(row.cells) <= text:
                raise self._fault(row, "there is a label and nothing else; add the text or path, or remove the line")
            if any(map(str.strip, row.cells[width:])):
                cause = f"it has more than the file's {width} columns"
                raise self._fault(row, f"{cause}; put quotes around a text that holds {self.separator!r}")
            if any(as_word(line.partition(self.separator)[0]) in meanings for line in _inner_rows(row, self.separator)):
                raise self._fault(row, "a quote opens here and swallows the rows below; close it, or remove it")
            entries.append(Entry(row.line, row.cells[label].strip(), meanings[word], row.cells[text]))
        notes = []
        if sum(map(bool, self.header.cells)) > 2 or (not self.header.cells and width > 2):
            notes.append(f"Read the columns {self._name(label)} and {self._name(text)}, and no others.")
        if self.header.cells and self.header.word(label) not in _LABEL_NAMES:
            notes.append(f"Took line {self.header.line} for the names of the columns.")
        return Table(entries, self.separator == SPACE, notes)

    def _is_label(self, word: str) -> bool:
        return word in _MEANINGS or word in _CODES or word == self.spam_label

    def _is_comment(self, row: Row) -> bool:
        if not row.cells[0].lstrip().startswith(("#", "```")):
            return False
        return self.separator == SPACE or not any(map(self._is_label, map(as_word, row.cells[1:])))

    def _label_column(self) -> int:
        if self.layout.label_column:
            return self._chosen(self.layout.label_column, "--label-column")
        sample = self.rows[:_SAMPLE_ROWS]
        words = [(column, as_word(cell)) for row in sample for column, cell in enumerate(row.cells) if len(cell) < 40]
        plain = Counter(column for column, word in words if word in _MEANINGS)
        coded = Counter(column for column, word in words if word in _CODES)
        told = Counter(column for column, word in words if word == self.spam_label)
        counts = plain if plain.total() >= max(coded.values(), default=0) / 2 and not told else told or coded
        columns = [column for column, count in counts.items() if 2 * count > max(counts.values())]
        if not columns or all(len(row.cells) < 2 for row in sample):
            advice = "each row needs `spam` or `ham` and a text or path; name another word for spam with --spam-label"
            raise self._fault(sample[0], f"found no labelled rows from here on: {advice}")
        named = [column for column in columns if sample[0].word(column) in _LABEL_NAMES - _MEANINGS.keys()]
        if len(columns) > 1 and len(named) != 1:
            numbers = " and ".join(str(column + 1) for column in sorted(columns))
            raise self._fault(sample[0], f"columns {numbers} could hold the labels; choose one with --label-column")
        return (named or columns)[0]

    def _meanings(self, column: int) -> dict[str, bool]:
        """Whether each label in the file means spam."""
        counts = Counter(row.word(column) for row in self.rows)
        if self.spam_label is None:
            if sum(counts[word] for word in _CODES) > sum(counts[word] for word in _MEANINGS):
                row = next(row for row in self.rows if row.word(column) in _CODES)
                cause = f"the label {_quoted(row.cell(column))} could mean spam or ham"
                raise self._fault(row, f"{cause}; say which label means spam, as in --spam-label 1")
            return {word: spam for word, spam in _MEANINGS.items() if word in ("spam", "ham") or counts[word]}
        others = [word for word, _ in counts.most_common() if word and word != self.spam_label]
        # A word met once, above the first spam, is the column's name.
        names = _LABEL_NAMES | {word for word in others if counts[word] == 1 and not self._is_label(word)}
        ham = [word for word in others if word not in names or counts[word] > 2][:1]
        if not counts[self.spam_label] and (not ham or sum(counts[word] > 1 for word in others) > 1):
            found = ", ".join(map(_quoted, others[:4]))
            raise UserError(f"{self.path}: no row has the label {self.spam_label!r}; --spam-label is one of {found}")
        return {self.spam_label: True} | dict.fromkeys(ham, False)

    def _body(self, label: int, meanings: dict[str, bool]) -> list[Row]:
        """The rows below any title and header."""
        first = next((n for n, row in enumerate(self.rows) if row.word(label) in meanings and len(row.cells) > 1), None)
        if first is None:
            cause = f"column {label + 1} holds no `spam` or `ham`"
            raise self._fault(self.rows[0], f"{cause}; check --label-column, or name the word with --spam-label")
        for position, row in enumerate(self.rows[:first]):
            if row.word(label) in _LABEL_NAMES and len(row.cells) > 1:
                self.header = row
                return self.rows[position + 1 :]
            if get_close_matches(row.word(label), meanings, cutoff=0.6) and len(row.word(label)) < 6:
                return self.rows[position:]  # a misspelt label, to be reported
        if first and self.separator != SPACE and sum(map(bool, self.rows[first - 1].cells)) > 1:
            self.header = self.rows[first - 1]
        return self.rows[first:]

    def _text_column(self, body: list[Row], label: int) -> int:
        if self.layout.text_column:
            column = self._chosen(self.layout.text_column, "--text-column")
            if column == label:
                raise UserError(f"{self.path}: column {column + 1} holds the labels; give --text-column another")
            return column
        sample = body[:_SAMPLE_ROWS]
        filled = Counter(column for row in sample for column, cell in enumerate(row.cells) if cell.strip())
        others = [column for column in sorted(filled) if column != label and 2 * filled[column] >= len(sample)]
        if self.header.cells:
            others = [column for column in others if column < len(self.header.cells)]
        named = [column for column in others if self.header.word(column) in _TEXT_NAMES]
        wordy = [c for c in others if not all(_NUMBER_OR_DATE.fullmatch(row.cell(c)) for row in sample)]
        for columns in (others, named, wordy):
            if len(columns) == 1:
                return columns[0]
        if not others:
            raise self._fault(body[0], "found labels, but no texts or paths beside them; check the file's columns")
        names = " and ".join(map(self._name, (wordy or others)[:6]))
        raise self._fault(body[0], f"columns {names} could hold the text; choose one with --text-column")

    def _chosen(self, name: str, option: str) -> int:
        top = self.rows[:20]
        if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= max(len(row.cells) for row in top):
            return int(name) - 1
        for row in top:
            if as_word(name) in (words := [as_word(cell) for cell in row.cells]):
                return words.index(as_word(name))
        found = ", ".join(map(_quoted, top[0].cells[:8]))
        raise self._fault(
            top[0], f"there is no column {name!r} among {found}; give {option} a name, or a number from 1"
        )

    def _name(self, column: int) -> str:
        return _quoted(self.header.cell(column)) if self.header.cell(column) else str(column + 1)

    def _fault(self, row: Row, text: str) -> UserError:
        return UserError(f"{self.path}: line {row.line}: {text}")


def _inner_rows(row: Row, separator: str) -> list[str]:
    return [line for cell in row.cells for line in cell.split("\n")[1:] if re.search(f"[{separator}]\\S", line)]


def _quoted(cell: str) -> str:
    return repr(cell.strip()[:40])
