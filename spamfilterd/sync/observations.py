"""What can be observed of a message, and what the state machine answers."""

from collections.abc import Sequence
from typing import NamedTuple

from spamfilterd.learning.labels import Judgement, Label
from spamfilterd.mailboxes.interface import Flags, Role
from spamfilterd.store.copies import Copy
from spamfilterd.store.deliveries import State
from spamfilterd.store.events import Action
from spamfilterd.store.journal import Kind, Move
from spamfilterd.store.tags import Tag


class Sighting(NamedTuple):
    """A copy, as the mailbox has just shown it."""

    copy: Copy
    present: bool
    flags: Flags
    role: Role
    watched: bool

    @property
    def held(self) -> bool:
        """Whether a mail program shows it."""
        return self.present and not self.flags & Flags.DELETED

    @property
    def trashed(self) -> bool:
        return self.role is Role.TRASH or bool(self.flags & Flags.DELETED)


class Appeared(NamedTuple):
    """A copy has turned up under a new key."""

    sighting: Sighting
    history: bool = False  # it was there before we looked
    judgement: Judgement | None = None  # of history, by a model that has learnt nothing
    tag: Tag | None = None  # `classify` called it spam on its way in
    straight: bool = False  # it cannot have been in Junk since that tag


class Looked(NamedTuple):
    """Every copy has been looked at, and every folder has been scanned."""

    sightings: Sequence[Sighting]
    last_pass: float  # when the pass before this one ended
    folder_moved: bool = False  # its whole folder has crossed Junk's border
    role_changed: bool = False  # it has not moved at all: we no longer take its folder for Junk, or now do
    filed_in_junk: bool = False  # the user's recipe files tagged spam in Junk, and not where this was found


class Scored(NamedTuple):
    """One copy has been scored."""

    sighting: Sighting
    copies: Sequence[Copy]
    verdict: str | None  # after rules; None if it could not be scored
    judgement: Judgement
    kind: Kind | None  # the move that spam would get; None while we only learn
    spared: bool = False  # another delivery of it has come out of Junk
    has_unsure_folder: bool = False
    claim_lost: bool = False


class Rescored(NamedTuple):
    """A message that we junked has been scored again, after a rescue."""

    sighting: Sighting
    verdict: str | None
    followed: bool  # it went after a drag of another message
    cause_reversed: bool  # and the user has taken that one out again


class UndoAsked(NamedTuple):
    sighting: Sighting
    as_ham: bool


class MoveEnded(NamedTuple):
    """The mailbox has answered a move of ours."""

    move: Move
    copies: Sequence[Copy]
    source: int | None  # None for a folder that has vanished
    target: int | None
    done: bool
    new_key: str | None = None


class MoveInterrupted(NamedTuple):
    """The journal holds a move that a crash or an error cut short. Each copy has just been read."""

    move: Move
    sightings: Sequence[Sighting]
    source: int | None
    target: int | None
    source_rekeyed: bool  # no other message in the source has kept its key either
    spared: bool


Observation = Appeared | Looked | Scored | Rescored | UndoAsked | MoveEnded | MoveInterrupted


class Transition(NamedTuple):
    state: State
    label: Label | None = None
    withdraw: bool = False  # a weak label that it had no longer holds
    move: Kind | None = None  # of the observed copy
    remove: Copy | None = None  # one half of a half-done move
    copies: Sequence[Copy] | None = None  # to take the place of the stored ones
    notice: Action | None = None  # for the log
    reason: str | None = None
