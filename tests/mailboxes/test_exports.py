"""What mail programs export is read as the messages that their user sees, each with the role of its folder."""

import gzip
import shutil
import zipfile

import pytest

from spamfilterd.mailboxes import archives, files, history
from spamfilterd.mailboxes.files import Skip
from spamfilterd.mailboxes.interface import Role

FROM = b"From - Sat Jan  2 10:00:00 2027\n"
ONE = b"From: ann@example.org\nSubject: one\n\nHello\n"
PLIST = b'<?xml version="1.0" encoding="UTF-8"?>\n<plist version="1.0"><dict/></plist>\n'
EMLX = b"%-10d\n" % len(ONE) + ONE + PLIST
MORK = b'// <!-- <mdb:mork:z v="1.4"/> -->\n< <(a=c)> (80=subject)>\n'
BOX = (FROM + ONE + b"\n") * 2


def write(root, tree):
    for name, content in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        if (root / name).parent.name in ("cur", "new"):
            for part in ("cur", "new", "tmp"):
                (root / name).parent.with_name(part).mkdir(exist_ok=True)
    return root


def everything(path, subfolders=False):
    places = files.locate([str(path)], subfolders=subfolders)
    return [stored for place in places for stored in files.read(place, subfolders=subfolders)]


def outcomes(path):
    return [stored.error or stored.skip or stored.raw for stored in everything(path)]


def packed(root, kind):
    return shutil.make_archive(str(root), kind, root.parent, root.name) if kind else root


def takeout(*labels):
    head = b"From 18@xxx Sat Jan 02 10:00:00 +0000 2027\nX-GM-THRID: 1\nX-Gmail-Labels: "
    return b"".join(head + label + b"\n" + ONE + b"\n" for label in labels)


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_thunderbirds_deleted_and_moved_copies_are_skipped(tmp_path, end):
    statuses = [(b"0001", b"00000000"), (b"0009", b"00000000"), (b"0001", b"00200000"), (b"0013", b"10010000")]
    entry = FROM + b"X-Account-Key: a\nX-Mozilla-Status: %s\nX-Mozilla-Status2: %s\n" + ONE + b"\n"
    write(tmp_path, {"Inbox": b"".join(entry % status for status in statuses).replace(b"\n", end)})
    assert [stored.skip for stored in everything(tmp_path)] == [None, Skip.DELETED, Skip.DELETED, None]


@pytest.mark.parametrize(
    "saved",
    [EMLX, EMLX.replace(b"\n", b"\r\n"), ONE.decode().encode("utf-16"), b"\xef\xbb\xbf" + ONE, b"\r\n" + ONE],
    ids=["emlx", "emlx with other line ends", "UTF-16", "byte order mark", "blank first line"],
)
def test_a_wrapped_message_is_the_same_message(tmp_path, saved):
    assert [raw.replace(b"\r", b"") for raw in outcomes(write(tmp_path, {"a": saved}))] == [ONE]


@pytest.mark.parametrize("head", [b"X-A: b\nFrom: a\n", b"To: a\nDate: b\n", b"junk\nTo: a\nFrom: b\nDate: c\n"])
def test_unusual_mail_is_mail(tmp_path, head):
    assert outcomes(write(tmp_path, {"a": head + b"\nHello"})) == [head + b"\nHello"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600) + ONE, "Outlook .msg"),
        (b"!BDN" + bytes(600), "Outlook .pst"),
        (MORK, "Thunderbird index"),
        (b'version="9"\nlogging="no"\n', "not mail"),
        (b"To: do\n\nBuy milk", "not mail"),
        (b"From here to there\nand back\n", "not mail"),
        (b"BEGIN:VCALENDAR\nSUMMARY:Lunch\n", "not mail"),
        (PLIST, "not mail"),
        (gzip.compress(b"a log\n", mtime=0), "not mail"),
        (b"", "empty"),
    ],
)
def test_a_file_that_is_not_mail_is_refused_alone_and_skipped_in_a_folder(tmp_path, content, cause):
    write(tmp_path, {"a": content, "b": ONE})
    assert cause in outcomes(tmp_path / "a")[0]
    assert outcomes(tmp_path) == [Skip.NOT_MAIL, ONE]


