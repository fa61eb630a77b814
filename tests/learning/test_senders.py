"""What the sender's standing, authentication and history do to a verdict."""

import random

import numpy as np
import pytest

from spamfilterd.features.extract import featurise
from spamfilterd.learning.explanation import explain
from spamfilterd.learning.export import to_pipeline
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import EXPERTS, Learner, starter_path
from spamfilterd.message.parse import parse
from tests.support.lessons import FRAUD, fitted, history, verdicts
from tests.support.mail import message, spam
from tests.support.wanted import BULK

SHOP, OTHER_SHOP = "Wikipedia Store <news@wikipedia.org>", "Mozilla Store <news@mozilla.org>"
BULK_HEADERS = "List-Unsubscribe: <https://example.org/out>\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\n"


def results(outcome):
    return f"Authentication-Results: mx.example.org; dmarc={outcome}\n"


def from_shop(sender, number, outcome="pass", **options):
    return parse(message("garden", number, sender=sender, headers=results(outcome) + BULK_HEADERS, **options))


def day_one():
    return Learner.fresh(use_headers=True, starter=starter_path())


@pytest.mark.parametrize("sender", [SHOP, "a@pills.example.org"])
@pytest.mark.parametrize("forged", [results("pass"), "DKIM-Signature: v=1; d=wikipedia.org; s=a; b=AAAA\n"])
def test_a_header_that_the_sender_wrote_gains_nothing(sender, forged):
    signed = [Example(parse(message("work", n, sender=SHOP, headers=forged)), Label.KEPT) for n in range(30)]
    for learner in (day_one(), fitted(signed + history(0, 30), starter=starter_path())):
        plain, dressed = learner.scores([parse(spam(1, sender=sender, headers=each)) for each in ("", forged)])
        assert dressed == plain


DOUBTFUL = [results("none"), results("fail"), "Authentication-Results: mx.example.org; spf=fail\n"]
SENDERS = [SHOP, "Ann Lee <ann.lee@gmail.com>", "Oak Lane <bills@oak-lane.com>", "a@pills.example.org"]


def any_mail(chance, number):
    """The options of a message, without results."""
    headers = chance.choice(["", BULK_HEADERS, "List-Post: <mailto:all@example.org>\n"])
    return {
        "topic": chance.choice(["work", "garden", "pills"]),
        "number": number,
        "sender": chance.choice(SENDERS),
    }, headers


def with_results(mail, written):
    options, headers = mail
    return parse(message(**options, headers=written + headers))


@pytest.mark.parametrize("seed", range(6))
def test_no_doubtful_result_lowers_a_score_or_makes_a_label_likelier(seed):
    chance, labels = random.Random(seed), [Label.KEPT, Label.RESCUED, Label.FOUND_IN_JUNK, Label.MOVED_TO_JUNK]
    examples = [
        Example(with_results(any_mail(chance, number), chance.choice(["", *DOUBTFUL])), chance.choice(labels))
        for number in range(8 * seed)
    ]
    learner = fitted(examples, starter=None if seed == 5 else starter_path())
    mail = [any_mail(chance, number) for number in range(70)]
    plain = learner.assess([with_results(each, "") for each in mail], learner.cuts(50))
    for written in DOUBTFUL:
        doubted = learner.assess([with_results(each, written) for each in mail], learner.cuts(50))
        for (score, judgement), (plain_score, plain_judgement) in zip(doubted, plain, strict=True):
            assert score >= plain_score - 1e-9
            assert judgement.suspected >= plain_judgement.suspected
            assert judgement.margin >= 0 or not judgement.vouched


def test_a_junked_newsletter_does_not_escape_by_failing_authentication():
    learner = day_one()
    learner.learn(Example(from_shop(SHOP, 1), Label.MOVED_TO_JUNK))
    assert verdicts(learner, [from_shop(SHOP, 50, outcome) for outcome in ("pass", "none", "fail")]) == {"spam"}


def test_a_rescue_holds_for_mail_whose_proof_is_broken():
    learner = day_one()
    for number, outcome in enumerate(("pass", "none")):
        learner.learn(Example(from_shop(SHOP, number, outcome), Label.MOVED_TO_JUNK))
    learner.learn(Example(rescued := from_shop(SHOP, 2, "none"), Label.RESCUED))
    assert verdicts(learner, [rescued]) == {"ham"}


