import unicodedata

import pytest

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes import roles
from spamfilterd.mailboxes.interface import Role

NAMES = {
    Role.JUNK: ["SPAM", "INBOX/Junk", "Junk/2025/May", "[Gmail].Spam", unicodedata.normalize("NFD", "Indésirables")],
    Role.TRASH: ["Корзина", "ゴミ箱", "Deleted Items/Junk", "[Gmail]/Bin", "Old account/Papierkorb", "Çöp Kutusu"],
    Role.SENT: ["Sent Items", "Sent/2025", "Éléments envoyés"],
    Role.ORDINARY: ["Projects/Spam research", "Lists/spamassassin", "Spam research", "Not Spam", "Tasks", "Work/Notes"],
    Role.IGNORED: ["Drafts", "[Gmail]/Starred", "Virtual/All", "Projects/Spam"],
    Role.ARCHIVE_OF_ALL: ["[Gmail]/All Mail"],
}


@pytest.mark.parametrize(("name", "role"), [(name, role) for role, names in NAMES.items() for name in names])
def test_roles_by_name(name, role):
    assert roles.assign({name: ()}) == [(name, role)]


def test_flags_outrank_names_and_the_setting_outranks_both():
    listing = {"Junk": ["\\trash"], "Spam": (), "Mist": ["\\junk"], "Mine": ()}
    assert roles.junk_choices(listing) == ["Mist"]
    assert roles.junk_choices(listing, "mine") == ["Mine"]
    assert dict(roles.assign(listing, "mine")) == {
        "Junk": Role.TRASH,
        "Spam": Role.IGNORED,
        "Mist": Role.JUNK,
        "Mine": Role.JUNK,
    }


@pytest.mark.parametrize(
    ("others", "junk", "role"),
    [
        ({"Mist": ["\\junk"]}, None, Role.ORDINARY),
        ({"Junk": ()}, None, Role.ORDINARY),
        ({"Spam": (), "Caught spam": ()}, "Caught spam", Role.ORDINARY),
        ({"Junk": ()}, "Bulk", Role.JUNK),
        ({}, None, Role.JUNK),
        ({"Suspected spam": ()}, "Suspected spam", Role.JUNK),
        ({"Junk": (), "Bulk": roles.flags_implied("imap.mail.yahoo.com", "Bulk")}, None, Role.JUNK),
        ({"Junk": (), "Bulk": roles.flags_implied("notyahoo.com", "Bulk")}, None, Role.ORDINARY),
    ],
)
def test_bulk_is_junk_only_where_nothing_better_is(others, junk, role):
    assigned = dict(roles.assign({"Bulk": (), "Bulk/2025": ()} | others, junk))
    assert assigned["Bulk"] == assigned["Bulk/2025"] == role


@pytest.mark.parametrize("unsure", ["inbox", "Trash", "Sent/Unsure", "All Mail", "junk", "Mist", "caught", "../x"])
def test_unsure_needs_a_folder_of_its_own(unsure):
    with pytest.raises(MailboxError, match="set `unsure`"):
        roles.assign({"INBOX": (), "Mist": ["\\junk"]}, "Caught", unsure)


def test_the_unsure_folder_takes_no_spam_and_is_not_watched():
    listing = {"INBOX": (), "Suspected spam": ()}
    assert roles.junk_choices(listing, None, "Suspected spam") == ["Junk"]
    assert roles.watched(roles.assign(listing, None, "Suspected spam"), ["*"]) == ["INBOX"]


def test_proton_labels_are_views():
    listing = {"Folders": ["\\noselect"], "Folders/Work": (), "Labels": ["\\noselect"], "Labels/Work": ()}
    assert roles.assign(listing) == [("Folders/Work", Role.ORDINARY), ("Labels/Work", Role.IGNORED)]


def test_watch_patterns():
    folders = roles.assign(dict.fromkeys(["INBOX", "Junk", "Sent", "Lists/a", "Lists/a/b", "[work]"], ()))
    assert roles.watched(folders, ["inbox", "Lists/*", "Lists/a", "None/*"]) == ["INBOX", "Lists/a", "Lists/a/b"]
    assert roles.watched(folders, ["[work]"]) == ["[work]"]
    assert roles.watched(folders, ["*"]) == ["INBOX", "Lists/a", "Lists/a/b", "[work]"]
    with pytest.raises(MailboxError, match=r'"List" does not exist.*Lists/a'):
        roles.watched(folders, ["List"])
    with pytest.raises(MailboxError, match="not a folder for incoming mail"):
        roles.watched(folders, ["Junk"])
