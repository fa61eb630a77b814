import bz2
import gzip
import lzma
import os
import pickle
import subprocess
import sys
import threading
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.mailboxes import files, mbox
from spamfilterd.message.limits import READ_LIMIT

FROM = b"From ann@example.org Sat Jan  2 10:00:00 2027\n"
ONE = b"Subject: one\n\nHello\n"
PATCH = b"From " + b"a1" * 20 + b" Mon Sep 17 00:00:00 2001\nFrom: ann@example.org\n\n+x\n"


def read(*paths):
    return [(os.path.basename(path), error or raw) for path, raw, error, _ in files.read_messages(map(str, paths))]


def test_folders_are_walked_in_order_and_maildirs_are_known(tmp_path):
    for name in ("b", "a/2", "a/1", ".hidden", "m/new/n", "m/cur/c", "m/tmp/t", "m/dovecot.index", "m/.Junk/cur/j"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(FROM + ONE + b"\n" + FROM + ONE if name == "m/new/n" else ONE)
    (tmp_path / "a/up").symlink_to("..")
    os.mkfifo(tmp_path / "pipe")
    assert [name for name, _ in read(tmp_path)] == ["1", "2", "b", "c", "n"]


def test_failures_are_items_and_the_rest_goes_on(tmp_path):
    (tmp_path / "a").symlink_to("nowhere")
    (tmp_path / "b").write_bytes(gzip.compress(ONE)[:-12])
    (tmp_path / "c").write_bytes(b"Dovecot-LZ4...")
    (tmp_path / "d").write_bytes(ONE)
    results = [result for _, result in read(tmp_path / "missing", tmp_path)]
    for result, expected in zip(results, ["No such file", "No such file", "damaged", "LZ4", ONE], strict=True):
        assert expected in result


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("separator", [FROM, b"From - Sat Jan 02 10:00:00 2027\n", b"From \n", b"From 18@xxx\n"])
def test_an_mbox_is_split(tmp_path, pack, end, separator):
    stored = separator + ONE + b">From here\n\n" + separator + ONE + b"\n"
    (tmp_path / "box").write_bytes(pack(stored.replace(b"\n", end)))
    assert read(tmp_path / "box") == [
        ("box:1", (separator + ONE + b"From here\n").replace(b"\n", end)),
        ("box:2", (separator + ONE).replace(b"\n", end)),
    ]


@pytest.mark.parametrize(
    "raw",
    [
        FROM + ONE + b"\nFrom what I hear\nNote: it is fine\n\nFrom 9:00 to 10:30\nwe meet\n",
        FROM + ONE + b"\nFrom ann@example.org\nNote: it is fine\n",
        FROM + ONE + b"\n" + PATCH,
        ONE + b"\n" + FROM + ONE,
        FROM + ONE + b"line\n" * READ_LIMIT,
    ],
    ids=["prose", "an address", "a pasted patch", "a quoted mbox", "large"],
)
def test_one_message_is_not_split(tmp_path, raw):
    (tmp_path / "one").write_bytes(raw)
    assert read(tmp_path / "one") == [("one", raw[:READ_LIMIT])]


@pytest.mark.parametrize("raw", [PATCH * 2, b"\xef\xbb\xbf\n" + (FROM + ONE) * 2])
def test_a_patch_series_and_an_edited_mbox_are_split(tmp_path, raw):
    (tmp_path / "box").write_bytes(raw)
    assert [name for name, _ in read(tmp_path / "box")] == ["box:1", "box:2"]


@given(st.lists(st.integers(0, 300), min_size=1, max_size=6), st.integers(1, 900))
def test_block_boundaries_do_not_matter(lengths, size):
    messages = [FROM + ONE + b"From x\n" * length + b"\n" for length in lengths]
    stored = b"".join(messages)
    blocks = [stored[at : at + size] for at in range(100, len(stored), size)]
    assert list(mbox.split(stored[:100], blocks)) == messages


def test_a_bomb_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(mbox, "LONGEST_MESSAGE", 4 * READ_LIMIT)
    (tmp_path / "box").write_bytes(gzip.compress((FROM + ONE) * 2) + gzip.compress(bytes(1 << 20)) * 5000)
    _, (_, cut), (_, error) = read(tmp_path / "box")
    assert len(cut) == READ_LIMIT and "was not read" in error


def test_pipes_and_large_mboxes_become_places_that_any_process_can_read(tmp_path):
    stored = (FROM + ONE + b"line\n" * 70_000 + b"\n") * 4
    (tmp_path / "box").write_bytes(stored)
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[stored]).start()
    places = pickle.loads(pickle.dumps(list(files.locate([str(tmp_path / "pipe"), str(tmp_path)]))))
    assert [[message.raw for message in files.read(place)] for place in places] == [[stored[:READ_LIMIT]]] * 8


def test_stdin_is_read_without_the_mailbox_libraries():
    program = (
        "import sys; from spamfilterd.mailboxes import connect, files, roles;"
        "print(next(files.read_messages(['/dev/stdin'])).raw, {'imapclient', 'watchdog'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], input=b"From: x") == b"b'From: x' set()\n"
