from spamfilterd.config import Settings
from spamfilterd.filtering.mail import Mail
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.onboarding import preview
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from tests.support.mail import ham, spam


def trial(folder, labelled):
    with Store(Home(folder)) as store:
        with store.transaction():
            for arrived, (raw, label) in enumerate(labelled):
                mail = Mail.read(raw)
                store.examples.add(StoredExample.of(mail.identity, label, arrived, mail.message))
        return preview.hold_out(store, Settings(starter=False, threshold=0.5))


def history(count):
    return [(ham(n), Label.KEPT) for n in range(count)] + [(spam(n), Label.FOUND_IN_JUNK) for n in range(count)]


def test_the_newest_mail_is_judged_by_a_model_that_never_saw_its_label(tmp_path):
    # A model that had learnt this rescue would let it through.
    found = trial(tmp_path, [*history(39), (spam(100, subject="wanted after all"), Label.RESCUED)])
    assert (found.learnt_from, found.spam, found.caught, found.wanted) == (59, 10, 10, 10)
    assert [message.subject for _, message in found.wanted_junked] == ["wanted after all"]


def test_own_words_and_own_verdicts_are_no_test(tmp_path):
    found = trial(tmp_path, [(ham(1), Label.SENT), (spam(1), Label.LEFT_IN_JUNK)])
    assert found.spam == found.wanted == 0


def test_a_mailbox_without_spam_is_tried_too(tmp_path):
    assert trial(tmp_path, [(ham(n), Label.KEPT) for n in range(8)])[:4] == (6, 0, 0, 2)


def test_a_single_example_leaves_nothing_to_learn_from(tmp_path):
    assert trial(tmp_path, [(ham(1), Label.KEPT)])[:4] == (0, 0, 0, 1)


def test_the_work_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(preview, "MOST_OF_A_KIND", 8)
    found = trial(tmp_path, history(30))
    assert (found.learnt_from, found.spam, found.wanted) == (16, 2, 2)
