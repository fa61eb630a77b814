import gzip

import pytest

from spamfilterd.errors import UserError
from spamfilterd.evaluation.dataset import own_mail, read_dataset
from spamfilterd.evaluation.table import Layout
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.parse import parse
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from tests.evaluation.support import write_index
from tests.support import mail

RAWS = [mail.ham(0), mail.spam(1), mail.spam(2)]


def read(path, **layout):
    return read_dataset(str(path), Layout(**layout))


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text,
        lambda text: "label;path\n" + text.replace(" ", ";"),
        lambda text: text.replace(" ", "\t").replace("/", "\\"),
        lambda text: text.replace("ham", "HAM").replace("spam", "SPAM"),
    ],
)
def test_an_index_is_known_by_its_content(tmp_path, dress):
    index = write_index(tmp_path, zip([False, True, True], RAWS, strict=True))
    index.write_text(dress(index.read_text()))
    (tmp_path / "data/00002.eml").write_bytes(gzip.compress(RAWS[2]))
    dataset = read(tmp_path)
    assert dataset.kind == "index"
    assert dataset.items == [(parse(raw), bool(number), True, None) for number, raw in enumerate(RAWS)]


def test_a_capitalised_label_is_not_learnt_and_the_notes_say_so(tmp_path):
    dataset = read(write_index(tmp_path, zip(["ham", "Spam", "spam"], RAWS, strict=True)))
    assert [(item.spam, item.learn) for item in dataset.items] == [(False, True), (True, False), (True, True)]
    assert "1 message, from line 2" in dataset.notes[0]


@pytest.mark.parametrize("separator", " ,")
def test_missing_files_are_never_taken_for_texts(tmp_path, separator):
    (tmp_path / "list.csv").write_text(f"\nham{separator}data/1\nspam{separator}data/2\n")
    with pytest.raises(UserError, match=r"line 2: there is no file .*data/1"):
        read(tmp_path / "list.csv")


def test_texts_that_are_links_are_not_taken_for_paths(tmp_path):
    (tmp_path / "links").write_text("ham,https://example.org/a\nspam,https://example.org/b\n")
    assert read(tmp_path / "links").kind == "csv"


def test_the_filters_own_verdicts_and_sent_mail_are_no_truth(tmp_path):
    with Store(Home(tmp_path)) as store:
        for number, label in enumerate(Label):
            store.examples.add(StoredExample.of(bytes([number]), label, -number, parse(mail.ham(number))))
        dataset = own_mail(store)
    assert dataset.labels == list(Label)[::-1]
    unfit = {label for label, fit in zip(dataset.labels, dataset.is_truth, strict=True) if not fit}
    assert unfit == {Label.LEFT_IN_JUNK, Label.SENT}
