"""Keeps an account within what providers put up with: few refused logins, few bytes a day, and a rest when throttled.

Counts are kept in a Ledger, so that they outlast a restart.
"""

import contextlib
import hashlib
import re
import time

from spamfilterd.config import Account
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.interface import Ledger, LoginRefused, OverBudget, Paused

MINUTE, HOUR, DAY = 60, 3600, 86400
MB = 1_000_000

LOGIN_WAITS = (MINUTE, 15 * MINUTE, HOUR)  # after each refusal; fail2ban's default bans at five in ten minutes
# Gmail locks an account past 2,500 MB a day, and the user's own clients need their share. A fetch may add 17 MB.
HISTORY_BYTES, DAILY_BYTES = 400 * MB, 480 * MB
THROTTLE_PAUSE = MINUTE  # unless the server suggests one

_UNSAVED_BYTES = 4 * MB
_THROTTLE = re.compile(r"throttl|(rate|bandwidth) limit|Server Unavailable\. 15|too many (requests|commands)", re.I)
_BACKOFF = re.compile(r"Backoff Time: (\d{1,9}) milliseconds")


class LoginHeld(LoginRefused):
    """The server was not asked, since it refused this secret not long ago."""


class AccountLedger:
    """One account's entries in a ledger or, without one, in memory."""

    def __init__(self, account: Account, ledger: Ledger | None) -> None:
        self._prefix = f"imap:{account.user}@{account.host}:{account.port or ''}:"
        self._ledger = ledger
        self._memory: dict[str, int] = {}

    def get(self, name: str) -> int:
        return self._ledger.get(self._prefix + name) if self._ledger else self._memory.get(name, 0)

    def put(self, name: str, value: int) -> None:
        if not self._ledger:
            self._memory[name] = value
        elif self.get(name) != value:
            self._ledger.put(self._prefix + name, value)


class LoginBudget:
    """Spaces out logins with a secret that was refused. Another secret is tried at once."""

    def __init__(self, account: Account, secret: str, ledger: Ledger) -> None:
        self._account, self._ledger = account, ledger
        # Sixteen bits notice a change, and are too few to guess a password from.
        self._fingerprint = int.from_bytes(hashlib.sha256(f"{account.tls} {secret}".encode()).digest()[:2])

    def check(self) -> None:
        refusals, refused_at = self._ledger.get("refusals"), self._ledger.get("refused_at")
        if not refusals:
            return
        wait = LOGIN_WAITS[min(refusals, len(LOGIN_WAITS)) - 1]
        if self._fingerprint != self._ledger.get("refused_secret"):
            # A token may differ each time that it is asked for, so a new one proves less than a new password.
            wait = LOGIN_WAITS[1] if self._account.uses_token and refusals >= len(LOGIN_WAITS) else 0
        if refused_at <= time.time() < refused_at + wait:
            raise LoginHeld(
                f"{self._account.host} refused the login of {one_line(self._account.user)} at {_clock(refused_at)}, so "
                f"it is not tried before {_clock(refused_at + wait)}; mend the password or token, which is then tried "
                "at once, or see the server's answer with `spamfilterd doctor`"
            )

    def record_refusal(self) -> None:
        self._ledger.put("refused_secret", self._fingerprint)
        self._ledger.put("refused_at", int(time.time()))
        self._ledger.put("refusals", self._ledger.get("refusals") + 1)

    def record_success(self) -> None:
        for name in ("refusals", "refused_secret"):
            self._ledger.put(name, 0)


class ByteBudget:
    """Counts the bytes received in a day, which starts with the first of them."""

    def __init__(self, host: str, ledger: Ledger) -> None:
        self._host, self._ledger = host, ledger
        self._unsaved = 0

    def count(self, size: int) -> None:
        self._unsaved += size

    def check(self, *, history: bool) -> None:
        """Raises Paused unless more mail may be downloaded now."""
        began, used = self._today()
        if self._unsaved > _UNSAVED_BYTES:
            self._save()
        until = began + DAY
        spent = f"{used // MB} MB came from {self._host} today, and providers lock out clients that take much more"
        if history and used >= HISTORY_BYTES:
            raise OverBudget(f"{spent}; old mail is read on after {_clock(until)}", until)
        if used >= DAILY_BYTES:
            raise Paused(f"{spent}; mail is read on after {_clock(until)}", until)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # whatever the ledger raises, closing must not
            self._save()

    def _today(self) -> tuple[int, int]:
        began, now = self._ledger.get("day_began"), int(time.time())
        if abs(now - began) >= DAY:
            self._ledger.put("bytes", 0)
            self._ledger.put("day_began", began := now)
        return began, self._ledger.get("bytes") + self._unsaved

    def _save(self) -> None:
        self._ledger.put("bytes", self._today()[1])
        self._unsaved = 0


def throttle_in(host: str, said: str, *, writing: bool = False) -> Paused | None:
    """The pause that a server's refusal asks for, if any. To a write, OVERQUOTA and LIMIT say that there is no room."""
    if not _THROTTLE.search(said) and (writing or not ("[OVERQUOTA]" in said or "[LIMIT]" in said)):
        return None
    suggested = _BACKOFF.search(said)
    until = time.time() + (min(int(suggested[1]) / 1000, DAY) if suggested else THROTTLE_PAUSE)
    return Paused(f"{host} is throttling this account ({said}); leave it alone until {_clock(until)} at least", until)


def _clock(moment: float) -> str:
    return time.strftime("%a %H:%M", time.localtime(moment))
