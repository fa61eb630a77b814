"""The strongest reasons for a score, small enough to keep with its line in the log. Never fails."""

import msgspec

from spamfilterd.learning.contributions import shown_facts, shown_parts, word_totals
from spamfilterd.learning.explanation import explain
from spamfilterd.learning.learner import Learner
from spamfilterd.message.record import Message

_PARTS, _FACTS, _WORDS = 6, 4, 8


class Reasons(msgspec.Struct, frozen=True):
    """Each with its push in log-odds, the strongest first. The field names are stored."""

    parts: dict[str, float] = {}
    facts: dict[str, float] = {}
    words: dict[str, float] = {}


def packed_reasons(learner: Learner, message: Message) -> str:
    explanation = explain(learner, message)
    parts = sorted(shown_parts(explanation).items(), key=lambda pair: -abs(pair[1]))
    strongest = (parts[:_PARTS], shown_facts(explanation)[:_FACTS], word_totals(message, explanation)[:_WORDS])
    return msgspec.json.encode(Reasons(*({n: round(push, 2) for n, push in each} for each in strongest))).decode()


def unpacked_reasons(packed: str | None) -> Reasons | None:
    try:
        return msgspec.json.decode(packed, type=Reasons) if packed else None
    except msgspec.DecodeError:
        return None
