import os

import pytest

from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import Learner, starter_path
from spamfilterd.learning.leniency import LINKED, SIGNED, leniency
from spamfilterd.learning.starter_fit import fit_starter
from spamfilterd.message.parse import from_text, parse
from spamfilterd.message.record import Message
from tests.support.lessons import FRAUD, fitted, history, labelled, messages, verdicts
from tests.support.wanted import BULK, FOREIGN, UNREADABLE, from_a_person, from_a_shop


@pytest.fixture(params=[True, False], ids=["headers", "no-headers"])
def day_one(request):
    return Learner.fresh(use_headers=request.param, starter=starter_path())


def test_it_is_small_and_catches_the_blatant(day_one):
    assert os.path.getsize(starter_path()) <= 5_000_000
    assert verdicts(day_one, [parse(FRAUD)]) == {"spam"}
    assert not day_one.is_personal


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("kind", BULK | FOREIGN)
def test_shop_mail_is_not_spam(day_one, kind, signed):
    assert "spam" not in verdicts(day_one, [parse(from_a_shop(*(BULK | FOREIGN)[kind], signed=signed))])


def test_foreign_and_unreadable_mail_is_not_spam(day_one):
    mail = [parse(raw) for raw in [*UNREADABLE.values(), *(from_a_person(*each) for each in FOREIGN.values())]]
    for learner in (day_one, fitted(history(20, 5), starter=starter_path()), fitted(history(200, 200))):
        assert "spam" not in verdicts(learner, mail)


def test_a_drag_on_day_one_does_not_take_shop_mail_with_it(day_one):
    for example in labelled("pills", 5, Label.MOVED_TO_JUNK):
        day_one.learn(example)
    assert "spam" not in verdicts(day_one, [parse(from_a_shop(*each, signed=True)) for each in BULK.values()])


def test_own_mail_takes_over():
    examples, mail = history(700, 300), messages("garden", range(5))
    assert fitted(examples, starter=starter_path()).scores(mail).tolist() == fitted(examples).scores(mail).tolist()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (Message(sender="Shop <a@news.example.org>", signers="esp.example.net mail.example.org"), SIGNED),
        (Message(sender="a@example.org", signers="example.net", header_names="from list-unsubscribe-post"), SIGNED),
        (Message(sender="a@example.org", links="https://www.example.org/x"), LINKED),
        (Message(sender="a@example.org", signers="notexample.org"), 0),
        (Message(sender="a@example.co.uk", signers="other.co.uk"), 0),
        (Message(sender="a@gmail.com", signers="gmail.com", links="https://gmail.com"), 0),
        (Message(), 0),
    ],
)
def test_leniency(message, expected):
    assert leniency(message, use_headers=True) == expected


def test_a_new_starter_learns_nothing_from_foreign_spam(tmp_path):
    russian = from_text(FOREIGN["russian"][1] * 3)
    fit_starter([*history(50, 0), Example(parse(FRAUD), Label.TOLD_SPAM), Example(russian, Label.TOLD_SPAM)]).save(
        tmp_path / "starter"
    )
    fraud, foreign = Learner.fresh(use_headers=True, starter=str(tmp_path / "starter")).scores([parse(FRAUD), russian])
    assert foreign < 0 < fraud
