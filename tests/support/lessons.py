"""Parsed, labelled mail and fitted learners for tests of learning."""

from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.refit import refit
from spamfilterd.message.parse import parse
from tests.support.mail import message

FRAUD = (
    b"From: Barrister <claims@example.org>\nSubject: URGENT BUSINESS PROPOSAL\n\n"
    b"Dear friend, I am the manager of a bank, and I am contacting you about the sum of 15 million dollars left by my "
    b"late client. I need your assistance to transfer this fund to your account as the next of kin. You will receive "
    b"40% of the money. Please reply with your full name, address and phone number. This transaction is 100% risk free."
)


def messages(topic, numbers):
    return [parse(message(topic, number)) for number in numbers]


def labelled(topic, count, label):
    return [Example(each, label) for each in messages(topic, range(count))]


def history(ham, spam):
    return labelled("work", ham, Label.KEPT) + labelled("pills", spam, Label.FOUND_IN_JUNK)


def fitted(examples, *, starter=None, use_headers=True, **options):
    return refit(examples, use_headers=use_headers, starter=starter, **options)


def verdicts(learner, mail):
    return {learner.cuts(50).verdict(score) for score in learner.scores(mail)}
