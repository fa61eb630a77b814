"""What the sync may count on, on a Maildir, on Dovecot, and on Cyrus in both of its namespace styles."""

import contextlib
import threading
import time

import pytest

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.interface import Flags, Folder, Marks, Role
from spamfilterd.message.limits import READ_LIMIT
from tests.support.cyrus import Cyrus
from tests.support.users import ImapUser

DAY = 86400
ANN, BOB = "0000000a", "0000000b"


@pytest.fixture(params=["maildir", "dovecot", "cyrus", "cyrus_dotted"])
def user(request):
    if request.param == "maildir":
        yield request.getfixturevalue("maildir_user")
    else:
        with contextlib.closing(ImapUser(request.getfixturevalue(request.param))) as person:
            yield person


def test_folders_come_with_roles_and_are_listed_afresh(user, connect):
    mailbox = connect(user.account)
    assert mailbox.folders() == [Folder("INBOX", Role.INBOX)]
    for name in ("Spam", "Spam/Old", "Papierkorb", "Sent", "Drafts", "Lists", "Lists/spamassassin"):
        user.create_folder(name)
    assert dict(mailbox.folders()) == {
        "INBOX": Role.INBOX,
        "Spam": Role.JUNK,
        "Spam/Old": Role.JUNK,
        "Papierkorb": Role.TRASH,
        "Sent": Role.SENT,
        "Drafts": Role.IGNORED,
        "Lists": Role.ORDINARY,
        "Lists/spamassassin": Role.ORDINARY,
    }
    assert mailbox.junk_folder(create=True) == "Spam"


@pytest.mark.parametrize("name", [None, "Indésirables & co", 'a "b" \\c', "st*r 10%", "迷惑/Sub", "007", "a (b) {3}"])
def test_junk_is_created_when_asked_and_takes_mail(user, connect, mail, name):
    user.deliver(mail("one"))
    mailbox = connect(user.account, junk=name)
    name = name or "Junk"
    assert mailbox.junk_folder(create=False) == name
    assert user.folders() == ["INBOX"]
    if isinstance(getattr(user, "dovecot", None), Cyrus) and set(name) & set('"*{'):  # it allows none of these
        with pytest.raises(MailboxError, match="Invalid mailbox name"):
            mailbox.junk_folder(create=True)
        return
    assert mailbox.junk_folder(create=True) == name
    assert Folder(name, Role.JUNK) in mailbox.folders()
    moved = mailbox.move("INBOX", mailbox.keys("INBOX"), name)
    assert mailbox.keys(name) == list(moved.values())
    assert not mailbox.arrivals(name)
    assert user.where("<one>") == [name]


def test_the_unsure_folder_is_created_when_asked(user, connect):
    assert connect(user.account).unsure_folder(create=True) is None
    mailbox = connect(user.account, unsure="Unsure")
    assert (mailbox.unsure_folder(create=False), user.folders()) == ("Unsure", ["INBOX"])
    assert mailbox.unsure_folder(create=True) == "Unsure"
    user.create_folder("Unsure/Kept")
    assert mailbox.folders()[1:] == [("Unsure", Role.UNSURE), ("Unsure/Kept", Role.ORDINARY)]


def test_fetch_keeps_order_and_marks_nothing(user, connect, mail):
    for number, flags in enumerate(["", "S", "FRS", "DT"]):
        user.deliver(mail(number), flags=flags, age=number * DAY)
    before = user.messages()
    mailbox = connect(user.account)
    keys = mailbox.newest("INBOX", mailbox.keys("INBOX"), 10)[::-1]
    fetched = list(mailbox.fetch("INBOX", keys))
    assert [message.key for message in fetched] == keys
    assert [message.raw for message in fetched] == [mail(3), mail(2), mail(1), mail(0)]
    assert [message.flags for message in fetched] == [
        Flags.DRAFT | Flags.DELETED,
        Flags.FLAGGED | Flags.ANSWERED | Flags.SEEN,
        Flags.SEEN,
        Flags(0),
    ]
    assert [message.arrived for message in fetched] == sorted(held.arrived for held in before)
    assert mailbox.newest("INBOX", keys[:3], 2) == [keys[2], keys[1]]
    assert user.messages() == before


