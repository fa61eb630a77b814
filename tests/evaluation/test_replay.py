import pytest

from spamfilterd.config import Settings
from spamfilterd.evaluation.replay import Item, replay
from spamfilterd.evaluation.users import CORRECTION_DELAY, SETTLING_DELAY, USERS, Simulation
from spamfilterd.learning.labels import Judgement, Label
from spamfilterd.training import retention
from tests.support.lessons import messages

ITEMS = [
    Item(message, spam)
    for pair in zip(messages("work", range(60)), messages("pills", range(60)), strict=True)
    for message, spam in zip(pair, (False, True), strict=True)
]


def play(items=ITEMS, **options):
    return replay(items, Settings(), starter=None, **options)


def test_no_score_depends_on_its_own_label_or_a_later_one():
    flipped = ITEMS[:30] + [item._replace(spam=not item.spam) for item in ITEMS[30:40]]
    honest, other = play(ITEMS[:40]), play(flipped)
    assert honest.scores[:31].tolist() == other.scores[:31].tolist()
    assert honest.spam_cuts[:31].tolist() == other.spam_cuts[:31].tolist()
    assert honest.scores[32] != other.scores[32]


def test_it_learns_and_refits():
    played = play()
    assert played.verdicts[-20:] == ["ham", "spam"] * 10
    assert played.learner.notes["fit_size"] > 100


def test_what_is_not_to_be_learnt_is_only_scored():
    first = play(learn_first=20)
    unmarked = play(ITEMS[:20] + [item._replace(learn=False) for item in ITEMS[20:]])
    assert first.learner.counts == (10, 10)
    assert first.scores.tolist() == unmarked.scores.tolist()


def test_the_example_limit_holds(monkeypatch):
    monkeypatch.setattr(retention, "EXAMPLE_LIMIT", 24)
    assert play(ITEMS[:50]).learner.notes["fit_size"] == 24


def test_a_users_corrections_come_late_and_history_at_once():
    assert play(ITEMS[: CORRECTION_DELAY + 1], feedback="attentive").learner.counts == (0, 0)
    assert play(ITEMS[: CORRECTION_DELAY + 2], feedback="attentive").learner.counts == (0, 1)
    assert play(ITEMS[:12], feedback="attentive", history=10).learner.counts == (5, 5)


def shares(user, *, spam, margin):
    simulation = Simulation(USERS[user], seed=1)
    reactions = [simulation.react(spam=spam, judgement=Judgement(margin, False)) for _ in range(4000)]
    return {reaction: reactions.count(reaction) / 4000 for reaction in set(reactions) if reaction}


def test_each_user_acts_as_described():
    drag, kept = (CORRECTION_DELAY, Label.MOVED_TO_JUNK), (SETTLING_DELAY, Label.KEPT)
    assert shares("attentive", spam=False, margin=1) == {(CORRECTION_DELAY, Label.RESCUED): 1}
    assert shares("attentive", spam=False, margin=-9) == {kept: 1}
    assert shares("blind", spam=False, margin=9) == {(SETTLING_DELAY, Label.LEFT_IN_JUNK): 1}
    assert shares("lazy", spam=True, margin=-9) == pytest.approx({drag: 0.5, kept: 0.1}, abs=0.03)


def test_three_in_a_hundred_of_the_noisy_users_drags_are_wrong():
    simulation = Simulation(USERS["noisy"], seed=1)
    drags = [
        spam
        for spam in (True, False) * 10_000
        if simulation.react(spam=spam, judgement=Judgement(-9, False)).label is Label.MOVED_TO_JUNK
    ]
    assert drags.count(False) / len(drags) == pytest.approx(0.03, abs=0.005)
