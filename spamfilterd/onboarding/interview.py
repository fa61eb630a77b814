"""From flags, a preset and the user's answers to an account that is known to work. Nothing is written.

A missing answer or a failed login raises UserError, unless a person is there to try again.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click

from spamfilterd.config import PATH_KEYS, SECRET_KEYS, Account, is_loopback
from spamfilterd.errors import MailboxError, UserError
from spamfilterd.mailboxes.oauth.grant import Grant
from spamfilterd.mailboxes.oauth.provider import PROVIDERS
from spamfilterd.onboarding.presets import PRESETS, Preset, provider_of
from spamfilterd.onboarding.sign_in import sign_in, try_grant
from spamfilterd.onboarding.survey import Survey, survey
from spamfilterd.onboarding.terminal import Asker, say
from spamfilterd.tomlfile import convert

_LOGIN_FLAGS = "--password-file, --password-command, --credential, --token-command or --client-id"
_OFFER = "Sign in with OAuth2 instead of a password?"
_MAILDIR_KEYS = ("maildir", "junk", "unsure", "watch")


@dataclass
class Draft:
    keys: dict[str, Any]  # as in an [accounts.NAME] table
    provider: str | None = None
    password: str | None = None  # if it was typed
    client_secret_file: str | None = None
    grant: Grant | None = None  # once the user has signed in

    @property
    def preset(self) -> Preset | None:
        return PRESETS.get(self.provider or "")

    @property
    def suggested_name(self) -> str:
        if "maildir" in self.keys:
            return "home"
        domain = self.keys["user"].partition("@")[2].lower()
        return self.provider or re.sub(r"[^a-z0-9-]", "", domain.partition(".")[0]) or "mail"

    def account(self, **more: str) -> Account:
        return convert(self.keys | more, Account, "this account")


def begin(target: str | None, flags: dict[str, Any], provider: str | None, asker: Asker) -> Draft:
    """Settles which mailbox is meant, without touching it."""
    keys = {key: value for key, value in flags.items() if value}
    if not target and not keys.keys() & {"maildir", "user"}:
        usual = "~/Maildir" if os.path.isdir(os.path.expanduser("~/Maildir")) else None
        target = asker.ask("Your email address, or the path of a Maildir", "an ADDRESS or a MAILDIR", usual)
    if target:
        is_address = "@" in target and "/" not in target and not os.path.isdir(target)
        if is_address or "host" in keys or provider:
            keys.setdefault("user", target)
        elif keys.setdefault("maildir", target) != target:
            raise UserError(f"two Maildirs were given, {target} and {keys['maildir']}; run `init` once for each")
    keys |= {key: _absolute(keys[key]) for key in PATH_KEYS if key in keys}
    if "maildir" in keys:
        if extra := [key for key in keys if key not in _MAILDIR_KEYS] + ["provider"] * bool(provider):
            raise UserError(f"--{extra[0].replace('_', '-')} is for IMAP; give either a Maildir or an address")
        return Draft(keys)
    if sum(key in keys for key in SECRET_KEYS) > 1:
        raise UserError(f"give only one of {_LOGIN_FLAGS}")
    draft = Draft(keys, provider or provider_of(target or keys["user"], keys.get("host")))
    if preset := draft.preset:
        draft.keys = {"host": preset.host, "tls": preset.tls} | ({"port": preset.port} if preset.port else {}) | keys
    elif "host" not in keys:
        _ask_for_server(draft, asker)
    if draft.keys.get("port") == 143:
        draft.keys.setdefault("tls", "starttls")
    return draft


def connect(draft: Draft, asker: Asker) -> Survey:
    """Asks for what the login needs, until it works."""
    if "maildir" in draft.keys:
        return survey(draft.account())
    _ask_for_login(draft, asker)
    while True:
        try:
            if "client_id" in draft.keys:
                draft.grant = sign_in(draft.account(), asker, draft.client_secret_file)
            return look(draft)
        except UserError as error:
            if not asker.is_present:
                raise
            say(f"That did not work: {error}")
            if not asker.confirm("Change your answers and try again?", default=True):
                raise MailboxError("the account was not set up, and nothing was written") from error
        _ask_again(draft, asker)


def look(draft: Draft) -> Survey:
    """Logs in and lists the folders, with a secret that is not stored yet."""
    if draft.grant:
        found, draft.grant = try_grant(draft.account(), draft.grant, survey)
        return found
    with _typed_password(draft) as keys:
        return survey(draft.account(**keys))


def choose_junk(draft: Draft, found: Survey, asker: Asker) -> bool:
    """Whether the user took a folder of our own instead of the provider's."""
    preset = draft.preset
    if not preset:
        return False
    say(preset.junk_note)
    if "junk" in draft.keys:
        return False
    say(f'In a folder of your own, a wanted mail that is junked by mistake is safer than in "{found.junk}".')
    if not asker.is_present:
        say(f'So spam will go to "{preset.own_folder}". The setting `junk`, or --junk, names another folder.')
    if not asker.confirm(f'Move spam to "{preset.own_folder}" instead?', default=True):
        return False
    draft.keys["junk"] = preset.own_folder
    return True


