"""One account's thread. Whatever goes wrong, it logs one line, waits and connects again."""

import dataclasses
import logging
import threading
import time
from collections import deque

from spamfilterd.config import Account
from spamfilterd.daemon.notify import notify_refused_login
from spamfilterd.filtering.event_text import describe_backlog, describe_learnt
from spamfilterd.filtering.failures import EXPECTED
from spamfilterd.filtering.filter import Filter
from spamfilterd.mailboxes.imap.budgets import LoginHeld
from spamfilterd.mailboxes.interface import LoginRefused, Paused
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.once import note_failure
from spamfilterd.sync.options import Options, Stopped

log = logging.getLogger(__name__)

POLL = 20.0  # seconds between reconciliations when nothing wakes us
SOONEST = 0.3
REST_FACTOR = 100  # reconciling takes at most a hundredth of the time
FIRST_RETRY, LAST_RETRY = 0.5, 300.0
LAST_RETRY_AFTER_SYNC = 5.0  # a connection that worked and then dropped is soon worth another try
STEADY = 60.0  # a connection that lasted this long resets the back-off
SECRET_POLL, LAST_SECRET_POLL = 2.0, 60.0  # seconds between looks for a new secret, after a refused login
LONGEST_REST = 3600.0  # that a lasting throttle leads to, unless the server asks for more


class Worker(threading.Thread):
    def __init__(self, name: str, account: Account, filter: Filter, options: Options) -> None:
        super().__init__(name=name, daemon=True)
        self.account, self.filter = account, filter
        self.options = dataclasses.replace(options, stopping=self._is_stopping)
        self.heartbeat = time.monotonic()
        self.catching_up = False
        self._stopping = threading.Event()
        self._sync: AccountSync | None = None
        self._last_failure = ""
        self._refused_since: float | None = None
        self._rest = self._rested_until = 0.0

    def _is_stopping(self) -> bool:
        self.heartbeat = time.monotonic()
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()
        if sync := self._sync:
            sync.mailbox.wake()

    def run(self) -> None:
        delay = FIRST_RETRY
        while not self._is_stopping():
            began, longest = time.monotonic(), LAST_RETRY
            try:
                with AccountSync(self.name, self.account, self.filter, self.options, watch=True) as sync:
                    self._sync = sync
                    self._catch_up(sync)
                    longest = LAST_RETRY_AFTER_SYNC
                    self._follow(sync)
            except Stopped:
                return
            except LoginRefused as error:
                self._sleep(self._after_refusal(error))
            except Paused as error:
                self._report(error)
                self._sleep(self._after_pause(error))
            except Exception as error:
                steady = longest == LAST_RETRY_AFTER_SYNC and time.monotonic() - began > STEADY
                delay = FIRST_RETRY if steady else min(delay * 2, longest)
                self._report(error)
                self._sleep(delay)

    def _after_refusal(self, error: LoginRefused) -> float:
        """Tells the user, and returns when to read the secret again. The mailbox spaces out the logins themselves."""
        if self._refused_since is None or not isinstance(error, LoginHeld):
            self._report(error)
            notify_refused_login(self.filter.home, self.filter.settings, self.name)
        self._refused_since = self._refused_since or time.monotonic()
        if not (self.account.password_command or self.account.token_command):
            return SECRET_POLL
        # A command may ask a service, so it is run less often as the user's attention is less likely.
        return min(SECRET_POLL + (time.monotonic() - self._refused_since) / 20, LAST_SECRET_POLL)

    def _after_pause(self, error: Paused) -> float:
        """Returns how long to rest: as long as was asked, or twice the last rest if that has not helped."""
        now = time.monotonic()
        longer = min(2 * self._rest, LONGEST_REST) if now < self._rested_until + self._rest else 0.0
        self._rest = max(error.until - time.time(), longer, FIRST_RETRY)
        self._rested_until = now + self._rest
        return self._rest

    def _sleep(self, seconds: float) -> None:
        """Keeps up the heartbeat, and ends early if the worker is stopped."""
        self._sync = None
        deadline = time.monotonic() + seconds
        while not self._is_stopping() and (left := deadline - time.monotonic()) > 0:
            self._stopping.wait(min(left, POLL))

    def _report(self, error: Exception) -> None:
        text = note_failure(self.filter, self.name, error, self.options.clock())
        if text != self._last_failure:
            log.error("%s: %s", self.name, text, exc_info=not isinstance(error, EXPECTED))
        self._last_failure = text

    def _catch_up(self, sync: AccountSync) -> None:
        self.catching_up, self._refused_since = True, None
        try:
            sync.reconcile()
        finally:
            self.catching_up = False
        self.options = dataclasses.replace(self.options, backlog=False)
        self._last_failure = ""
        if sync.tally["learnt ham"] or sync.tally["learnt spam"]:
            log.info("%s: learnt from %s", self.name, describe_learnt(sync.tally))
        if aged := sync.left_for_age:
            log.info("%s: %s", self.name, describe_backlog(aged))
        log.info("%s: watching %s", self.name, ", ".join(self.account.watch))

    def _follow(self, sync: AccountSync) -> None:
        costs = deque([0.0], maxlen=3)
        reconciled_at = time.monotonic()
        due = reconciled_at + POLL
        while not self._is_stopping():
            if sync.mailbox.wait(max(0.0, due - time.monotonic())) and not self._is_stopping():
                sync.quick_pass()
                # The least of the last few, since one pass that had real work says nothing of the next.
                due = min(due, max(reconciled_at + REST_FACTOR * min(costs), time.monotonic() + SOONEST))
            if (began := time.monotonic()) >= due:
                sync.reconcile()
                reconciled_at = time.monotonic()
                costs.append(reconciled_at - began)
                due = reconciled_at + POLL
