from contextlib import closing

import pytest

from spamfilterd.learning.labels import Label
from tests.support.mail import ham, marker, spam
from tests.support.world import DAY, World, marker_of


def test_first_run_reads_the_label_table_off_the_folders(new_world):
    table = {
        ("INBOX", "S"): Label.KEPT,
        ("Archive/2026", "S"): Label.KEPT,
        ("INBOX", "RS"): Label.ANSWERED,
        ("Archive", "F"): Label.ANSWERED,
        ("Sent", "S"): Label.SENT,
        ("Junk", ""): Label.FOUND_IN_JUNK,
        ("Junk/Old", "S"): Label.FOUND_IN_JUNK,
        ("INBOX", ""): None,
        ("Archive", ""): None,
        ("INBOX", "ST"): Label.KEPT,
        ("Trash", "S"): Label.KEPT,
        ("Trash", ""): None,
        ("Trash", "DS"): None,
        ("Drafts", "S"): None,
    }
    mails = {row: new_world.deliver(ham(n), row[0], flags=row[1], age=9 * DAY) for n, row in enumerate(table)}
    new_world.sync()
    assert {row: new_world.label(raw) for row, raw in mails.items()} == table


def test_mail_settles_days_after_it_is_read(world):
    read, unread = world.deliver(ham(1)), world.deliver(ham(2))
    world.sync()
    world.ahead = 5 * DAY
    world.user.set_flags(marker_of(read), "S")
    world.sync()
    assert world.label(read) is None
    world.drag(read, "Archive")
    world.ahead = 9 * DAY
    world.sync()
    assert (world.label(read), world.label(unread)) == (Label.KEPT, None)
    world.user.set_flags(marker_of(read), "RS")
    world.sync()
    assert world.label(read) is Label.ANSWERED


def test_spam_that_was_opened_and_left_is_not_ham(new_world):
    world = new_world
    world.lay_history(100)  # enough for the model to count as the user's own
    opened = world.deliver(spam(1), flags="S", age=3600)
    world.sync()
    world.ahead = 5 * DAY
    world.sync()
    assert (world.where(opened), world.label(opened)) == (["INBOX"], None)


def test_what_we_junked_is_learnt_only_after_days_and_only_if_far_above_the_cut(world):
    blatant = world.deliver(spam(1))
    blocked = world.deliver(ham(1, subject="blocked"))
    with open(world.home.rules, "w") as rules:
        rules.write('[[rule]]\naction = "block"\nsubject = "blocked"\n')
    world.configure("starter = false\nthreshold = 0.5")
    assert world.sync()["junked"] == 2
    assert world.label(blatant) is None
    world.ahead = 4 * DAY
    world.sync()
    assert (world.label(blatant), world.label(blocked)) == (Label.LEFT_IN_JUNK, None)


def test_sent_mail_teaches_only_the_users_own_words_and_protects_replies(world):
    sent = world.deliver(ham(1, sender="me@example.org", text="my own words\n\n> quoted pills"), "Sent", flags="S")
    world.sync()
    (logged,) = world.store.examples.since(world.store.examples.latest() - 1)
    assert (logged.example.label, logged.example.message.text.strip()) == (Label.SENT, "my own words")
    assert world.label(sent) is Label.SENT
    reply = world.deliver(spam(1, headers=f"In-Reply-To: {marker('work', 1).decode()}\n"))
    world.sync()
    assert world.where(reply) == ["INBOX"]


@pytest.mark.parametrize("seen_in_the_inbox", [True, False])
def test_mail_that_is_read_and_trashed_is_ham_unless_the_model_took_it_for_spam(new_world, seen_in_the_inbox):
    world = new_world
    world.lay_history(100)
    mails = [world.deliver(raw, flags="S", age=600) for raw in (ham(1), spam(1))] + [world.deliver(ham(2))]
    if seen_in_the_inbox:
        world.sync()
    for raw in mails:
        world.drag(raw, "Trash")
    world.sync()
    assert [world.label(raw) for raw in mails] == [Label.KEPT, None, None]


def fake_reply(number, cited):
    return spam(number, headers=f"In-Reply-To: {marker('work', cited).decode()}\n")


def test_spam_that_a_rule_lets_through_is_not_ham_once_opened(new_world):
    world = new_world
    world.deliver(ham(1, sender="me@example.org"), "Sent", flags="S")
    world.lay_history(100)
    fake = world.deliver(fake_reply(1, cited=1))
    world.sync()
    world.user.set_flags(marker_of(fake), "S")
    for world.ahead in (DAY, 9 * DAY):
        world.sync()
    assert (world.where(fake), world.label(fake)) == (["INBOX"], None)


def test_dragging_fake_replies_to_junk_ends_their_protection(world):
    for number in range(1, 6):
        world.deliver(ham(number, sender="me@example.org", headers="Cc: friend@example.org\n"), "Sent", flags="S")
    world.sync()
    for number in (1, 2, 3):
        fake = world.deliver(fake_reply(number, cited=number))
        world.sync()
        assert world.where(fake) == ["INBOX"]
        world.drag(fake, "Junk")
        world.sync()
        assert world.verdict(fake_reply(9, cited=number)) == "spam"
    assert world.verdict(fake_reply(9, cited=4)) == "spam"
    assert world.verdict(fake_reply(9, cited=4).replace(b"\nFrom: ", b"\nFrom: friend@example.org\nX-Was: ")) == "ham"
    world.drag(fake, "INBOX")
    world.sync()
    assert world.verdict(fake_reply(9, cited=4)) == "ham"


def test_a_forged_verdict_header_neither_spares_nor_teaches(world):
    forged = world.deliver(spam(1, headers="X-Spam-Flag: YES\n"), flags="S")
    world.sync()
    assert (world.where(forged), world.label(forged)) == (["Junk"], None)


def test_history_parsed_by_other_processes_is_stored_alike(tmp_path, maildir_user, monkeypatch):
    monkeypatch.setattr("spamfilterd.sync.scanning.WORTH_SHARING", 1)
    monkeypatch.setattr("spamfilterd.sync.options.CHUNK", 3)
    for number in range(20):
        maildir_user.deliver(ham(number), flags="S", age=number + 10)
    stored = []
    for jobs in (1, 2):
        with closing(World(tmp_path / str(jobs), maildir_user)) as world:
            world.sync(jobs=jobs)
            stored.append(list(world.store.examples.since(0)))
    assert len(stored[0]) == 20 and stored[0] == stored[1]
