"""The user's settings. A bad file raises UserError naming the key or line."""

import os
from typing import Annotated, Any, Literal

import msgspec

from spamfilterd.errors import UserError
from spamfilterd.tomlfile import convert, read_toml

Text = Annotated[str, msgspec.Meta(min_length=1)]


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
        secrets = [self.password_command, self.password_file, self.credential, self.token_command]
        if self.host and sum(map(bool, secrets)) != 1:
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
    if not isinstance(tables, dict):
        raise UserError(f"{path}: give each account a table of its own, such as [accounts.home]")
    accounts = {name: _account(table, path, name) for name, table in tables.items()}
    return msgspec.structs.replace(convert(document, Settings, path), accounts=accounts)


def _account(table: Any, path: str, name: str) -> Account:
    if isinstance(table, dict) and "password" in table:
        raise UserError(f"{path}: [accounts.{name}]: keep the password out of this file; set `password_file` instead")
    account = convert(table, Account, f"{path}: [accounts.{name}]")
    places = {
        key: os.path.join(os.path.dirname(path), os.path.expanduser(value))
        for key in ("maildir", "ca_file", "password_file")
        if (value := getattr(account, key))
    }
    return msgspec.structs.replace(account, **places)
