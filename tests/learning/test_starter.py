import os

import pytest

from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import Learner, starter_path
from spamfilterd.learning.starter_fit import Sample, fit_starter
from spamfilterd.message.parse import parse
from tests.support.lessons import FRAUD, fitted, history, labelled, messages, verdicts
from tests.support.wanted import BULK, FOREIGN, NOTES, UNREADABLE, from_a_person, from_a_shop, from_webmail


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


@pytest.mark.parametrize("with_plain", [True, False])
@pytest.mark.parametrize("kind", NOTES)
def test_a_friends_short_note_is_not_spam(day_one, kind, with_plain):
    assert "spam" not in verdicts(day_one, [parse(from_webmail(*NOTES[kind], with_plain=with_plain))])


def test_foreign_and_unreadable_mail_is_not_spam(day_one):
    mail = [parse(raw) for raw in [*UNREADABLE.values(), *(from_a_person(*each) for each in FOREIGN.values())]]
    for learner in (day_one, fitted(history(20, 5), starter=starter_path()), fitted(history(200, 200))):
        assert "spam" not in verdicts(learner, mail)


def test_a_drag_on_day_one_does_not_take_shop_mail_with_it(day_one):
    for example in labelled("pills", 5, Label.MOVED_TO_JUNK):
        day_one.learn(example)
    assert "spam" not in verdicts(day_one, [parse(from_a_shop(*each, signed=True)) for each in BULK.values()])


def test_own_mail_corrects_it():
    liked = [Example(parse(FRAUD + b" %d" % number), Label.KEPT) for number in range(5)]
    assert verdicts(fitted(history(50, 50) + liked, starter=starter_path()), [parse(FRAUD)]) == {"ham"}


def test_a_new_starter_learns_words_and_facts(tmp_path):
    samples = [Sample(each.message, each.label.spam, number % 3) for number, each in enumerate(history(60, 60))]
    fit_starter(samples).save(tmp_path / "starter")
    for use_headers in (True, False):
        learner = Learner.fresh(use_headers=use_headers, starter=str(tmp_path / "starter"))
        wanted, junk = learner.scores([*messages("work", [900]), *messages("pills", [900])])
        assert wanted < 0 < junk