def test_a_large_message_is_read_in_part_and_moved_whole(user, connect, mail):
    raw = mail("big") + b"0123456789\r\n" * 50_000
    user.deliver(raw)
    mailbox = connect(user.account)
    keys = mailbox.keys("INBOX")
    assert [message.raw for message in mailbox.fetch("INBOX", keys)] == [raw[:READ_LIMIT]]
    mailbox.move("INBOX", keys, mailbox.junk_folder(create=True))
    assert [held.raw for held in user.messages("Junk")] == [raw]


@pytest.mark.parametrize("watch", [False, True])
def test_keys_survive_flag_changes_and_gone_ones_are_left_out(user, connect, mail, watch):
    user.deliver(mail("stays"), age=10)
    user.deliver(mail("goes"))
    mailbox = connect(user.account, watch=watch)
    goes, stays = mailbox.newest("INBOX", mailbox.keys("INBOX"), 2)
    user.set_flags("<stays>", "DFS")
    user.delete("<goes>")
    assert [message.key for message in mailbox.fetch("INBOX", [goes, stays])] == [stays]
    assert mailbox.flags("INBOX", [goes, stays]) == {stays: Flags.DRAFT | Flags.FLAGGED | Flags.SEEN}
    assert connect(user.account).keys("INBOX") == [stays]


def test_a_move_keeps_bytes_flags_and_date_and_touches_nothing_else(user, connect, mail):
    user.deliver(mail("moved"), flags="FS", age=3 * DAY)
    user.deliver(mail("gone"), age=2 * DAY)
    user.deliver(mail("marked by another client"), flags="T")
    moving, _, other = sorted(user.messages(), key=lambda held: held.arrived)
    mailbox = connect(user.account)
    _, gone, key = mailbox.newest("INBOX", mailbox.keys("INBOX"), 3)
    user.delete("<gone>")
    assert mailbox.cannot_move() is None
    moved = mailbox.move("INBOX", [gone, key], mailbox.junk_folder(create=True))
    assert moved == {key: mailbox.keys("Junk")[0]}
    assert user.messages() == [other, moving._replace(folder="Junk")]
    assert mailbox.move("INBOX", [key], "Junk") == mailbox.move("INBOX", [], "Junk") == {}
    assert len(mailbox.move("Junk", [moved[key]], "INBOX")) == 1
    assert sorted(user.messages()) == sorted([other, moving])


def test_a_move_to_a_missing_folder_is_refused(user, connect, mail):
    user.deliver(mail("one"))
    user.create_folder("Junk")
    mailbox = connect(user.account)
    user.delete_folder("Junk")
    with pytest.raises(MailboxError, match="exist"):
        mailbox.move("INBOX", mailbox.keys("INBOX"), "Junk")
    assert user.where("<one>") == ["INBOX"]


def test_finish_move_removes_that_source_alone(user, connect, mail):
    user.deliver(mail("half"), age=10)
    user.deliver(mail("other"), flags="T")
    user.copy("<half>", "Junk")
    mailbox = connect(user.account)
    key = mailbox.newest("INBOX", mailbox.keys("INBOX"), 2)[1]
    for _ in range(2):
        mailbox.finish_move("INBOX", key)
        assert (user.where("<half>"), user.where("<other>")) == (["Junk"], ["INBOX"])


def test_read_only_refuses_every_change(user, connect, mail):
    user.deliver(mail("one"))
    user.create_folder("Archive")
    before = user.messages()
    mailbox = connect(user.account, read_only=True)
    keys = mailbox.keys("INBOX")
    for change in (
        lambda: mailbox.move("INBOX", keys, "Archive"),
        lambda: mailbox.finish_move("INBOX", keys[0]),
        lambda: mailbox.junk_folder(create=True),
        lambda: mailbox.mark("INBOX", keys, Marks.MOVED),
        lambda: mailbox.claim("INBOX", keys, ANN),
    ):
        with pytest.raises(MailboxError, match="read-only"):
            change()
    assert (user.messages(), user.folders()) == (before, ["INBOX", "Archive"])


@pytest.mark.parametrize("folder", ["INBOX", "Lists"])
def test_arrivals_are_the_new_keys(user, connect, mail, folder):
    user.deliver(mail("old"), folder)
    mailbox = connect(user.account, watch=True)
    assert mailbox.arrivals(folder) is None
    mailbox.keys(folder)
    assert mailbox.arrivals(folder) == []
    for word in ("first", "second"):
        user.deliver(mail(word), folder)
        assert [message.raw for message in mailbox.fetch(folder, mailbox.arrivals(folder))] == [mail(word)]
        assert mailbox.arrivals(folder) == []


