"""Sends notices through `notify_command`: a weekly digest of Junk, a refused login, an account that keeps failing."""

import logging

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.home import Home
from spamfilterd.message.display import printable
from spamfilterd.shell import run_command
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY, HOUR

log = logging.getLogger(__name__)

DIGEST_EVERY = 7 * DAY
DIGEST_LENGTH = 10
FAILING_FOR = 3 * HOUR


def send_due_notices(store: Store, settings: Settings, now: float) -> None:
    """Sends the digest and word of failing accounts, if due. What the command fails to take is sent next time."""
    if not (command := settings.notify_command):
        return
    last = store.db.get("digest_at")
    if not last or now - last >= DIGEST_EVERY:
        text = _digest(store, since=last) if last else None
        if text is None or _send(command, text):
            store.db.put("digest_at", int(now))
    for name in settings.accounts:
        health = store.accounts.health(name)
        since, told = health.failing_since, f"told_failing:{name}"
        if since is not None and now - since >= FAILING_FOR and store.db.get(told) != int(since):
            hours = counted(int((now - since) / HOUR), "hour")
            if _send(command, f"spamfilterd has not filtered {printable(name)} for {hours}.\n\n{health.error}\n"):
                store.db.put(told, int(since))


def notify_refused_login(home: Home, settings: Settings, name: str) -> None:
    """Sends the account's stored error at once, and only once until the account has worked again. Never raises."""
    if not (command := settings.notify_command):
        return
    try:
        with Store(home) as store:
            health, told = store.accounts.health(name), f"told_refused:{name}"
            if (since := health.failing_since) is None or store.db.get(told) == int(since):
                return
            if _send(command, f"spamfilterd cannot log in to {printable(name)}.\n\n{health.error}\n"):
                store.db.put(told, int(since))
                store.db.put(f"told_failing:{name}", int(since))
    except EXPECTED as error:
        log.warning("%s", describe(error, home))


def _digest(store: Store, since: float) -> str | None:
    junked = [event for move in store.journal.standing(since=since) if (event := store.events.numbered(move.event))]
    if not junked:
        return None
    likeliest = sorted(junked, key=lambda event: event.score or 0)[:DIGEST_LENGTH]
    return "\n".join(
        [
            f"spamfilterd moved {counted(len(junked), 'message')} to Junk since its last digest.",
            "",
            "These are the likeliest to be wanted. Drag one out of Junk, or run `spamfilterd undo --ham NUMBER`.",
            "",
            *(f"{e.id:>6}  {probability(e.score or 0):.4f}  {e.sender}: {e.subject}" for e in likeliest),
            "",
        ]
    )


def _send(command: str, text: str) -> bool:
    # The text holds words from mail, so it goes to stdin and never near the command line.
    try:
        run_command("notify_command", command, stdin=text.encode())
    except UserError as error:
        log.warning("%s", error)
        return False
    return True
