"""Keeps an account's OAuth2 grant in a private file, and renews its access token.

The file is replaced whole and under a lock, as a provider may void a refresh token once it has been used.
A grant that is missing, damaged or refused raises LoginRefused, which says to run `login`.
"""

import fcntl
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError, NewerFormatError
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.interface import LoginRefused
from spamfilterd.mailboxes.oauth.provider import RequestRefused, Tokens, post, provider_for
from spamfilterd.wholefile import written_whole

FORMAT = 1
USABLE_SHARE = 0.9  # of an access token's lifetime
ASK_AGAIN_AFTER = 3600.0  # seconds after a refusal, which a tenant's policy may lift without a new sign-in


class Grant(msgspec.Struct, frozen=True):
    client_id: str
    client_secret: str | None
    token_url: str  # the refresh token is sent nowhere else
    refresh_token: str
    access_token: str
    asked_at: float  # when the provider was last asked
    lifetime: float  # for how many seconds its answer stands
    refusal: str | None = None  # that answer, if it was no
    format: int = FORMAT

    def __repr__(self) -> str:
        return "Grant(...)"

    def is_current(self, now: float) -> bool:
        return self.asked_at <= now < self.asked_at + self.lifetime


def new_grant(account: Account, client_secret: str | None, tokens: Tokens, now: float) -> Grant:
    if not tokens.refresh_token:
        raise MailboxError("the provider gave no refresh token; `scope` may need offline_access")
    client = (account.client_id or "", client_secret, provider_for(account).token_url)
    return Grant(*client, tokens.refresh_token, tokens.access_token, now, tokens.expires_in * USABLE_SHARE)


def access_token(account: Account, now: float) -> str:
    """The stored access token, or a new one if that is nearly spent."""
    grant = read_grant(account)
    if not grant.is_current(now):
        with _locked(account) as path:
            grant = read_grant(account)  # another process may have renewed it meanwhile
            if not grant.is_current(now):
                # Opened first, so that a refresh token is never spent when its successor cannot be stored.
                with written_whole(path) as file:
                    grant = _renewed(grant, now)
                    file.write(msgspec.json.encode(grant))
    if grant.refusal:
        raise _sign_in_needed(account, grant.refusal)
    return grant.access_token


def read_grant(account: Account) -> Grant:
    try:
        with open(account.token_file or "", "rb") as file:
            grant = msgspec.json.decode(file.read(), type=Grant)
    except FileNotFoundError:
        raise _sign_in_needed(account, "this account has not been signed in") from None
    except msgspec.DecodeError, UnicodeDecodeError:
        raise _sign_in_needed(account, f"{account.token_file} is damaged") from None
    if grant.format > FORMAT:
        raise NewerFormatError(f"{account.token_file} is from a newer release; upgrade spamfilterd")
    if (grant.client_id, grant.token_url) != (account.client_id, provider_for(account).token_url):
        raise _sign_in_needed(account, "`client_id`, `tenant` or `token_url` has changed since the sign-in")
    return grant


def save_grant(account: Account, grant: Grant) -> None:
    with _locked(account) as path, written_whole(path) as file:
        file.write(msgspec.json.encode(grant))


def _renewed(grant: Grant, now: float) -> Grant:
    """RFC 6749 6. A refusal is recorded in the grant, so that retries do not reach the provider."""
    form = {"client_id": grant.client_id, "client_secret": grant.client_secret, "refresh_token": grant.refresh_token}
    try:
        tokens = post(grant.token_url, {"grant_type": "refresh_token", **form}, Tokens)
    except RequestRefused as refused:
        why = "the sign-in has expired or was revoked" if refused.code == "invalid_grant" else str(refused)
        return msgspec.structs.replace(grant, asked_at=now, lifetime=ASK_AGAIN_AFTER, refusal=why)
    return msgspec.structs.replace(
        grant,
        refresh_token=tokens.refresh_token or grant.refresh_token,  # Google sends no new one
        access_token=tokens.access_token,
        asked_at=now,
        lifetime=tokens.expires_in * USABLE_SHARE,
        refusal=None,
    )


@contextmanager
def _locked(account: Account) -> Iterator[str]:
    """Yields the token file's real path, while no other process writes it."""
    path = os.path.realpath(account.token_file or "")
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(f"{path}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield path


def _sign_in_needed(account: Account, cause: str) -> LoginRefused:
    return LoginRefused(f"{cause}; run `spamfilterd login {one_line(shlex.quote(account.user or ''))}`")
