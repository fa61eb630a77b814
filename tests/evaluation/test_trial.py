import msgspec
import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.evaluation.baselines import character_counts
from spamfilterd.evaluation.dataset import read_dataset
from spamfilterd.evaluation.evidence import ALL_UP_TO, CLOSEST_CALLS
from spamfilterd.evaluation.table import Layout
from spamfilterd.evaluation.trial import Plan, run_trial
from tests.evaluation.support import labelled_mail, labelled_texts, write_csv, write_index
from tests.support import mail


def trial(path, with_evidence=False, **plan):
    return run_trial(
        read_dataset(str(path), Layout()), Settings(starter=False), Plan(**plan), with_evidence=with_evidence
    )


@pytest.mark.parametrize("stratify", [True, False])
def test_a_csv_is_split_and_compared_as_scikit_learn_would(tmp_path, stratify):
    rows = list(labelled_texts(150))
    rows += rows[:30]
    found = trial(write_csv(tmp_path / "texts.csv", rows), seed=3, stratify=stratify, compare=True)
    labels, texts = map(np.array, zip(*rows, strict=True))
    train, test = train_test_split(range(180), test_size=0.3, random_state=3, stratify=labels if stratify else None)
    assert found.rows.tolist() == sorted(test)

    stock = make_pipeline(TfidfVectorizer(stop_words="english"), LogisticRegression()).fit(texts[train], labels[train])
    contenders = {each.name: each for each in found.summary.comparison.contenders}
    ours, theirs = contenders["spamfilterd"], contenders["word TF-IDF + logistic regression"]
    new = [row for row in test if texts[row] not in texts[train]]
    assert len(contenders) == 5 and len(new) < len(test)
    assert (ours.figures, ours.without_repeats) == (found.summary.figures, found.summary.without_repeats)
    for figures, part in ((theirs.figures, test), (theirs.without_repeats, new)):
        expected = confusion_matrix(labels[part], stock.predict(texts[part])).ravel().tolist()
        assert list(msgspec.structs.astuple(figures.confusion)) == expected
        area = roc_auc_score(labels[part], stock.decision_function(texts[part]))
        assert figures.one_minus_roca_percent == pytest.approx(100 * (1 - area))


def test_character_counts_are_the_stock_vectorisers():
    train, test = ["Win a PRIZE, win!\n now", "", "lunch à midi\t免费"], ["winning prizes at lunch", "zzz"]
    stock = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit(train)
    for ours, texts in zip(character_counts(train, test), (train, test), strict=True):
        assert ours.toarray().tolist() == stock.transform(texts).toarray().tolist()


def test_the_labels_of_test_rows_reach_no_score(tmp_path):
    rows = list(labelled_texts(100))
    honest = trial(write_csv(tmp_path / "a.csv", rows), stratify=False)
    lies = [("spam" if number in honest.rows else label, text) for number, (label, text) in enumerate(rows)]
    lied_to = trial(write_csv(tmp_path / "b.csv", lies), stratify=False)
    assert honest.summary.figures.one_minus_roca_percent < 30
    assert lied_to.scores.tolist() == honest.scores.tolist()


def test_learn_first_reports_all_rows_and_the_rest(tmp_path):
    found = trial(write_index(tmp_path, labelled_mail(80)), learn_first=50)
    assert (found.summary.figures.messages, found.summary.rest.messages) == (80, 30)
    later = [item.message for item in found.dataset.items[50:]]
    assert found.scores[50:] == pytest.approx(found.learner.scores(later), abs=1e-4)


def test_mail_is_compared_on_a_chronological_split_that_the_filter_is_held_to(tmp_path):
    index = write_index(tmp_path, labelled_mail(80))
    by_share, by_count = trial(index, compare=True, test_size=0.25), trial(index, compare=True, learn_first=60)
    assert (by_share.summary.comparison.train, by_share.summary.comparison.test) == (60, 20)
    assert by_share.summary.comparison == by_count.summary.comparison
    assert by_share.summary.comparison.contenders[0].figures == by_count.summary.rest
    assert by_share.summary.figures == trial(index).summary.figures


@pytest.mark.parametrize(
    ("rows", "plan", "advice"),
    [
        ([("ham", "lunch")], {}, "add rows"),
        ([("ham", "lunch")] * 5 + [("spam", "prize")], {}, "--no-stratify"),
        ([("ham", "lunch")] * 5, {"compare": True}, "both spam and ham"),
        ([("ham", "?"), ("spam", "!")] * 5, {"compare": True}, "no words"),
    ],
)
def test_too_little_to_work_with_is_said_plainly(tmp_path, rows, plan, advice):
    with pytest.raises(UserError, match=advice):
        trial(write_csv(tmp_path / "texts.csv", rows), **plan)


def test_the_reports_evidence_never_knows_the_label_of_its_message(tmp_path):
    messages = list(labelled_mail(40))
    found = []
    for label in ("ham", "spam"):
        index = write_index(tmp_path / label, [*messages, (label, mail.message("garden", 1))])
        found.append(trial(index, with_evidence=True).evidence[40])
    assert found[0].parts and found[0] == found[1]


def test_a_long_trial_keeps_the_evidence_for_every_error_and_the_closest_calls(tmp_path):
    texts = write_csv(tmp_path / "texts.csv", labelled_texts(ALL_UP_TO + 400))
    done = trial(texts, with_evidence=True, test_size=0.75)
    margins = done.scores - done.cuts
    assert set(done.evidence) < set(done.rows)
    for spam in (False, True):
        rows = [row for row in done.rows if done.dataset.items[row].spam == spam]
        right = sorted((row for row in rows if (margins[row] >= 0) == spam), key=lambda row: abs(margins[row]))
        assert set(rows) - set(right[CLOSEST_CALLS:]) <= set(done.evidence)
    for row, evidence in done.evidence.items():
        assert sum(weight for _, weight in evidence.parts) == pytest.approx(done.scores[row], abs=0.06)
