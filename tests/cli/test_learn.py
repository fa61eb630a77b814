import json

import pytest

from tests.support.cli import Daemon, configure, spamfilterd
from tests.support.mail import ham, message, near_copy, spam, write_folder

ODD = message("garden", 1)
LIKE_IT = near_copy(ODD, 1)


def judged(home, raw):
    return json.loads(spamfilterd("classify", "--json", home=home, stdin=raw).out)


def test_a_label_counts_at_once_repeats_idly_and_can_be_replaced_and_forgotten(taught):
    untaught = judged(taught, LIKE_IT)
    assert spamfilterd("learn", "--spam", home=taught, stdin=ODD).out == "Learnt 1 message as spam.\n"
    as_spam = judged(taught, LIKE_IT)
    assert as_spam["verdict"] == "spam"
    assert (
        "1 had that label already" in spamfilterd("learn", "--spam", home=taught, stdin=ODD.replace(b"\n", b"\r\n")).out
    )
    assert judged(taught, LIKE_IT) == as_spam
    spamfilterd("learn", "--ham", home=taught, stdin=ODD)
    assert judged(taught, LIKE_IT)["verdict"] == "ham"
    spamfilterd("learn", "--forget", home=taught, stdin=ODD)
    assert judged(taught, LIKE_IT) == untaught


def test_forgetting_reaches_into_the_last_fit(taught):
    untaught = judged(taught, LIKE_IT)
    spamfilterd("learn", "--spam", home=taught, stdin=ODD)
    assert "Refitted the model on 201 examples" in spamfilterd("retrain", "--full", home=taught).out
    assert judged(taught, LIKE_IT)["verdict"] == "spam"
    spamfilterd("learn", "--forget", home=taught, stdin=ODD)
    assert judged(taught, LIKE_IT) == untaught


def test_an_mbox_on_stdin_is_many_messages(tmp_path):
    mbox = b"\n".join(b"From a@example.org Sat Jan  2 10:00:00 2027\n" + ham(n) for n in range(3))
    assert "Learnt 3 messages" in spamfilterd("learn", "--ham", home=tmp_path, stdin=mbox).out


def test_several_processes_learn_the_same_model(tmp_path):
    folders = {"--ham": write_folder(tmp_path / "ham", map(ham, range(600)))}
    folders["--spam"] = write_folder(tmp_path / "spam", map(spam, range(50)))
    for jobs in ("1", "2"):
        for flag, folder in folders.items():
            spamfilterd("learn", flag, "--jobs", jobs, folder, home=tmp_path / jobs)
    assert judged(tmp_path / "1", ODD) == judged(tmp_path / "2", ODD)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ((), 2, "exactly one"),
        (("--spam", "--ham"), 2, "exactly one"),
        (("--spam",), 1, "no message"),
        (("--spam", "absent"), 1, "absent"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, code, cause):
    assert cause in spamfilterd("learn", *arguments, home=tmp_path, code=code).err


def test_without_headers_the_sender_does_not_matter(taught):
    pair = [ham(1, sender=sender) for sender in ("meeting@work.example.org", "cheap@pills.example.org")]
    assert judged(taught, pair[0])["score"] < judged(taught, pair[1])["score"]
    configure(taught, "starter = false\nuse_headers = false")
    assert b"X-Spam-Status: No" in spamfilterd("classify", home=taught, stdin=pair[0]).stdout
    assert judged(taught, pair[0]) == judged(taught, pair[1])


def takeout(*labelled):
    head = b"From 18@xxx Sat Jan 02 10:00:00 +0000 2027\nX-GM-THRID: 1\nX-Gmail-Labels: %s\n%s\n"
    return b"".join(head % each for each in labelled)


def test_takeouts_spam_is_never_learnt_as_ham(tmp_path):
    export = tmp_path / "All mail.mbox"
    export.write_bytes(takeout((b"Inbox", ham(1)), (b"Spam,Unread", spam(1)), (b"Trash", ham(2))))
    assert spamfilterd("learn", "--ham", export, home=tmp_path / "a").out == (
        "Learnt 2 messages as ham.\nSkipped 1 message that is filed as spam.\n"
    )
    assert spamfilterd("learn", export, home=tmp_path / "b").out == (
        "Learnt 1 message as ham and 1 as spam.\nSkipped 1 sent, draft or trashed message.\n"
    )


def test_a_folders_role_does_not_undo_a_correction(tmp_path):
    write_folder(tmp_path / "export" / "Junk", [ham(1), spam(1)])
    spamfilterd("learn", "--ham", home=tmp_path, stdin=ham(1))
    assert "1 as spam; 1 had a label already" in spamfilterd("learn", tmp_path / "export", home=tmp_path).out


def test_mail_with_no_role_needs_a_label(tmp_path):
    folder = write_folder(tmp_path / "samples", [spam(1)])
    assert "give --spam or --ham" in spamfilterd("learn", folder, home=tmp_path, code=2).err


def test_what_is_not_mail_is_counted_or_refused(tmp_path):
    folder = write_folder(tmp_path / "mail", [ham(1)])
    (folder / "notes.txt").write_text("Buy milk")
    skipped = "Skipped 1 file that is not mail."
    assert spamfilterd("learn", "--ham", folder, home=tmp_path).out == f"Learnt 1 message as ham.\n{skipped}\n"
    classified = spamfilterd("classify", "--json", folder, home=tmp_path)
    assert len(classified.out.splitlines()) == 1 and skipped in classified.err
    assert "notes.txt: it is not mail" in spamfilterd("learn", "--ham", folder / "notes.txt", home=tmp_path, code=1).err
    assert "stdin: it is not mail" in spamfilterd("learn", "--ham", home=tmp_path, stdin=b"Buy milk", code=1).err


def test_a_running_daemon_takes_one_correction_and_leaves_other_input_to_learn(taught, tmp_path):
    def learn(*arguments, **options):
        done = spamfilterd("learn", *arguments, home=taught, PYTHONPROFILEIMPORTTIME="1", **options)
        return done.out, "by itself" if "click" in done.err else "by the daemon"

    saved = tmp_path / "saved.eml"
    saved.write_bytes(ODD)
    entry = b"From a@example.org Sat Jan  2 10:00:00 2027\n%s\n"
    with Daemon(taught) as daemon:
        daemon.wait_for("listening")
        assert learn("--spam", stdin=ODD) == ("Learnt 1 message as spam.\n", "by the daemon")
        assert judged(taught, LIKE_IT)["verdict"] == "spam"
        repeated = learn("--spam", "--jobs", "1", saved)[0]
        assert learn("--spam", saved) == (repeated, "by the daemon")
        mbox = entry % ham(1001) + entry % ham(1002)
        assert learn("--ham", stdin=mbox) == ("Learnt 2 messages as ham.\n", "by itself")
        large = entry % (ham(1003) + b"more\n" * 300_000) + entry % ham(1004)
        assert learn("--ham", stdin=large) == ("Learnt 2 messages as ham.\n", "by itself")
        assert learn("--ham", stdin=b"Buy milk", code=1) == ("Learnt 0 messages as ham.\n", "by itself")
