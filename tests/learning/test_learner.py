import subprocess
import sys

import numpy as np
import pytest

from spamfilterd.errors import ModelError
from spamfilterd.learning.labels import Example, Judgement, Label, inferred_label
from spamfilterd.learning.learner import COLUMNS, STARTER, Aim, Learner, starter_path
from spamfilterd.message.parse import from_text, parse
from spamfilterd.message.record import Message
from spamfilterd.model.arrayfile import read_arrays, write_arrays
from tests.support.lessons import FRAUD, fitted, history, labelled, messages, verdicts
from tests.support.mail import ham, message, near_copy, spam

NEW = range(1000, 1020)
either_starter = pytest.mark.parametrize("starter", [None, starter_path()], ids=["alone", "starter"])


@pytest.mark.parametrize(("cost", "threshold"), [(50, None), (1, None), (0.01, None), (50, 0.5), (50, 0.1)])
def test_without_knowledge_nothing_is_spam(cost, threshold):
    learner = Learner.fresh(use_headers=True, starter=None)
    score = learner.scores([parse(FRAUD)])[0]
    assert learner.cuts(cost, threshold).verdict(score) != "spam"


@either_starter
def test_only_the_starter_vouches_for_a_junking(starter):
    learner = fitted(history(60, 0) + labelled("garden", 60, Label.FOUND_IN_JUNK), starter=starter)
    (_, mild), (_, blatant) = learner.assess([*messages("garden", [1000]), parse(FRAUD)], learner.cuts(50))
    assert mild.margin > 0 and not mild.vouched
    assert blatant.vouched == bool(starter)


@either_starter
def test_a_message_is_learnt_alike_whether_or_not_it_was_just_assessed(starter):
    plain, assessing = (fitted(history(10, 10), starter=starter) for _ in range(2))
    first, second = labelled("garden", 2, Label.MOVED_TO_JUNK)
    for assessed, learnt in ((first, [first]), (first, [second, first])):
        assessing.assess([assessed.message], assessing.cuts(50))
        for example in learnt:
            plain.learn(example)
            assessing.learn(example)
    assert np.array_equal(plain.evidence, assessing.evidence)
    assert np.array_equal(plain.own.table, assessing.own.table)


def test_labels_count_before_any_fit():
    learner = Learner.fresh(use_headers=True, starter=None)
    for pair in zip(labelled("work", 80, Label.KEPT), labelled("pills", 80, Label.FOUND_IN_JUNK), strict=True):
        for example in pair:
            learner.learn(example)
    assert verdicts(learner, messages("work", NEW)) == {"ham"}
    assert verdicts(learner, messages("pills", NEW)) == {"spam"}
    assert (learner.counts, learner.is_personal) == ((80, 80), True)


@either_starter
@pytest.mark.parametrize("use_headers", [True, False])
@pytest.mark.parametrize("size", [0, 3, 150])
@pytest.mark.parametrize(("raw", "label"), [(ham(1), Label.MOVED_TO_JUNK), (spam(1), Label.RESCUED)], ids=["in", "out"])
def test_a_drag_flips_the_message_and_its_near_copies_for_good(raw, label, size, use_headers, starter):
    before = history(size, size)
    learner = fitted(before, starter=starter, use_headers=use_headers)
    drag = Example(parse(raw), label)
    alike = [drag.message, *(parse(near_copy(raw, number)) for number in range(5))]
    learner.learn(drag, seen_before=bool(size))
    assert verdicts(learner, alike) == {"spam" if label.spam else "ham"}

    after = [*(example for example in before if example.message != drag.message), drag]
    for previous in (learner, None):
        again = fitted(after, starter=starter, use_headers=use_headers, previous=previous)
        assert verdicts(again, alike) == {"spam" if label.spam else "ham"}


