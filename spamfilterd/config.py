"""The user's settings. A bad file raises UserError naming the key or line."""

import os
import re
from typing import Annotated, Any, Literal
lazy import ipaddress

import msgspec

from spamfilterd.errors import UserError
from spamfilterd.home import site_of
from spamfilterd.tomlfile import convert, read_toml

Text = Annotated[str, msgspec.Meta(min_length=1)]
HIGHEST_COST = 1_000_000
PATH_KEYS = ("maildir", "ca_file", "password_file", "token_file")
SECRET_KEYS = ("password_command", "password_file", "credential", "token_command", "client_id")
OAUTH_URL_KEYS = ("token_url", "device_url", "authorize_url")
OAUTH_ENDPOINT_KEYS = (*OAUTH_URL_KEYS, "scope")
OAUTH_KEYS = ("tenant", "token_file", *OAUTH_ENDPOINT_KEYS)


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
    client_id: Text | None = None
    tenant: Text | None = None
    token_file: Text | None = None
    token_url: Text | None = None
    device_url: Text | None = None
    authorize_url: Text | None = None
    scope: Text | None = None
    junk: Text | None = None
    unsure: Text | None = None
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
            raise ValueError(
                "set exactly one of `password_command`, `password_file`, `credential`, `token_command` and `client_id`"
            )
        if self.host and self.tls == "none" and not is_loopback(self.host):
            raise ValueError(
                f'tls = "none" would send the password to {self.host} in clear; use "implicit" or "starttls"'
            )
        if self.maildir and self.client_id:
            raise ValueError("`client_id` is for IMAP; a Maildir needs no sign-in")
        for key in OAUTH_KEYS:
            if getattr(self, key) and not self.client_id:
                raise ValueError(f"`{key}` is for signing in with OAuth2, and needs a `client_id`")
            if key in OAUTH_URL_KEYS and getattr(self, key) and not _is_private_url(getattr(self, key)):
                raise ValueError(f"`{key}` must be an address that starts with https://, or with http:// on loopback")

    @property
    def uses_token(self) -> bool:
        """Whether it logs in by XOAUTH2 instead of with a password."""
        return bool(self.token_command or self.client_id)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    false_positive_cost: Annotated[float, msgspec.Meta(gt=0, le=HIGHEST_COST)] = 50.0
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    use_headers: bool = True
    starter: bool = True
    notify_command: Text | None = None
    authserv_id: tuple[Text, ...] = ()
    accounts: dict[str, Account] = {}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_private_url(url: str) -> bool:
    """Whether what is sent there is encrypted or stays on this machine."""
    parts = re.fullmatch(r"(https?)://(?:([\w.-]+)|\[([\da-f:]+)\])(?::\d+)?(?:/[!-~]*)?", url, re.ASCII)
    return parts is not None and (parts[1] == "https" or is_loopback(parts[2] or parts[3]))


def load_settings(path: str) -> Settings:
    """The defaults, overlaid with the site's file and then with this one, where they exist.

    Paths in it may start with ~, or be relative to its folder.
    """
    beneath = Settings()
    if site := site_of(os.path.dirname(path)):
        beneath = msgspec.structs.replace(_settings(read_toml(site.config), site.config), accounts={})
    return _settings(msgspec.to_builtins(beneath) | read_toml(path), path)


def _settings(document: dict[str, Any], path: str) -> Settings:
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
        if key == "client_secret":
            raise UserError(f"{where}: keep the client secret out of this file; `spamfilterd login` asks for it")
        if key in Settings.__struct_fields__:
            raise UserError(
                f"{where}: `{key}` is for all accounts; move it to the top, above the first [accounts] line"
            )
        if isinstance(value, dict) and key not in Account.__struct_fields__:
            raise UserError(f'{where}: a name with a dot needs quotes; write [accounts."{name}.{key}"]')
    if isinstance(table.get("tls"), str):
        table["tls"] = table["tls"].lower()  # providers write STARTTLS
    account = convert(_listed(table, "watch"), Account, where)
    if account.client_id and account.host and not account.token_file:
        # Named after the mailbox, so that it survives a renaming of the account.
        mailbox = re.sub(r"[^\w.@+-]", "_", f"{account.user}@{account.host}".lower())
        account = msgspec.structs.replace(account, token_file=f"{mailbox}.token")
    places = {
        key: os.path.join(os.path.dirname(path), os.path.expanduser(value))
        for key in PATH_KEYS
        if (value := getattr(account, key))
    }
    return msgspec.structs.replace(account, **places)


def _listed(table: dict[str, Any], key: str) -> dict[str, Any]:
    """One name stands for a list of one."""
    return table | {key: [table[key]]} if isinstance(table.get(key), str) else table