def test_the_explanation_and_the_pipeline_show_what_doubt_may_not_take_off():
    learner = day_one()
    learner.learn(Example(from_shop(SHOP, 1), Label.MOVED_TO_JUNK))
    raw = message("garden", 2, sender=SHOP, headers=results("none") + BULK_HEADERS)
    explanation = explain(learner, parse(raw))
    assert explanation.parts["authentication"] > 2
    assert explanation.parts["corrections"] == pytest.approx(0)
    np.testing.assert_allclose(to_pipeline(learner).decision_function([raw]), explanation.score, atol=1e-4)


@pytest.mark.parametrize("layout", ["{prose}\n{point}", "{point}\n{prose}"])
def test_a_shops_prose_hides_no_spam_from_the_starter_once_its_source_is_suspect(layout):
    prose = "\n".join(text for _, text in BULK.values()) * 3
    padded = [parse(spam(n, text=layout.format(prose=prose, point=parse(FRAUD).text))) for n in range(90, 95)]
    learner = fitted(history(20, 20), starter=starter_path())
    assert verdicts(learner, padded) == {"spam"}
    assert not any(explain(day_one(), each).parts["padding"] for each in padded)
    assert not explain(learner, parse(message("work", 90, text=padded[0].text))).parts["padding"]


def test_a_refuted_sender_loses_its_standing_and_its_history():
    learner = fitted([Example(from_shop(SHOP, n), Label.KEPT) for n in range(10)], starter=starter_path())
    for each, least in ((day_one(), 2), (learner, 4)):
        passed, refuted = each.scores([from_shop(SHOP, 99, outcome) for outcome in ("pass", "fail")])
        assert refuted > passed + least


@pytest.mark.parametrize("learnt", [0, 40])
def test_dragging_a_newsletter_stops_it_and_not_the_receipts_or_other_shops(learnt):
    before = history(learnt, learnt)
    drags = [Example(from_shop(SHOP, number), Label.MOVED_TO_JUNK) for number in range(3)]
    live = fitted(before, starter=starter_path())
    for drag in drags:
        live.learn(drag)
    subject, text = BULK["receipt"]
    for learner in (live, fitted(before + drags, starter=starter_path(), previous=live)):
        assert verdicts(learner, [from_shop(SHOP, 50), from_shop(SHOP, 51)]) == {"spam"}
        assert verdicts(learner, [from_shop(SHOP, 52, subject=subject, text=text), from_shop(OTHER_SHOP, 53)]) == {
            "ham"
        }


def test_the_experts_leave_a_junked_mailing_alone_until_its_sender_spams():
    def suspicion():
        pitch = [parse(spam(7, sender=SHOP, headers=results("pass") + BULK_HEADERS))]
        return learner.read(pitch, featurise(pitch, True)).inputs[0, EXPERTS].max()

    learner = fitted(history(20, 20), starter=starter_path())
    assert suspicion() > 0
    learner.learn(Example(from_shop(SHOP, 1), Label.MOVED_TO_JUNK))
    assert suspicion() == 0
    learner.learn(Example(parse(FRAUD.replace(b"Barrister <claims@example.org>", b"a@wikipedia.org")), Label.TOLD_SPAM))
    assert suspicion() > 0


def test_a_rescue_undoes_it():
    learner = day_one()
    learner.learn(Example(from_shop(SHOP, 1), Label.MOVED_TO_JUNK))
    learner.learn(Example(from_shop(SHOP, 2), Label.RESCUED))
    assert "spam" not in verdicts(learner, [from_shop(SHOP, number) for number in range(50, 55)])


def test_only_the_starter_vouches_and_not_for_what_the_user_junks():
    def is_vouched(learner, each):
        return learner.assess([each], learner.cuts(50))[0][1].vouched

    learner, issue = day_one(), from_shop(SHOP, 1, subject=BULK["sale"][0], text=BULK["sale"][1])
    assert is_vouched(learner, issue)
    assert not is_vouched(fitted([Example(issue, Label.KEPT)] * 30), issue)
    learner.learn(Example(from_shop(SHOP, 2), Label.MOVED_TO_JUNK))
    assert not is_vouched(learner, issue)
