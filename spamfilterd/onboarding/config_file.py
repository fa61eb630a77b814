"""Writes an account into the config, keeping what the user wrote there. After a failure the config is as it was."""

import itertools
import json
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from spamfilterd.config import PATH_KEYS, Account, load_settings
from spamfilterd.errors import UserError
from spamfilterd.home import Home

OPENING = """\
# The settings of spamfilterd. After an edit, `spamfilterd doctor` checks them.

# One wanted mail in Junk is as bad as this many spams in the inbox.
# A higher number junks less.
# false_positive_cost = 50
"""


def write_account(home: Home, name: str, account: Account, password: str | None, *, anew: bool) -> list[str]:
    """The other files that were written. With `anew`, an old config is set aside instead of being added to."""
    os.makedirs(home.config_folder, mode=0o700, exist_ok=True)
    path = Path(home.config).resolve()  # it may be a link into the user's dotfiles
    old = path.read_bytes() if path.exists() else None
    kept = OPENING.encode() if old is None or anew else old
    written = []
    try:
        if old is not None and anew:
            written.append(_create(f"{home.config}.old", old))
        if password:
            stem = os.path.join(home.config_folder, re.sub(r"[^\w-]", "_", name))
            written.append(_create(f"{stem}.password", os.fsencode(password) + b"\n"))
            account = msgspec.structs.replace(account, password_file=written[-1])
        line_end = b"\r\n" if b"\r\n" in kept else b"\n"
        lines = [b""] * (1 if kept.endswith(b"\n") else 2) + [line.encode() for line in table(name, account)]
        _replace(path, kept + line_end.join(lines) + line_end)
    except BaseException:
        for file in written:
            os.remove(file)
        raise
    return written


def table(name: str, account: Account) -> list[str]:
    keys = msgspec.to_builtins(account)
    keys |= {key: with_tilde(keys[key]) for key in PATH_KEYS if key in keys}
    title = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml("--name", name)
    return [f"[accounts.{title}]", *(f"{key} = {_toml(key, value)}" for key, value in keys.items())]


def with_tilde(path: str) -> str:
    own = os.path.expanduser("~/")
    return "~/" + path.removeprefix(own) if path.startswith(own) else path


def free_name(name: str, taken: Collection[str]) -> str:
    return next(candidate for candidate in _numbered(name) if candidate not in taken)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def _toml(key: str, value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for a raw DEL."""
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if re.search("[\ud800-\udfff]", text):
        raise UserError(f"`{key}` is not UTF-8, which the config must be; use another name, or a link to it")
    return text


def _create(path: str, content: bytes) -> str:
    """A private file, under the first name that is free."""
    names = _numbered(path)
    while True:
        name = next(names)
        with (
            suppress(FileExistsError),
            open(name, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        ):
            file.write(content)
            return name


def _replace(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".init-") as folder:
        draft = _create(os.path.join(folder, path.name), content)
        try:
            load_settings(draft)
        except UserError as error:
            raise UserError(
                f"no account can be added to {path} as it is laid out; give each one a table such as [accounts.home]"
            ) from error
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        os.replace(draft, path)