@pytest.mark.parametrize("text", ["hello", "see you at the station at six"])
def test_a_drag_flips_a_very_short_text(text):
    learner = fitted(history(100, 100))
    learner.learn(Example(from_text(text), Label.TOLD_SPAM))
    assert verdicts(learner, [from_text(text)]) == {"spam"}


def test_a_message_without_features_can_be_learnt():
    learner = Learner.fresh(use_headers=True, starter=None)
    learner.learn(Example(Message(), Label.TOLD_SPAM))
    assert np.isfinite(learner.scores([Message(), parse(ham(1))])).all()


def test_one_wrong_drag_leaves_other_mail_where_it_was():
    learner = fitted(history(150, 150))
    learner.learn(Example(parse(ham(500)), Label.MOVED_TO_JUNK))
    learner.learn(Example(parse(spam(500)), Label.RESCUED))
    assert "spam" not in verdicts(learner, messages("work", NEW))
    assert "ham" not in verdicts(learner, messages("pills", NEW))


@either_starter
def test_drags_of_spam_alone_do_not_condemn_other_mail(starter):
    learner = Learner.fresh(use_headers=True, starter=starter)
    for example in labelled("pills", 60, Label.MOVED_TO_JUNK):
        learner.learn(example)
    assert "spam" not in verdicts(learner, messages("work", NEW))


@either_starter
def test_a_score_is_the_same_in_any_batch(starter):
    learner = fitted(history(30, 30), starter=starter)
    padded = parse(spam(7, text=parse(ham(1)).text * 5 + parse(spam(2)).text))
    mail = [Message(), *messages("garden", range(70)), padded, from_text("a"), *messages("pills", range(70))]
    assert learner.scores(mail).tolist() == [learner.scores([each])[0] for each in mail]
    assert learner.scores([]).shape == (0,)


@pytest.mark.parametrize("layout", ["{prose}\n{point}", "{point}\n{prose}"])
def test_spam_padded_with_wanted_prose_is_still_spam(layout):
    learner = fitted(history(150, 150))
    prose = "\n".join(each.text for each in messages("work", NEW[:5]))
    padded = [parse(spam(n, text=layout.format(prose=prose, point=parse(spam(n)).text))) for n in NEW]
    assert verdicts(learner, padded) == {"spam"}


def test_without_headers_the_sender_does_not_count():
    learner = fitted(history(30, 30), starter=starter_path(), use_headers=False)
    one, other = (parse(message(topic, 1, subject="notes", text="the agenda")) for topic in ("work", "pills"))
    assert learner.scores([one]) == learner.scores([other])


def test_the_cut_follows_the_cost_unless_it_is_fixed():
    learner = fitted(history(100, 100))
    assert learner.cuts(1).spam < learner.cuts(50).spam < learner.cuts(5000).spam
    assert learner.cuts(50, 0.9).spam == pytest.approx(np.log(9))


@either_starter
@pytest.mark.parametrize("aim", [Aim(1e6), Aim(50, 0.999999), Aim(50, 1e-6), Aim(0.001)])
@pytest.mark.parametrize("label", [Label.MOVED_TO_JUNK, Label.RESCUED, Label.PRESUMED_RESCUED])
def test_a_correction_holds_past_the_cut_that_is_set(aim, label, starter):
    raw = ham(500) if label.spam else spam(500)
    drag, alike = Example(parse(raw), label), [parse(raw), parse(near_copy(raw, 1))]
    live = fitted(history(40, 40), starter=starter, aim=aim)
    live.learn(drag)
    for learner in (live, fitted([*history(40, 40), drag], starter=starter, aim=aim)):
        assert set(map(learner.cuts(*aim).verdict, learner.scores(alike))) == {"spam" if label.spam else "ham"}


def test_a_model_of_500_labels_is_small(tmp_path):
    fitted(history(250, 250)).save(tmp_path / "model", {})
    assert (tmp_path / "model").stat().st_size < 600_000