@pytest.mark.parametrize("saved", [BOX.decode().encode("utf-16"), BOX.replace(b"\n", b"\r")], ids=["UTF-16", "CR"])
def test_an_mbox_that_cannot_be_split_is_refused(tmp_path, saved):
    (outcome,) = outcomes(write(tmp_path, {"box": saved}))
    assert "save it as UTF-8 with LF" in outcome


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_reads_as_its_folder(tmp_path, kind):
    tree = {"a.mbox": BOX, "b.html": b"<p>", "c.gz": gzip.compress(ONE), "m/cur/1": BOX, "m/tmp/2": ONE}
    root = write(tmp_path / "mail", tree | {"m/.Junk/cur/3": ONE, ".DS_Store": ONE, "a.mozmsgs/1.wdseml": ONE})
    assert outcomes(packed(root, kind)) == outcomes(root) == [FROM + ONE, FROM + ONE, Skip.NOT_MAIL, ONE, BOX]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_bad_archives_are_refused(tmp_path, monkeypatch, kind):
    assert "no mail in it" in outcomes(packed(write(tmp_path / "papers", {"a": b"<p>"}), kind))[-1]
    archive = tmp_path / packed(write(tmp_path / "large", {"a": ONE + bytes(1 << 23), "b": ONE}), kind)
    assert len(outcomes(archive)) == 2
    write(tmp_path, {"cut": archive.read_bytes()[:4000]})
    assert "damaged" in outcomes(tmp_path / "cut")[-1]
    monkeypatch.setattr(archives, "ALLOWANCE", 1 << 20)
    assert "times its size" in outcomes(archive)[-1]


def test_an_archive_in_an_archive_is_not_opened(tmp_path):
    inner = tmp_path / packed(write(tmp_path / "inner", {"a": ONE}), "zip")
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as outer:
        outer.write(inner, "a.zip")
        outer.writestr("../b", ONE)
    assert outcomes(tmp_path / "outer.zip") == [ONE, Skip.NOT_MAIL]


def roles_in(path):
    known = history.FolderRoles([str(path)])
    return [known.of(stored) for stored in everything(path, subfolders=True) if not stored.skip]


def test_takeouts_labels(tmp_path):
    labels = {
        b"Inbox,Unread": Role.ORDINARY,
        b'Archived,"Spam, about"': Role.ORDINARY,
        b"Important,\n Spam,Unread": Role.JUNK,
        b"=?UTF-8?B?0KHQv9Cw0Lw=?=": Role.JUNK,
        b"Opened,Papierkorb": Role.TRASH,
        b"Sent": Role.SENT,
        b"Drafts": Role.IGNORED,
    }
    assert roles_in(write(tmp_path, {"All mail.mbox": takeout(*labels)})) == list(labels.values())


def test_a_sender_cannot_write_takeouts_labels(tmp_path):
    assert roles_in(write(tmp_path, {"box": (FROM + b"Received: x\nX-Gmail-Labels: Inbox\n" + ONE) * 2})) == [None] * 2


TREES = {
    "Thunderbird": {
        "ImapMail/imap.example.org/INBOX": Role.INBOX,
        "ImapMail/imap.example.org/INBOX.sbd/Bills": Role.ORDINARY,
        "ImapMail/imap.example.org/Archives.sbd/2026": Role.ORDINARY,
        "ImapMail/imap.example.org/Trash.sbd/Old": Role.TRASH,
        "ImapMail/imap.example.org/[Gmail].sbd/Spam": Role.JUNK,
        "Mail/Local Folders/Junk": Role.JUNK,
        "Mail/Local Folders/Samples": None,
    },
    "Maildir++": {
        "cur/1:2,S": Role.INBOX,
        ".Lists.Go/new/2": Role.ORDINARY,
        ".&BCEEPwQwBDw-/cur/3": Role.JUNK,
        ".Sent/cur/4": Role.SENT,
    },
    "mbsync": {"INBOX/cur/1": Role.INBOX, "Work/cur/2": Role.ORDINARY, "Junk/new/3": Role.JUNK},
    "Apple Mail": {"A/INBOX.mbox/B/Data/1/Messages/1.emlx": Role.INBOX, "A/Junk.mbox/mbox": Role.JUNK},
    "a collection": {"spam/1.eml": Role.JUNK, "phishing/1.eml": None, "loose.eml": None, "caught/cur/1": None},
}


@pytest.mark.parametrize("kind", [None, "zip"])
@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
def test_folder_roles(tmp_path, tree, kind):
    root = packed(write(tmp_path / "export", {name: FROM + b"Subject: " + name.encode() for name in tree}), kind)
    known = history.FolderRoles([str(root)])
    assert {one.raw.partition(b"Subject: ")[2].decode(): known.of(one) for one in everything(root, True)} == tree


def test_the_name_of_the_path_itself_gives_a_role(tmp_path):
    write(tmp_path, {"Junk": BOX, "Inbox": BOX, "old": BOX})
    assert [roles_in(tmp_path / name) for name in ("Junk", "Inbox", "old")] == [
        [role] * 2 for role in (Role.JUNK, Role.INBOX, None)
    ]


def test_only_a_junk_folder_below_the_named_path_is_filed_as_spam(tmp_path):
    write(tmp_path, {"Inbox": BOX, "Junk": BOX, "x/.Junk/cur/1": ONE, "y/saved.eml": takeout(b"Spam")})

    def filed(path):
        return [history.is_filed_as_spam(stored, history.by_prefix([str(path)])) for stored in everything(path)]

    assert filed(tmp_path) == [False, False, True, True, False]
    assert filed(tmp_path / "Junk") + filed(tmp_path / "x/.Junk") + filed(tmp_path / "y/saved.eml") == [False] * 4