def test_no_arrival_is_missed_without_watching(user, connect, mail):
    mailbox = connect(user.account)
    known = set(mailbox.keys("INBOX"))
    for number in range(20):
        user.deliver(mail(number))
        arrived = mailbox.arrivals("INBOX")
        known.update(mailbox.keys("INBOX") if arrived is None else arrived)
        assert len(known) == number + 1


@pytest.mark.parametrize("deleted", [False, True])
def test_a_vanished_folder_reads_as_empty(user, connect, mail, deleted):
    user.deliver(mail("one"), "Old")
    mailbox = connect(user.account)
    keys = mailbox.keys("Old")
    if deleted:
        user.delete_folder("Old")
    else:
        user.rename_folder("Old", "New")
    assert mailbox.flags("Old", keys) == mailbox.move("Old", keys, "INBOX") == {}
    assert mailbox.arrivals("Old") is None
    assert mailbox.keys("Old") == list(mailbox.fetch("Old", keys)) == mailbox.newest("Old", keys, 1) == []
    assert len(mailbox.keys("New")) == (not deleted)


def test_keys_from_before_a_renumbering_name_nothing(user, connect, mail):
    user.deliver(mail("one"))
    user.create_folder("Junk")
    old = connect(user.account).keys("INBOX")
    user.renumber("INBOX")
    mailbox = connect(user.account)
    stale = [*old, "", "../cur", "1:*"]
    assert mailbox.flags("INBOX", stale) == mailbox.move("INBOX", stale, "Junk") == {}
    assert list(mailbox.fetch("INBOX", stale)) == []
    mailbox.finish_move("INBOX", old[0])
    assert user.where("<one>") == ["INBOX"]
    assert len(set(mailbox.keys("INBOX")) - set(old)) == 1


def test_wait_hears_of_mail_that_comes_during_it(user, connect, mail):
    mailbox = connect(user.account, watch=True)
    mailbox.keys("INBOX")
    assert not mailbox.wait(0.01)
    delivery = threading.Timer(0.05, user.deliver, [mail("one")])
    delivery.start()
    assert mailbox.wait(30)
    delivery.join()
    assert len(mailbox.arrivals("INBOX")) == 1


def test_wait_hears_of_mail_that_came_during_other_work(user, connect, mail):
    user.create_folder("Archive")
    mailbox = connect(user.account, watch=True)
    mailbox.keys("INBOX")
    mailbox.keys("Archive")
    user.deliver(mail("one"))
    mailbox.folders()
    assert mailbox.wait(30)
    assert len(mailbox.arrivals("INBOX")) == 1


def test_our_own_reading_wakes_nobody(user, connect, mail):
    user.deliver(mail("one"))
    mailbox = connect(user.account, watch=True)
    keys = mailbox.keys("INBOX")
    assert len(list(mailbox.fetch("INBOX", keys))) == len(mailbox.flags("INBOX", keys)) == 1
    assert not mailbox.wait(0.1)


@pytest.mark.parametrize("watch", [False, True])
def test_wake_ends_the_next_wait_or_the_present_one(user, connect, watch):
    mailbox = connect(user.account, watch=watch)
    mailbox.wake()
    assert not mailbox.wait(3600)
    threading.Timer(0.05, mailbox.wake).start()
    assert not mailbox.wait(3600)
    assert mailbox.keys("INBOX") == []
    mailbox.close()
    mailbox.wake()


def test_threads_run_only_while_watching(user, connect):
    before = set(threading.enumerate())
    connect(user.account).wait(0)
    assert set(threading.enumerate()) <= before
    connect(user.account, watch=True).close()
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def marks_in(mailbox, folder):
    return [message.marks for message in mailbox.fetch(folder, mailbox.keys(folder))]


@pytest.mark.parametrize(
    ("keyword", "flag"),
    [("$NotJunk", Flags.NOT_JUNK), ("NonJunk", Flags.NOT_JUNK), ("NOTJUNK", Flags.NOT_JUNK), ("$Junk", Flags(0))],
)
def test_a_not_junk_keyword_is_a_flag(user, connect, mail, keyword, flag):
    user.deliver(mail("one"), flags="S")
    mailbox = connect(user.account)
    [key] = mailbox.keys("INBOX")
    user.set_keywords("<one>", ["$Label1", keyword])
    assert mailbox.flags("INBOX", [key]) == {key: Flags.SEEN | flag}
    assert [message.flags for message in mailbox.fetch("INBOX", [key])] == [Flags.SEEN | flag]


