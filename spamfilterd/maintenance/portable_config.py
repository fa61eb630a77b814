"""Rewrites the config for a backup: it names files as another machine will find them, and holds no secret unasked."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from spamfilterd.config import Account, load_settings
from spamfilterd.home import Home
from spamfilterd.onboarding.config_file import free_name, with_tilde
from spamfilterd.tomlfile import read_toml

CONFIG, RULES = "config.toml", "rules.toml"
_SECRET_FILES = ("password_file", "token_file")
_SECRET_COMMANDS = ("password_command", "token_command")


class PortableConfig(NamedTuple):
    files: dict[str, bytes]  # by their names in the config folder
    left_out: list[str]  # what to supply after a restore


def portable_config(home: Home, *, with_secrets: bool) -> PortableConfig:
    """Without secrets it has no comments either, since an old command is often kept in one."""
    accounts = load_settings(home.config).accounts
    result = PortableConfig({CONFIG: b"", RULES: b""}, [])
    document: Any = read_toml(home.config)
    if with_secrets and document:
        document = tomlkit.parse(Path(home.config).read_text("utf-8-sig"))
    elif document.pop("notify_command", None):
        result.left_out.append("set `notify_command` in the config again")
    for name, account in accounts.items():
        table = document["accounts"][name]
        if account.maildir:
            table["maildir"] = with_tilde(os.path.normpath(account.maildir))
        for key in ("ca_file", *(_SECRET_FILES if with_secrets else ())):
            if (path := getattr(account, key)) and os.path.isfile(path):
                table[key] = free_name(_file_name(os.path.basename(path)), result.files)
                result.files[table[key]] = Path(path).read_bytes()
        if not with_secrets:
            result.left_out.extend(f"{name}: {step}" for step in _without_secrets(home, name, account, table))
        if account.credential:
            result.left_out.append(f"{name}: give the service its credential, `{account.credential}`")
    result.files[CONFIG] = tomlkit.dumps(document).encode()
    if os.path.exists(home.rules):
        result.files[RULES] = Path(home.rules).read_bytes()
    return result._replace(files={name: content for name, content in result.files.items() if content})


def _without_secrets(home: Home, name: str, account: Account, table: dict[str, Any]) -> list[str]:
    """Returns the steps that make up for what it took out."""
    steps = []
    for key in _SECRET_COMMANDS:
        if getattr(account, key):
            table[key] = "false"  # an account must have one, and this one fails
            steps.append(f"set `{key}` in the config again")
    if path := account.password_file:
        if not os.path.exists(path):  # it may be the password itself, written in by mistake
            table["password_file"] = f"{_file_name(name)}.password"
        elif os.path.dirname(path) == home.config_folder:
            table["password_file"] = os.path.basename(path)
        else:
            table["password_file"] = with_tilde(path)
        steps.append(f"put the password in {table['password_file']}, which only you should be able to read")
    if account.client_id:
        table.pop("token_file", None)
        steps.append("sign in with `spamfilterd login`")
    return steps


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.@+-]|^\.", "_", name)
