"""How far the user's own model is trusted, by how much mail it has seen. Nothing here fails."""

from typing import NamedTuple, Self

from spamfilterd.learning.labels import Label

HALF_TRUST_HAM = 30  # examples that earn half of the trust that their class can give
HALF_TRUST_SPAM = 10
PERSONAL = 0.5  # the trust at which the own model counts in full
STARTER_RETIRES = 0.9  # the trust at which the starter counts for nothing
LEAST_OWN_SHARE = 0.25

CAUTION = 7.0  # log-odds added to the cut while there is spam and no wanted mail
HALF_CAUTION_HAM = 10
BOLDNESS = 3.5  # log-odds taken off it in the opposite case
HALF_BOLDNESS_SPAM = 40


class Tally(NamedTuple):
    """Own examples. Sent mail is counted apart, as it says nothing of who writes to the user."""

    received_ham: int = 0
    sent: int = 0
    spam: int = 0

    def plus(self, label: Label) -> Self:
        sent = label is Label.SENT
        return type(self)(self.received_ham + (not sent and not label.spam), self.sent + sent, self.spam + label.spam)

    @property
    def trust(self) -> float:
        """From 0 to 1. It takes both kinds of mail to tell them apart."""
        return self.received_ham / (self.received_ham + HALF_TRUST_HAM) * self.spam / (self.spam + HALF_TRUST_SPAM)


class Blend(NamedTuple):
    own: float
    starter: float
    caution: float  # log-odds added to the spam cut


def blend(tally: Tally, has_starter: bool) -> Blend:
    starter = max(0.0, 1 - tally.trust / STARTER_RETIRES) if has_starter else 0.0
    own = min(1.0, LEAST_OWN_SHARE + tally.trust / PERSONAL * (1 - LEAST_OWN_SHARE)) if has_starter else 1.0
    # Mail that is new to a model scores like the class that it has seen most of, and the cut allows for that.
    ham, spam = tally.received_ham, tally.spam
    few_ham = spam / (spam + HALF_TRUST_SPAM) * HALF_CAUTION_HAM / (ham + HALF_CAUTION_HAM)
    few_spam = max(0, ham - spam) / (ham + HALF_TRUST_HAM) / (1 + (spam / HALF_BOLDNESS_SPAM) ** 2)
    return Blend(own, starter, own * (CAUTION * few_ham - BOLDNESS * few_spam))
