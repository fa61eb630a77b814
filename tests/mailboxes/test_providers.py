"""Providers and broken servers, simulated."""

import threading

import pytest

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.imap import login, session
from spamfilterd.mailboxes.imap import mailbox as imap
from spamfilterd.mailboxes.interface import Fetched, Flags, Role
from spamfilterd.message.limits import READ_LIMIT


def junk_everything(mailbox):
    return mailbox.move("INBOX", mailbox.keys("INBOX"), mailbox.junk_folder(create=True))


def test_gmail_in_german(serve, connect):
    folders = {
        "INBOX": "",
        "Arbeit": "",
        "[Google Mail]": r"\Noselect",
        "[Google Mail]/Alle Nachrichten": r"\All",
        "[Google Mail]/Entw&APw-rfe": r"\Drafts",
        "[Google Mail]/Markiert": r"\Flagged",
        "[Google Mail]/Wichtig": r"\Important",
        "[Google Mail]/Papierkorb": r"\Trash",
        "[Google Mail]/Spam": r"\HasNoChildren \Junk",
        "Junk": "",
    }
    mailbox = connect(serve(folders=folders).account)
    assert {name: role for name, role in mailbox.folders() if role is not Role.IGNORED} == {
        "INBOX": Role.INBOX,
        "Arbeit": Role.ORDINARY,
        "[Google Mail]/Alle Nachrichten": Role.ARCHIVE_OF_ALL,
        "[Google Mail]/Papierkorb": Role.TRASH,
        "[Google Mail]/Spam": Role.JUNK,
    }
    assert mailbox.junk_folder(create=True) == "[Google Mail]/Spam"


def test_icloud_has_no_move_and_may_answer_without_a_body(serve, connect, mail):
    server = serve("IDLE UIDPLUS", {"INBOX": "", "Junk": "", "Deleted Messages": ""})
    server.box("INBOX").add(mail("one"))
    mailbox = connect(server.account)
    server.script["UID FETCH"] = lambda peer, _: peer.say("* 1 FETCH (UID 1 FLAGS () BODY[]<0> NIL)") or "OK done"
    assert list(mailbox.fetch("INBOX", ["7:1"])) == []
    server.script.clear()
    assert junk_everything(mailbox) == {"7:1": "7:1"}
    assert (server.contents("INBOX"), server.contents("Junk")) == ([], [(mail("one"), set())])


@pytest.mark.parametrize("refusal", ["NO [UNAVAILABLE] server error", "BAD no", None])
def test_yahoo_has_a_message_that_fails_every_fetch(serve, connect, mail, refusal):
    server = serve("MOVE UIDPLUS", {"Inbox": "", "Bulk Mail": ""})
    for number in range(4):
        server.box("INBOX").add(mail(number))

    def fetch(peer, arguments):
        return (refusal or peer.hang_up()) if "BODY" in arguments and 2 in peer.uids(arguments.split()[0]) else None

    server.script["UID FETCH"] = fetch
    mailbox = connect(server.account)
    assert [message.raw for message in mailbox.fetch("INBOX", mailbox.keys("INBOX"))] == [mail(0), mail(2), mail(3)]
    assert mailbox.junk_folder(create=False) == "Bulk Mail"


def test_a_server_that_drops_every_fetch_is_given_up(serve, connect, mail):
    server = serve()
    for number in range(50):
        server.box("INBOX").add(mail(number))
    server.script["UID FETCH"] = lambda peer, arguments: peer.hang_up() if "BODY" in arguments else None
    mailbox = connect(server.account)
    with pytest.raises(MailboxError, match="lost the connection"):
        list(mailbox.fetch("INBOX", mailbox.keys("INBOX")))


@pytest.mark.parametrize("idle", ["absent", "refused", "mute"])
def test_mail_is_noticed_without_a_working_idle(serve, connect, mail, monkeypatch, idle):
    monkeypatch.setattr(imap, "POLL_INTERVAL", 0.02)
    monkeypatch.setattr(imap, "IDLE_RENEWAL", 0.02)
    server = serve("MOVE" if idle == "absent" else "MOVE IDLE")
    if idle == "refused":
        server.script["IDLE"] = lambda *_: "NO not now"
    mailbox = connect(server.account, watch=True)
    mailbox.keys("INBOX")
    assert not mailbox.wait(0.05)
    server.box("INBOX").add(mail("one"))
    assert mailbox.wait(30)
    assert mailbox.arrivals("INBOX") == ["7:1"]


