"""An explanation boiled down for people, the same in `explain` and in the report. Never fails."""

from collections import defaultdict

from spamfilterd.learning.explanation import Explanation
from spamfilterd.message.display import printable
from spamfilterd.message.record import Message

VISIBLE = 0.005  # log-odds: anything less rounds to 0.00
_WORD_LIMIT = 30
_FACT_LIMIT = 75
_FACTS = 8


def word_totals(message: Message, explanation: Explanation) -> list[tuple[str, float]]:
    """Each word's push, summed over its occurrences, the strongest first."""
    totals: defaultdict[str, float] = defaultdict(float)
    for source, words in ((message.subject, explanation.subject), (message.text, explanation.text)):
        for start, end, weight in words:
            totals[source[start:end].lower()] += weight
    visible = [(printable(word[:_WORD_LIMIT]), push) for word, push in totals.items() if abs(push) >= VISIBLE]
    return sorted(visible, key=lambda pair: -abs(pair[1]))


def all_parts(explanation: Explanation) -> dict[str, float]:
    """They add up to the score."""
    subject, text = (sum((word.weight for word in words), 0.0) for words in (explanation.subject, explanation.text))
    return {"subject": subject, "text": text, **explanation.parts}


def shown_parts(explanation: Explanation) -> dict[str, float]:
    return {name: push for name, push in all_parts(explanation).items() if abs(push) >= VISIBLE}


def shown_facts(explanation: Explanation) -> list[tuple[str, float]]:
    """The strongest facts, in words."""
    return [(printable(fact[:_FACT_LIMIT]), push) for fact, push in explanation.facts[:_FACTS] if abs(push) >= VISIBLE]
