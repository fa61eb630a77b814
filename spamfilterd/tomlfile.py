"""Reads the TOML files that people edit. Any fault raises UserError naming the line or key, and never a secret."""

from typing import Any
lazy import tomllib
lazy from difflib import get_close_matches

import msgspec
lazy from msgspec import inspect

from spamfilterd.errors import UserError

_FREE_TEXT = "some text in quotes"


def read_toml(path: str) -> dict[str, Any]:
    """An absent file reads as empty."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
    except FileNotFoundError, NotADirectoryError:
        return {}
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check its owner and permissions") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from error
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}; {_syntax_advice(str(error), text)}") from error


def _syntax_advice(complaint: str, text: str) -> str:
    if complaint.startswith("Cannot "):
        return "give each key once in its table, and each table a name of its own"
    if "\\" in complaint or "hex value" in complaint:
        return "put text that holds a backslash in 'single quotes'"
    if "\N{NO-BREAK SPACE}" in text:
        return "it holds a no-break space, as text copied from a web page may; type plain spaces instead"
    if "declaration" in complaint:
        return 'write [table.name], with the name in "quotes" if it holds a space or an @'
    return 'write key = "text" with straight quotes, key = 0.5, key = true, or # before a comment'


def convert[Record: msgspec.Struct](table: Any, kind: type[Record], where: str) -> Record:
    """Numbers and true or false may be in quotes. Spaces around a text are dropped."""
    if not isinstance(table, dict):
        raise UserError(f"{where}: expected lines of key = value, not {_type_in_words(table)}")
    for key, value in table.items():
        if key not in kind.__struct_encode_fields__:
            raise UserError(f"{where}: unknown key {key!r}; {_key_advice(key, kind.__struct_encode_fields__)}")
        if "\\x00" in repr(value).replace("\\\\", ""):
            raise UserError(f"{where}: `{key}` holds a NUL character; remove it")
    try:
        return msgspec.convert({key: _trimmed(value) for key, value in table.items()}, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).rpartition(" - at `$.")
        if not cause:
            raise UserError(f"{where}: {error}") from error
        key = place.rstrip("`").partition("[")[0]
        expected = _expected(kind, key)
        # Free text is where commands, and so passwords and tokens, are written.
        given = _type_in_words(table[key]) if expected == _FREE_TEXT else _shown(table[key])
        raise UserError(f"{where}: `{key}` cannot be {given}; write {expected}") from None


def _trimmed(value: Any) -> Any:
    if isinstance(value, list):
        return [_trimmed(item) for item in value]
    return value.strip() if isinstance(value, str) else value


def _key_advice(key: str, known: tuple[str, ...]) -> str:
    close = get_close_matches(key.lower(), known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"the keys here are {', '.join(known)}"


def _type_in_words(value: Any) -> str:
    match value:
        case dict():
            return "a table"
        case list():
            return "a list of tables or lists" if any(isinstance(item, dict | list) for item in value) else "a list"
        case str():
            return "a text" if value.strip() else "empty"
        case bool():
            return str(value).lower()
    return "a number" if isinstance(value, int | float) else "a date or time"


def _shown(value: Any) -> str:
    """As the user wrote it, near enough."""
    if any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value])):
        return _type_in_words(value)  # a table may be a whole account
    text = msgspec.json.encode(value).decode() if isinstance(value, str | bool | list) else str(value)
    return text if len(text) <= 60 else text[:60] + "..."


def _expected[Record: msgspec.Struct](kind: type[Record], key: str) -> str:
    def words(form: inspect.Type) -> str:
        match form:
            case inspect.UnionType():
                return " or ".join(words(each) for each in form.types if not isinstance(each, inspect.NoneType))
            case inspect.LiteralType():
                return " or ".join(map(_shown, form.values))
            case inspect.IntType() | inspect.FloatType():
                limits = {"above": form.gt, "at least": form.ge, "below": form.lt, "at most": form.le}
                bounds = " and ".join(f"{word} {limit}" for word, limit in limits.items() if limit is not None)
                number = "a whole number" if isinstance(form, inspect.IntType) else "a number"
                return f"{number} that is {bounds}" if bounds else number
            case inspect.BoolType():
                return "true or false"
            case inspect.VarTupleType():
                return 'a list such as ["one", "two"]'
        return _FREE_TEXT

    record = inspect.type_info(kind)
    assert isinstance(record, inspect.StructType)
    return next(words(field.type) for field in record.fields if field.encode_name == key)