def test_outlook_calendars_and_an_expiring_token(serve, connect):
    server = serve(folders=dict.fromkeys(["Inbox", "Junk Email", "Calendar", "Calendar/Birthdays", "Contacts"], ""))
    mailbox = connect(server.account, watch=True)
    assert [name for name, role in mailbox.folders() if role is not Role.IGNORED] == ["INBOX", "Junk Email"]
    server.script["IDLE"] = lambda peer, _: peer.say("+ idling\r\n* BYE Session invalidated - AccessTokenExpired")
    with pytest.raises(MailboxError, match="AccessTokenExpired"):
        mailbox.wait(30)
    server.script["LIST"] = lambda *_: "BAD User is authenticated but not connected."
    with pytest.raises(MailboxError, match="IMAP is enabled"):
        connect(server.account)


def test_courier_has_a_prefix_and_no_uidnext(serve, connect, mail):
    server = serve("UIDPLUS", {"INBOX": "", "INBOX.Sent": "", "INBOX.a/b": "", "INBOX.R&D \xc3\xa9": ""}, separator=".")
    server.box("INBOX.R&D \xc3\xa9").add(mail("odd name"))
    server.box("INBOX").add(mail("one"))

    def select(peer, arguments):
        peer.box, peer.told = server.box("INBOX"), 9
        return peer.say("* 1 EXISTS\r\n* OK [UIDVALIDITY 7] .") or "OK done"

    server.script["SELECT"] = select
    mailbox = connect(server.account)
    assert [folder.name for folder in mailbox.folders()] == ["INBOX", "R&D é", "Sent", "a∕b"]
    assert mailbox.keys("R&D é") == mailbox.keys("INBOX") == ["7:1"]
    assert mailbox.arrivals("INBOX") == []
    junk_everything(mailbox)
    assert len(server.contents("INBOX.Junk")) == 1


def test_namespaces_of_others_are_left_out(serve, connect):
    server = serve("NAMESPACE", dict.fromkeys(["INBOX", "Own", "Others/bob/Junk", "Public", "Public/Spam"], ""))
    spaces = '* NAMESPACE (("" "/")) (("Others/" "/")) (("Public/" "/"))'
    server.script["NAMESPACE"] = lambda peer, _: peer.say(spaces) or "OK done"
    assert [folder.name for folder in connect(server.account).folders()] == ["INBOX", "Own"]


def test_nothing_is_copied_where_uid_expunge_is_refused(serve, connect, mail):
    server = serve("UIDPLUS")
    server.box("INBOX").add(mail("one"))
    server.script["UID EXPUNGE"] = lambda *_: "NO not supported"
    mailbox = connect(server.account)
    assert "refuses UID EXPUNGE" in mailbox.cannot_move()
    with pytest.raises(MailboxError, match="refuses UID EXPUNGE"):
        junk_everything(mailbox)
    assert server.contents("Junk") == []


@pytest.mark.parametrize("reply", ["NO not today", "OK but nothing was done"])
def test_a_failed_expunge_leaves_the_source_as_it_was(serve, connect, mail, reply):
    server = serve("UIDPLUS")
    server.box("INBOX").add(mail("one"))
    mailbox = connect(server.account)
    assert mailbox.cannot_move() is None
    server.script["UID EXPUNGE"] = lambda *_: reply
    with pytest.raises(MailboxError):
        junk_everything(mailbox)
    assert server.contents("INBOX") == server.contents("Junk") == [(mail("one"), set())]
    server.script.clear()
    connect(server.account).finish_move("INBOX", "7:1")
    assert server.contents("INBOX") == []


@pytest.mark.parametrize("reply", ["NO [OVERQUOTA] full", "OK done", "OK [COPYUID 7 1:4000000000 1:4000000000] done"])
def test_a_source_stays_unless_its_copy_is_confirmed(serve, connect, mail, reply):
    server = serve("UIDPLUS")
    server.box("INBOX").add(mail("one"))
    server.script["UID COPY"] = lambda *_: reply
    with pytest.raises(MailboxError):
        junk_everything(connect(server.account))
    assert server.contents("INBOX") == [(mail("one"), set())]


