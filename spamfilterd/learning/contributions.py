"""An explanation boiled down for people, the same in `explain` and in the report. Never fails."""

from collections import defaultdict

from spamfilterd.learning.explanation import Explanation
from spamfilterd.learning.labels import Label
from spamfilterd.message.display import printable
from spamfilterd.message.record import Message

VISIBLE = 0.005  # log-odds: anything less rounds to 0.00
_WORD_LIMIT = 30
_FACT_LIMIT = 75
_FACTS = 8

PART_MEANINGS = {
    "subject": "the words of its subject",
    "text": "the words of its text",
    "facts": "the evidence about its sender, form and links",
    "sender": "the sender's name and address",
    "recipients": "whom it is addressed to",
    "links": "where its links lead",
    "shape": "its form, its parts and the names of its headers",
    "route": "the servers that first handled it",
    "corrections": "its likeness to mail that you labelled",
    "padding": "it reads more like spam without most of its text",
    "authentication": "a lack of proof never counts in a sender's favour",
    "history": "you have had wanted mail from this sender",
    "baseline": "what any message starts from",
}
LABEL_REASONS = {
    Label.MOVED_TO_JUNK: "you moved it to Junk",
    Label.RESCUED: "you took it out of Junk",
    Label.TOLD_SPAM: "you said so",
    Label.TOLD_HAM: "you said so",
    Label.ANSWERED: "you answered or flagged it",
    Label.SENT: "you sent it",
    Label.PRESUMED_RESCUED: "you seem to have taken it out of Junk",
    Label.KEPT: "you read it",
    Label.VOUCHED: "its sender is of good standing",
    Label.FOUND_IN_JUNK: "it was found in Junk",
    Label.LEFT_IN_JUNK: "you left it in Junk",
}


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
