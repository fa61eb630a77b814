import math

import numpy as np
import pytest

from spamfilterd.model.calibration import Calibration, Evidence
from spamfilterd.model.logistic import probability, step_size

PLAIN = Calibration(1.0, 0.0)


def evidence_of(*groups, corrected=False):
    evidence = Evidence.empty()
    for score, spam, count in groups:
        for _ in range(count):
            evidence.add(score, spam, corrected)
    return evidence


def test_without_evidence_theory_decides():
    assert Evidence.empty().calibration() == pytest.approx(Calibration())
    assert Evidence.empty().cut(PLAIN, 50) == pytest.approx(math.log(50))


def test_overconfident_scores_are_tamed():
    chance, evidence = np.random.default_rng(0), Evidence.empty()
    for score in chance.normal(0, 5, 8000):
        evidence.add(score, chance.random() < probability(0.7 * score + 1), False)
    assert evidence.calibration() == pytest.approx((0.7, 1), abs=0.15)


def test_corrections_and_wild_labels_do_not_bend_the_calibration():
    assert evidence_of((9, False, 500), (-9, True, 500), corrected=True).calibration() == pytest.approx(Calibration())
    wild = evidence_of((-12, False, 2000), (12, True, 2000), (99, False, 20), (-99, True, 20))
    assert wild.calibration() == pytest.approx(Calibration(), abs=0.02)


def test_the_cut_moves_away_from_errors_within_bounds():
    assert evidence_of((5, False, 10), corrected=True).cut(PLAIN, 50) > 5
    missed = (2.5, True, 1000)
    assert 2.4 < evidence_of(missed, (-2, False, 3000), corrected=True).cut(PLAIN, 50) < 3
    assert evidence_of(missed, corrected=True).cut(PLAIN, 50) == pytest.approx(math.log(50))
    assert evidence_of((30, False, 3)).cut(PLAIN, 50) == pytest.approx(math.log(50))


def test_the_cut_comes_down_only_over_plenty_of_clear_wanted_mail():
    assert evidence_of((-9, False, 3000)).cut(PLAIN, 50) < 3
    assert evidence_of((-9, False, 20)).cut(PLAIN, 50) > 3.8
    assert evidence_of((-9, False, 3000), (0, False, 10)).cut(PLAIN, 50) > 3.8


@pytest.mark.parametrize("margin", [-40, -3, 0, 5, 40])
def test_a_step_is_the_gradient_where_it_lands(margin):
    size = step_size(margin, 4, 300)
    assert size == pytest.approx(300 * probability(-margin - 4 * size), abs=0.02)
