import pytest

from spamfilterd.learning.labels import Example, Label
from spamfilterd.message.parse import own_words, parse
from tests.support.lessons import fitted, history, messages, verdicts
from tests.support.mail import spam

NEW = range(1000, 1030)


def tells_them_apart(learner):
    return (verdicts(learner, messages("work", NEW)), verdicts(learner, messages("pills", NEW))) == ({"ham"}, {"spam"})


@pytest.mark.parametrize("use_headers", [True, False])
def test_one_class_after_the_other(use_headers):
    learner = fitted(history(120, 120), use_headers=use_headers)
    assert tells_them_apart(learner)
    assert learner.counts == (120, 120)


@pytest.mark.parametrize(("ham", "junk"), [(0, 0), (1, 0), (0, 1), (1, 1), (200, 0), (0, 200), (2, 200)])
def test_thin_or_one_sided_history_junks_no_other_mail(ham, junk):
    assert "spam" not in verdicts(fitted(history(ham, junk)), messages("work", NEW) + messages("garden", NEW))


def test_sent_mail_does_not_make_every_sender_suspect():
    sent = [Example(own_words(each), Label.SENT) for each in messages("work", range(200))]
    learner = fitted(sent + history(0, 200))
    assert not learner.is_personal
    assert "spam" not in verdicts(learner, messages("garden", NEW))


def test_opened_spam_and_misfiled_mail_are_borne():
    wrong = [Example(each, Label.KEPT) for each in messages("pills", range(500, 520))]
    wrong += [Example(each, Label.FOUND_IN_JUNK) for each in messages("work", range(500, 504))]
    learner = fitted(history(200, 200) + wrong)
    assert tells_them_apart(learner)
    assert tells_them_apart(fitted(history(200, 200) + wrong, previous=learner))


def test_a_regular_sender_who_writes_like_spam_is_still_learnt():
    shop = [parse(spam(number, sender="offers@shop.example.org")) for number in range(600, 604)]
    opened = messages("pills", range(500, 520))
    learner = fitted(history(200, 200) + [Example(each, Label.KEPT) for each in shop + opened])
    assert verdicts(learner, shop) == {"ham"}


def test_the_fit_is_the_same_on_any_number_of_cores():
    assert (fitted(history(100, 100)).own.table == fitted(history(100, 100), jobs=2).own.table).all()
