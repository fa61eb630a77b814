"""Simulated users: what each does with a judged message, and the label that the real rules make of it."""

import math
import random
from typing import NamedTuple

from spamfilterd.learning.labels import Judgement, Label, inferred_label

CORRECTION_DELAY = 20  # messages
SETTLING_DELAY = 200


class User(NamedTuple):
    """Each field is a probability."""

    junks_missed_spam: float = 1.0
    rescues_wanted_mail: float = 1.0
    opens_spam_left: float = 0.0
    drags_wrongly: float = 0.0  # the share of all drags that move a rightly placed message


USERS = {
    "attentive": User(),
    "lazy": User(junks_missed_spam=0.5, rescues_wanted_mail=0.5, opens_spam_left=0.2),
    "blind": User(rescues_wanted_mail=0.0),
    "noisy": User(drags_wrongly=0.03),
}
FEEDBACKS = ("full", *USERS)


class Reaction(NamedTuple):
    delay: int
    label: Label


class Simulation:
    def __init__(self, user: User, seed: int) -> None:
        self._user = user
        self._random = random.Random(seed)
        self._slips = 0

    def react(self, *, spam: bool, judgement: Judgement) -> Reaction | None:
        """The label that a message earns, if any."""
        user, chance = self._user, self._random.random
        junked = judgement.margin >= 0
        drag = Reaction(CORRECTION_DELAY, Label.RESCUED if junked else Label.MOVED_TO_JUNK)
        if junked != spam:
            if chance() < (user.junks_missed_spam if spam else user.rescues_wanted_mail):
                self._slips += chance() < user.drags_wrongly / (1 - user.drags_wrongly)
                return drag
        elif self._slips:
            self._slips -= 1
            return drag
        read = not junked and (not spam or chance() < user.opens_spam_left)
        label = inferred_label(in_junk=junked, read=read, trashed=False, waited=math.inf, judgement=judgement)
        return Reaction(SETTLING_DELAY, label) if label else None
