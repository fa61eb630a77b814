"""Reads the TOML files that people edit. Any fault raises UserError naming the line or key."""

from typing import Any, TypeVar

import msgspec

from spamfilterd.errors import UserError

Record = TypeVar("Record", bound=msgspec.Struct)


def read_toml(path: str) -> dict[str, Any]:
    """An absent file reads as empty."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check its owner and permissions") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from error
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f'{path} is not valid TOML: {error}; write key = "text", with straight quotes') from error


def convert(table: Any, kind: type[Record], where: str) -> Record:
    known = [field.encode_name for field in msgspec.structs.fields(kind)] if table else []
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            from difflib import get_close_matches

            close = get_close_matches(key.lower(), known, n=1)
            advice = f"did you mean `{close[0]}`?" if close else f"the keys here are {', '.join(known)}"
            raise UserError(f"{where}: unknown key {key!r}; {advice}")
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        if not key:
            raise UserError(f"{where}: {cause}") from error
        raise UserError(f"{where}: `{key} has a wrong value ({cause}); see docs/configuration.md") from error
