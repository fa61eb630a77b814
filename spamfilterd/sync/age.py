"""Says how old a message is, and whether it is new enough to be junked. Nothing here fails."""

from typing import NamedTuple
lazy from email.utils import parsedate_to_datetime

from spamfilterd.mailboxes.interface import Flags
from spamfilterd.message.headers import Headers
from spamfilterd.store.deliveries import State
from spamfilterd.store.journal import Kind

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
NEW_FOR = 7 * DAY
JUST_ARRIVED = 5 * MINUTE


class Clock(NamedTuple):
    now: float
    mailbox: float  # later than `now` if recent mail shows that our clock is behind

    def age(self, arrived: float) -> float:
        """By whichever clock makes it older. A date in the future is as doubtful as one in the past."""
        return max(abs(self.now - arrived), self.mailbox - arrived)


def arrival_time(date: float, headers: Headers, history: bool) -> float:
    """The earlier of the mailbox's date, which an import or a sync resets, and the message's own.

    That is the top Received date, or lacking one Date, which the sender chooses. History with neither counts as old.
    """
    return min(date, headers.received_at() or _written_at(headers) or (0.0 if history else date))


def _written_at(headers: Headers) -> float | None:
    try:
        return parsedate_to_datetime(headers.first("date")).timestamp()
    except ValueError, OverflowError:
        return None


def may_junk(state: State, flags: Flags, kind: str, clock: Clock) -> bool:
    """Only new mail is junked: providers purge Junk, so junking old mail destroys it."""
    age = clock.age(state.arrived)
    if flags & ~Flags.SEEN:
        return False
    if (flags or state.read_at is not None) and (kind == Kind.FOLLOW or age > JUST_ARRIVED):
        return False
    return age <= NEW_FOR or kind == Kind.BACKLOG