def test_the_cut_comes_down_only_over_plenty_of_clear_wanted_mail():
    def cut(*groups):
        learner = Learner.fresh(use_headers=True, starter=None)
        for score, count in groups:
            learner.record_scores(np.tile(np.eye(COLUMNS)[STARTER] * score, (count, 1)), [Label.KEPT] * count)
        learner.calibrate()
        return learner.cuts(50).spam

    assert cut((-9, 3000)) < 3 < 3.8 < cut((-9, 10)) < cut((-9, 3000), (0, 10)) == pytest.approx(np.log(50))


def test_only_fresh_independent_labels_are_evidence():
    learner = Learner.fresh(use_headers=True, starter=None)
    learner.learn(Example(parse(spam(1)), Label.LEFT_IN_JUNK))
    learner.learn(Example(parse(spam(2)), Label.TOLD_SPAM), seen_before=True)
    assert learner.evidence.shape[0] == 0
    learner.learn(Example(parse(spam(3)), Label.TOLD_SPAM))
    assert learner.evidence.shape[0] == 1


def test_a_loaded_learner_goes_on_exactly_like_the_original(tmp_path):
    learner = fitted(history(40, 40), starter=starter_path())
    learner.save(tmp_path / "model", {"through": 80})
    saved = (tmp_path / "model").read_bytes()
    loaded = Learner.load(tmp_path / "model", starter=starter_path())
    for each in (learner, loaded):
        for example in labelled("garden", 12, Label.MOVED_TO_JUNK):
            each.learn(example)
    mail = messages("garden", NEW)
    assert loaded.scores(mail).tolist() == learner.scores(mail).tolist()
    assert (loaded.cuts(50), loaded.notes) == (learner.cuts(50), {"through": 80})
    assert (tmp_path / "model").read_bytes() == saved


def test_a_model_with_other_features_is_refused(tmp_path):
    Learner.fresh(use_headers=True, starter=None).save(tmp_path / "model", {})
    header, arrays = read_arrays(tmp_path / "model")
    write_arrays(tmp_path / "model", header | {"features": 0}, arrays)
    with pytest.raises(ModelError, match="other features"):
        Learner.load(tmp_path / "model", starter=None)


def test_scoring_and_explaining_need_numpy_alone():
    code = "import sys, spamfilterd.learning.explanation; sys.exit('sklearn' in sys.modules or 'scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("in_junk", "read", "trashed", "days", "judgement", "label"),
    [
        (True, False, False, 9, Judgement(7.0, True), Label.LEFT_IN_JUNK),
        (True, False, False, 0, Judgement(7.0, True), None),
        (True, False, False, 9, Judgement(3.0, True), None),
        (True, False, False, 9, Judgement(3.0, True, vouched=True), Label.LEFT_IN_JUNK),
        (True, False, False, 9, Judgement(-9.0, False, vouched=True), None),
        (False, False, False, 9, Judgement(3.0, True, vouched=True), None),
        (False, False, False, 9, Judgement(-9.0, False), None),
        (False, True, False, 9, None, Label.KEPT),
        (False, True, False, 0, Judgement(-3.0, False), None),
        (False, True, True, 0, Judgement(-3.0, False), Label.KEPT),
        (False, True, True, 9, Judgement(-0.5, True), None),
        (False, True, True, 9, Judgement(-3.0, True), None),
        (False, True, False, 9, Judgement(-3.0, True), Label.KEPT),
        (False, True, False, 9, Judgement(-0.5, True), None),
        (False, False, False, 9, Judgement(-9.0, False, vouched=True), Label.VOUCHED),
        (False, False, True, 0, Judgement(-9.0, False, vouched=True), Label.VOUCHED),
        (False, False, False, 0, Judgement(-9.0, False, vouched=True), None),
    ],
)
def test_inferred_labels(in_junk, read, trashed, days, judgement, label):
    waited = days * 86400
    assert inferred_label(in_junk=in_junk, read=read, trashed=trashed, waited=waited, judgement=judgement) is label