def choose_unsure(draft: Draft, asker: Asker) -> Survey | None:
    """Offers a folder for unsure mail. Returns the folders anew if the user took it."""
    if "unsure" in draft.keys or not asker.is_present:
        return None
    folder = draft.preset.unsure_folder if draft.preset else "Unsure"
    say("Mail that it is unsure of, and so most of the spam that it misses, can wait in a folder for you to sort.")
    if not asker.confirm(f'Move unsure mail out of the inbox, to "{folder}"?', default=False):
        return None
    draft.keys["unsure"] = folder
    try:
        return look(draft)
    except MailboxError as error:
        del draft.keys["unsure"]
        say(f"Unsure mail stays in the inbox until you set `unsure`, since that did not work: {error}")
        return None


def _ask_for_server(draft: Draft, asker: Asker, *, again: bool = False) -> None:
    keys = draft.keys
    domain = keys["user"].partition("@")[2]
    answer = asker.ask(
        "IMAP server", "--host or --provider", keys.get("host") or (f"imap.{domain}" if domain else None)
    )
    with_port = re.fullmatch(r"([^:]+):(\d{1,5})", answer)
    keys["host"] = with_port[1] if with_port else answer
    draft.provider = draft.provider or provider_of("", keys["host"])
    if with_port:
        keys["port"] = int(with_port[2])
    elif again or "port" not in keys:
        usual = keys.get("port", 993 if keys.get("tls", "implicit") == "implicit" else 143)
        keys["port"] = asker.ask("Port", "--port", usual, click.IntRange(1, 65535))
    if again or ("tls" not in keys and keys["port"] != 993):
        kinds = click.Choice(["implicit", "starttls", *["none"] * is_loopback(keys["host"])])
        usual = keys.get("tls") if keys.get("tls") in kinds.choices else "implicit" if keys["port"] == 993 else None
        keys["tls"] = asker.ask("TLS", "--tls", usual or "starttls", kinds)


def _ask_for_login(draft: Draft, asker: Asker) -> None:
    keys, preset = draft.keys, draft.preset
    has_secret = any(key in keys for key in SECRET_KEYS)
    if preset and not has_secret:
        say(preset.login_note)
    if preset and preset.needs_ca_file and "ca_file" not in keys and keys["tls"] != "none":
        keys["ca_file"] = _absolute(asker.ask("Path of that certificate (cert.pem)", "--ca-file"))
    if has_secret:
        return
    needs_token = bool(preset and preset.needs_token)
    if needs_token or (keys["host"].lower() in PROVIDERS and asker.confirm(_OFFER, default=False)):
        say("To sign in you need a client id of your own, which is free. docs/sign-in.md shows how to get one.")
        question = "Client id, or nothing if a program of yours prints the tokens"
        if client_id := asker.ask(question, "--client-id or --token-command", ""):
            keys["client_id"] = client_id
        else:
            keys["token_command"] = asker.ask("Command that prints the token", "--token-command")
    else:
        draft.password = asker.ask_secret(f"Password for {keys['user']}", _LOGIN_FLAGS)


def _ask_again(draft: Draft, asker: Asker) -> None:
    keys = draft.keys
    _ask_for_server(draft, asker, again=True)
    if keys["tls"] != "none":
        question = "Certificate file, if a private CA signed the server's"
        if path := asker.ask(question, "--ca-file", keys.get("ca_file", "")):
            keys["ca_file"] = _absolute(path)
    keys["user"] = asker.ask("User name", "--user", keys["user"])
    for key in keys.keys() & SECRET_KEYS:
        answer = asker.ask(key.replace("_", " ").capitalize(), key, keys[key])
        keys[key] = _absolute(answer) if key in PATH_KEYS else answer
    if "client_id" in keys and (
        tenant := asker.ask("Tenant, if the client has one", "--tenant", keys.get("tenant", ""))
    ):
        keys["tenant"] = tenant
    if draft.password:
        draft.password = asker.ask_secret(f"Password for {keys['user']}", "--password-file")


@contextmanager
def _typed_password(draft: Draft) -> Iterator[dict[str, str]]:
    """It reaches the login through a pipe, so that a wrong one never touches the disk."""
    if not draft.password:
        yield {}
        return
    reader, writer = os.pipe()
    try:
        with open(writer, "wb") as pipe:
            pipe.write(os.fsencode(draft.password))
        yield {"password_file": f"/dev/fd/{reader}"}
    finally:
        os.close(reader)


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