def test_a_move_without_copyuid_has_no_new_key(serve, connect, mail):
    server = serve("MOVE")
    server.box("INBOX").add(mail("one"))
    assert connect(server.account).move("INBOX", ["7:1", "7:5"], "Junk") == {"7:1": None}


@pytest.mark.parametrize("notice", ["+ idling\r\n* 1 EXISTS", "* 1 EXISTS\r\n+ idling"])
def test_a_notice_beside_the_go_ahead_is_not_lost(serve, connect, notice):
    server = serve()
    server.script["IDLE"] = lambda peer, _: peer.say(notice) or peer.go_silent()
    assert connect(server.account, watch=True).wait(30)


def test_a_notice_may_come_in_pieces_and_a_keep_alive_is_none(serve, connect):
    server = serve()
    mailbox = connect(server.account, watch=True)
    assert not mailbox.wait(0)
    server.sessions[0].wfile.write(b"* OK Still here\r\n* 1 EXI")
    assert not mailbox.wait(0.05)
    server.sessions[0].say("STS")
    assert mailbox.wait(30)


def test_a_silent_connection_can_be_woken_and_is_found_dead(serve, connect, monkeypatch):
    monkeypatch.setattr(login, "READ_TIMEOUT", 1.0)
    server = serve()
    server.script["IDLE"] = lambda peer, _: peer.say("+ idling") or peer.go_silent()
    mailbox = connect(server.account, watch=True)
    threading.Timer(0.05, mailbox.wake).start()
    assert not mailbox.wait(3600)
    monkeypatch.setattr(imap, "IDLE_RENEWAL", 0.01)
    with pytest.raises(MailboxError, match="stopped answering"):
        mailbox.wait(3600)


def test_a_renumbering_of_the_open_folder_stops_a_move(serve, connect, mail):
    server = serve()
    server.box("INBOX").add(mail("another message under the old UID"))
    mailbox = connect(server.account)
    keys = mailbox.keys("INBOX")
    server.script["NOOP"] = lambda peer, _: peer.say("* OK [UIDVALIDITY 8] reset")
    with pytest.raises(MailboxError, match="renumbered"):
        mailbox.move("INBOX", keys, "Junk")
    assert server.contents("Junk") == []


def test_arrivals_elsewhere_cost_one_status_and_notice_a_renumbering(serve, connect):
    server = serve()
    mailbox = connect(server.account)
    mailbox.keys("Junk")
    mailbox.keys("INBOX")
    server.heard.clear()
    assert mailbox.arrivals("Junk") == []
    assert [command.split()[0] for command in server.heard] == ["STATUS"]
    server.box("Junk").validity += 1
    assert mailbox.arrivals("Junk") is None


def test_a_refusal_does_not_pass_for_an_empty_folder(serve, connect, mail):
    server = serve()
    server.box("Junk").add(mail("one"))
    mailbox = connect(server.account)
    server.script["UID FETCH"] = lambda *_: "NO [UNAVAILABLE] later"
    with pytest.raises(MailboxError, match="holds back"):
        mailbox.flags("Junk", ["7:1"])
    server.script["EXAMINE"] = lambda *_: "NO [UNAVAILABLE] \x1b[2Jlater"
    with pytest.raises(MailboxError, match="Junk") as caught:
        mailbox.keys("Junk")
    assert str(caught.value).isprintable()


def test_huge_sparse_uids_are_searched_in_windows_and_none_is_skipped(serve, connect, monkeypatch):
    monkeypatch.setattr(session, "_SEARCH_WINDOW", 100)
    server = serve()
    inbox = server.box("INBOX")
    for _ in range(350):
        inbox.next_uid += 12_000_000
        inbox.add(b"Subject: x\r\n\r\n", ["\\Seen"])
    mailbox = connect(server.account)
    server.script["UID SEARCH"] = lambda *_: inbox.messages.pop(min(inbox.messages)) and None
    keys = mailbox.keys("INBOX")
    server.script.clear()
    assert sum("SEARCH" in command for command in server.heard) == 4
    assert mailbox.flags("INBOX", keys) == {f"7:{uid}": Flags.SEEN for uid in inbox.messages}
    assert len(mailbox.move("INBOX", keys, "Junk")) == len(server.contents("Junk")) == 346


