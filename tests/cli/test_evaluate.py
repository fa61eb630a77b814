import json

import pytest

from spamfilterd.config import Settings
from spamfilterd.evaluation.replay import Item, replay
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.parse import parse
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from tests.evaluation.support import labelled_mail, labelled_texts, write_csv, write_index
from tests.support import mail
from tests.support.cli import configure, spamfilterd


def test_scores_are_the_replays_to_the_last_digit_and_no_home_is_made(tmp_path):
    messages, home, scores = list(labelled_mail(90)), tmp_path / "home", tmp_path / "scores"
    options = ("--no-starter", "--json", "--scores", scores, "--feedback", "lazy", "--history", 40, "--seed", 5)
    summary = json.loads(spamfilterd("evaluate", write_index(tmp_path, messages), *options, home=home).out)
    items = [Item(parse(raw), spam) for spam, raw in messages]
    expected = replay(items, Settings(starter=False), starter=None, feedback="lazy", history=40, seed=5)
    lines = [line.split() for line in scores.read_text().splitlines()]
    assert [(float(score), verdict) for score, verdict in lines] == [*zip(*expected[:2], strict=True)]
    caught = sum(item.spam and verdict == "spam" for item, verdict in zip(items, expected.verdicts, strict=True))
    assert (summary["messages"], summary["rest"]["messages"], summary["confusion"]["spam_caught"]) == (90, 50, caught)
    assert not home.exists()


def test_own_mail_is_the_default_and_is_left_alone(tmp_path):
    configure(tmp_path, "starter = false\nfalse_positive_cost = 7")
    with Store(Home(tmp_path)) as store:
        for number, label in enumerate([Label.KEPT, Label.TOLD_SPAM, Label.LEFT_IN_JUNK] * 10):
            message = parse((mail.spam if label.spam else mail.ham)(number))
            store.examples.add(StoredExample.of(bytes([number]), label, number, message))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out = spamfilterd("evaluate", home=tmp_path).out
    assert "20 messages (10 wanted, 10 spam)" in out and "not judged: 10 spam" in out
    assert "7 for each wanted message junked" in out and "keeping everything gets 50.00%" in out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_csv_gives_a_score_for_each_test_row_and_a_table_of_baselines(tmp_path):
    texts = write_csv(tmp_path / "texts.csv", [(int(label == "spam"), text) for label, text in labelled_texts(80)])
    options = ("--spam-label", 1, "--test-size", 0.25, "--compare", "--scores", tmp_path / "scores")
    out = spamfilterd("evaluate", texts, *options).out
    assert "Trained on 60 messages, tested on 20" in out and "linear SVM" in out
    assert len((tmp_path / "scores").read_text().splitlines()) == 20


def test_one_message_gives_nulls(tmp_path):
    index = write_index(tmp_path, [("ham", b"")])
    summary = json.loads(spamfilterd("evaluate", index, "--json", "--no-starter", "--learn-first", 5).out)
    assert (summary["recall"], summary["one_minus_roca_percent"], summary["rest"]["accuracy"]) == (None, None, None)
    assert "needs both wanted mail and spam" in spamfilterd("evaluate", index, "--report", tmp_path / "page.html").out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "none of your mail is labelled"),
        (["absent"], "cannot use absent"),
        (["index", "--test-size", "0.5"], "--compare"),
        (["index", "--report", "no/folder/page.html"], "cannot write no/folder/page.html"),
        (["index", "--report", "./index"], "a file of their own"),
    ],
)
def test_a_failure_is_one_line_and_leaves_old_output_alone(tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    write_index(tmp_path, labelled_mail(3))
    (tmp_path / "scores").write_text("old")
    done = spamfilterd("evaluate", *arguments, "--scores", "scores", code=None)
    assert done.returncode and complaint in done.err.splitlines()[-1]
    assert (tmp_path / "scores").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "index", "scores"]