def test_a_claim_is_for_one_owner_and_follows_the_message(user, connect, mail):
    user.deliver(mail("one"), age=DAY)
    before = user.messages()
    first, second = connect(user.account), connect(user.account)
    keys = first.keys("INBOX")
    assert first.keeps_marks() and connect(user.account, read_only=True).keeps_marks()
    assert marks_in(second, "INBOX") == [Marks(0)]
    assert first.claim("INBOX", [*keys, "7:7"], ANN) == first.claim("INBOX", keys, ANN) == keys
    assert second.claim("INBOX", keys, BOB) == []
    assert (user.messages(), first.keys("INBOX")) == (before, keys)
    first.move("INBOX", keys, first.junk_folder(create=True))
    assert marks_in(second, "Junk") == [Marks.MOVED]
    user.drag("<one>", "INBOX")
    assert marks_in(second, "INBOX") == [Marks.MOVED]
    assert second.claim("INBOX", second.keys("INBOX"), BOB) == []
    assert not any("junk" in keyword.lower() for keyword in user.keywords("<one>"))


@pytest.mark.parametrize("mark", [Marks.MOVED, Marks.RETURNED, Marks.MOVED | Marks.RETURNED])
def test_a_mark_rules_out_every_claim(user, connect, mail, mark):
    user.deliver(mail("marked"), "Lists", age=DAY)
    user.deliver(mail("plain"), "Lists")
    mailbox = connect(user.account)
    plain, marked = mailbox.newest("Lists", mailbox.keys("Lists"), 2)
    mailbox.mark("Lists", [marked, "7:7"], mark)
    other = connect(user.account)
    assert [message.marks for message in other.fetch("Lists", [plain, marked])] == [Marks(0), mark]
    assert other.claim("Lists", [marked, plain], ANN) == [plain]
    mailbox.mark("Lists", [plain], mark)
    assert other.claim("Lists", [plain], ANN) == []


def test_two_deliveries_of_a_message_have_their_own_marks(user, connect, mail):
    for hop in (b"a", b"b"):
        user.deliver(b"Received: from " + hop + b"\r\n" + mail("twice"))
    mailbox = connect(user.account)
    mailbox.claim("INBOX", mailbox.keys("INBOX")[:1], ANN)
    assert marks_in(mailbox, "INBOX") == [Marks.MOVED, Marks(0)]


def test_a_placeholder_is_recognised_and_stays(user, connect):
    head = b"From: ann@example.org\r\nSubject: [placeholder] Photos\r\nX-TUID: etcJhwUDeOML\r\n\r\n"
    notice = (
        b"Having a size of 293KiB, this message is over the MaxSize limit.\r\n"
        b"Flag it and sync again (Sync mode ReNew) to fetch its real contents.\r\n"
    )
    imitations = [head + b"Buy pills\r\n", head + notice + b"Buy pills\r\n", head + b"Buy pills\r\n\r\n" + notice]
    for raw in (head + notice, *imitations):
        user.deliver(raw)
    mailbox = connect(user.account)
    keys = mailbox.keys("INBOX")
    assert len(mailbox.move("INBOX", keys, mailbox.junk_folder(create=True))) == 3
    assert [(one.raw, one.placeholder) for one in mailbox.fetch("INBOX", keys)] == [(head + notice, True)]
    assert mailbox.move("INBOX", keys, "Junk") == {}


@pytest.mark.parametrize("field", [b"X-TUID: etcJhwUDeOML\r\n", b"X-OfflineIMAP: 12-34\r\n"])
def test_a_sync_tools_header_is_reported(user, connect, mail, field):
    user.deliver(field + mail("copied"))
    user.deliver(mail("quoting") + field)
    mailbox = connect(user.account)
    synced = [message.raw for message in mailbox.fetch("INBOX", mailbox.keys("INBOX")) if message.synced]
    assert synced == [field + mail("copied")]


def test_changed_at_is_no_earlier_than_the_last_change(user, connect, mail):
    began = time.time()
    user.deliver(mail("one"), "Lists", age=DAY)
    mailbox = connect(user.account)
    assert mailbox.changed_at("Lists") == (pytest.approx(began, abs=60) if user.account.maildir else None)
    assert mailbox.changed_at("Absent") is None