def test_an_ignored_range_and_a_stray_notice_do_no_harm(serve, connect, mail):
    server = serve()
    raw = mail("big") + b"x" * (3 * READ_LIMIT)
    server.box("INBOX").add(raw, ["UID", "9"])
    server.script["UID FETCH"] = lambda peer, text: (
        peer.do_uid_fetch(text) or peer.say(r"* 1 FETCH (FLAGS (\Seen))") or "OK ."
    )
    assert list(connect(server.account).fetch("INBOX", ["7:1"])) == [
        Fetched("7:1", Flags(0), 1767344400, raw[:READ_LIMIT])
    ]


@pytest.mark.parametrize(("verb", "line"), [("SELECT", "* OK"), ("UID SEARCH", "* SEARCH x"), ("LIST", "* LIST (")])
def test_garbled_answers_are_mailbox_errors(serve, connect, verb, line):
    server = serve()
    server.script[verb] = lambda peer, _: peer.say(line) or "OK done"
    with pytest.raises(MailboxError):
        connect(server.account).keys("INBOX")


def test_a_login_that_is_echoed_or_dropped(serve, connect):
    server = serve()
    server.script["LOGIN"] = lambda _, arguments: f"BAD cannot parse {arguments}"
    with pytest.raises(MailboxError, match="refused the login") as caught:
        connect(server.account, password_command=r"""printf '%s' 'hun"ter\2'""")
    assert "hun" not in str(caught.value)
    server.script["LOGIN"] = lambda peer, _: peer.hang_up()
    with pytest.raises(MailboxError, match="hung up during login"):
        connect(server.account)


@pytest.mark.parametrize("verb", ["MOVE", "COPY"])
def test_yahoo_pairs_copyuid_wrongly(serve, connect, mail, verb):
    server = serve("MOVE UIDPLUS" if verb == "MOVE" else "UIDPLUS")
    for number in (0, 1, 2, 2):
        server.box("INBOX").add(mail(number))

    def transfer(peer, _):
        for uid in (4, 2, 1, 3):
            server.box("Junk").add(*(peer.box.messages.pop(uid) if verb == "MOVE" else peer.box.messages[uid]))
        return "OK [COPYUID 7 1:4 1:4] done"

    server.script[f"UID {verb}"] = transfer
    assert junk_everything(connect(server.account)) == {"7:1": "7:3", "7:2": "7:2", "7:3": "7:1", "7:4": "7:4"}


def test_a_new_uid_that_holds_another_message_is_not_passed_on(serve, connect, mail):
    server = serve()
    server.box("Junk").add(mail("old"))
    for word in ("one", "two"):
        server.box("INBOX").add(mail(word))
    server.script["UID MOVE"] = lambda peer, text: peer.do_uid_move(text) and "OK [COPYUID 7 1:2 1:2] done"
    assert junk_everything(connect(server.account)) == {"7:1": "7:2", "7:2": None}


def test_proton_refuses_to_search_an_empty_folder(serve, connect, mail):
    server = serve()
    server.script["UID SEARCH"] = lambda peer, _: None if peer.box.messages else "NO no such message"
    mailbox = connect(server.account, watch=True)
    assert mailbox.keys("INBOX") == mailbox.arrivals("INBOX") == []
    server.box("INBOX").add(mail("one"))
    assert mailbox.arrivals("INBOX") == ["7:1"]
    assert junk_everything(mailbox) == {"7:1": "7:1"}
    assert mailbox.flags("INBOX", ["7:1"]) == {}
    assert len(server.sessions) == 1


def test_163_wants_an_id_before_select(serve, connect):
    server = serve("ID MOVE")
    assert connect(server.account).keys("INBOX") == []  # a refused ID does no harm
    server.script["ID"] = lambda peer, text: setattr(peer, "client", text) or "OK ID completed"
    server.script["SELECT"] = lambda peer, _: None if hasattr(peer, "client") else "NO SELECT Unsafe Login"
    assert connect(server.account).keys("INBOX") == []
    assert server.sessions[-1].client.startswith('("name" "spamfilterd" ')
