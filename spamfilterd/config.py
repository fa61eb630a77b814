"""The user's settings. A bad file raises UserError naming the key or line."""

import os
from typing import Annotated, Any, Literal

import msgspec

from spamfilterd.errors import UserError
from spamfilterd.tomlfile import convert, read_toml

Text = Annotated[str, msgspec.Meta(min_length=1)]
PATH_KEYS = ("maildir", "ca_file", "password_file")
SECRET_KEYS = ("password_command", "password_file", "credential", "token_command")


class Account(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    maildir: Text | None = None
    host: Text | None = None
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    tls: Literal["implicit", "starttls", "none"] = "implicit"
    ca_file: Text | None = None
    user: Text | None = None
    password_command: Text | None = None
    password_file: Text | None = None
    credential: Text | None = None
    token_command: Text | None = None
    junk: Text | None = None
    watch: Annotated[tuple[Text, ...], msgspec.Meta(min_length=1)] = ("INBOX",)

    def __post_init__(self) -> None:
        if bool(self.maildir) == bool(self.host):
            raise ValueError("set either `maildir` or `host`")
        if self.host and not self.user:
            raise ValueError("set `user`, the name to log in with")
        if self.host and (self.host.count(":") == 1 or "/" in self.host or "@" in self.host):
            raise ValueError('`host` is the server\'s name alone, such as "imap.example.org"; a port goes in `port`')
        if self.credential and ("/" in self.credential or ":" in self.credential):
            raise ValueError("`credential` is the name of a systemd credential; for a path, use `password_file`")
        if self.host and sum(bool(getattr(self, key)) for key in SECRET_KEYS) != 1:
            raise ValueError("set exactly one of `password_command`, `password_file`, `credential` and `token_command`")
        if self.host and self.tls == "none" and not is_loopback(self.host):
            raise ValueError(
                f'tls = "none" would send the password to {self.host} in clear; use "implicit" or "starttls"'
            )


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    false_positive_cost: Annotated[float, msgspec.Meta(gt=0, le=1_000_000)] = 50.0
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    use_headers: bool = True
    starter: bool = True
    notify_command: Text | None = None
    authserv_id: tuple[Text, ...] = ()
    accounts: dict[str, Account] = {}


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def load_settings(path: str) -> Settings:
    """The defaults if there is no file. Paths in it may start with ~, or be relative to its folder."""
    document = read_toml(path)
    tables = document.pop("accounts", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise UserError(f"{path}: give each account a table of its own, such as [accounts.home]")
    for key, value in document.items():
        if key in Account.__struct_fields__:
            raise UserError(f"{path}: `{key}` belongs to an account; put it below a line such as [accounts.home]")
        if isinstance(value, dict) and key not in Settings.__struct_fields__:
            raise UserError(
                f"{path}: unknown table {key!r}; an account starts with a line such as [accounts.home], "
                "and other settings go at the top of the file"
            )
    accounts = {name: _account(table, path, name) for name, table in tables.items()}
    return msgspec.structs.replace(convert(_listed(document, "authserv_id"), Settings, path), accounts=accounts)


def _account(table: dict[str, Any], path: str, name: str) -> Account:
    where = f"{path}: [accounts.{name}]"
    for key, value in table.items():
        if key == "password":
            raise UserError(f"{where}: keep the password out of this file; set `password_file` instead")
        if key in Settings.__struct_fields__:
            raise UserError(
                f"{where}: `{key}` is for all accounts; move it to the top, above the first [accounts] line"
            )
        if isinstance(value, dict) and key not in Account.__struct_fields__:
            raise UserError(f'{where}: a name with a dot needs quotes; write [accounts."{name}.{key}"]')
    if isinstance(table.get("tls"), str):
        table["tls"] = table["tls"].lower()  # providers write STARTTLS
    account = convert(_listed(table, "watch"), Account, where)
    places = {
        key: os.path.join(os.path.dirname(path), os.path.expanduser(value))
        for key in PATH_KEYS
        if (value := getattr(account, key))
    }
    return msgspec.structs.replace(account, **places)


def _listed(table: dict[str, Any], key: str) -> dict[str, Any]:
    """One name stands for a list of one."""
    return table | {key: [table[key]]} if isinstance(table.get(key), str) else table
