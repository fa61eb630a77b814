import json
import os
import pty
import re
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.cli import PROGRAM, environment, spamfilterd
from tests.support.mail import GTUBE, ham, spam, write_folder

STATUS = rb"^X-Spam-Status: (Yes|No), score=(-?\d+\.\d) required=5\.0 tests=[A-Z_,]+ autolearn=no version=\S+\r?$"


def untagged(output):
    return re.sub(rb"(?m)^X-Spam-.*\n", b"", output)


def scored(home, *arguments, **options):
    return [
        json.loads(line)
        for line in spamfilterd("classify", "--json", *arguments, home=home, **options).out.splitlines()
    ]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_pipe_gets_the_message_back_with_headers(taught, line_end):
    raw = (b"From a@example.org Sat Jan  2 10:00:00 2027\n" + spam(1) + b"\xff\x00").replace(b"\n", line_end)
    output = spamfilterd("classify", home=taught, stdin=raw).stdout
    answer, points = re.search(STATUS, output, re.MULTILINE).groups()
    assert (answer, float(points) >= 5, untagged(output)) == (b"Yes", True, raw)
    assert output.startswith(b"From a@") and b"X-Spam-Flag: YES" + line_end in output


def test_forged_verdicts_are_removed(taught):
    output = spamfilterd("classify", home=taught, stdin=ham(1, headers="X-Spam-Flag: YES\nx-spam-status: Yes\n")).stdout
    assert re.findall(rb"(?im)^x-spam-(?:flag|status): \w+", output) == [b"X-Spam-Status: No"]


def test_check_uses_bogofilters_codes(taught):
    assert re.fullmatch(r"spam \d\.\d{4}\n", spamfilterd("classify", "--check", home=taught, stdin=spam(1)).out)
    assert spamfilterd("classify", "--check", home=taught, stdin=ham(1), code=1).out.startswith("ham 0.")
    score = scored(taught, stdin=spam(1))[0]["score"]
    (taught / "rules.toml").write_text(f'[[rule]]\naction = "nudge"\ndomain = "example.org"\npoints = {1 - score}\n')
    (taught / "config.toml").write_text("starter = false\nthreshold = 0.9999\n")
    assert spamfilterd("classify", "--check", home=taught, stdin=spam(1), code=2).out.startswith("unsure ")


@pytest.mark.parametrize("arguments", [("--bogus",), ("--json",), ("absent.eml",), ("--jobs", "x")])
def test_any_error_with_check_is_3(taught, arguments):
    assert spamfilterd("classify", "--check", *arguments, home=taught, stdin=ham(1), code=3).err


def test_a_person_at_a_terminal_gets_words(taught):
    reader, terminal = pty.openpty()
    subprocess.run(
        [*PROGRAM, "classify"], input=spam(1), stdout=terminal, env=environment(taught, NO_COLOR="1"), check=True
    )
    os.close(terminal)
    assert os.read(reader, 1000).startswith(b"spam: the spam probability is")
    os.close(reader)


def test_json_keeps_order_and_goes_on_after_an_error(taught, tmp_path):
    folder = write_folder(tmp_path / "mail", [ham(1), spam(1)])
    mbox = tmp_path / "box"
    mbox.write_bytes(b"\n".join(b"From a@example.org Sat Jan  2 10:00:00 2027\n" + raw for raw in (spam(2), ham(2))))
    lines = scored(taught, folder, tmp_path / "absent", mbox, code=1)
    assert [line.get("verdict", "error") for line in lines] == ["ham", "spam", "error", "spam", "ham"]
    assert list(lines[0]) == ["path", "verdict", "probability", "score"]
    assert (lines[0]["path"], list(lines[2])) == (str(folder / "00000.eml"), ["path", "error"])


def test_several_processes_give_the_same_lines(taught, tmp_path):
    folder = write_folder(tmp_path / "mail", [make(n) for n in range(600) for make in (ham, spam)])
    alone = scored(taught, "--jobs", 1, folder)
    assert len(alone) == 1200 and scored(taught, "--jobs", 2, folder) == alone


def test_it_needs_no_config_and_only_tagging_leaves_a_trace(private_home):
    spamfilterd("classify", "--check", stdin=spam(1, text=GTUBE))
    assert not list(private_home.iterdir())
    assert b"X-Spam-Flag: YES" in spamfilterd("classify", stdin=spam(1, text=GTUBE), XDG_STATE_HOME="/absent").stdout
    data = private_home / ".local/state/spamfilterd"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (data, *data.iterdir())} == {0}


def test_scoring_imports_neither_scikit_learn_nor_click(taught):
    imported = spamfilterd("classify", home=taught, stdin=ham(1), PYTHONPROFILEIMPORTTIME="1").err
    assert re.search(r"\| +numpy$", imported, re.MULTILINE)
    assert not re.search(r"\| +(sklearn|scipy|click|rich|joblib)$", imported, re.MULTILINE)


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(path.read_bytes()[:5000]), lambda path: path.unlink()]
)
def test_a_bad_model_passes_the_mail_through_and_is_rebuilt(taught, damage):
    raw = spam(1)
    before = scored(taught, stdin=raw)
    damage(taught / "fit.model")
    done = spamfilterd("classify", home=taught, stdin=raw)
    assert (done.stdout, "fit.model" in done.err) == (raw, True)
    assert spamfilterd("classify", "--check", home=taught, stdin=spam(1)).err == ""
    assert scored(taught, stdin=spam(1)) == before


def make_newer(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("name", "damage", "advice"),
    [
        ("mail.sqlite", lambda path: path.write_bytes(b"not a database" * 100), "`spamfilterd restore` a backup"),
        ("mail.sqlite", make_newer, "upgrade spamfilterd"),
        ("config.toml", lambda path: path.write_text("startr = false"), "did you mean `starter`"),
        ("rules.toml", lambda path: path.write_text("[[rule]"), "line 1"),
    ],
)
def test_a_bad_file_passes_the_mail_through_and_is_left_alone(taught, name, damage, advice):
    damage(taught / name)
    before, raw = (taught / name).read_bytes(), spam(1)
    done = spamfilterd("classify", home=taught, stdin=raw)
    assert (done.stdout, advice in done.err, done.err.count("\n")) == (raw, True, 1)
    assert advice in spamfilterd("classify", "--check", home=taught, stdin=raw, code=3).err
    assert advice in spamfilterd("retrain", "--full", home=taught, code=1).err
    assert (taught / name).read_bytes() == before


def test_an_unusable_home_passes_the_mail_through(tmp_path):
    (tmp_path / "file").touch()
    raw = spam(1)
    done = spamfilterd("classify", home=tmp_path / "file" / "home", stdin=raw)
    assert (done.stdout, "Not a directory" in done.err) == (raw, True)


def test_an_internal_error_passes_the_mail_through(taught, tmp_path):
    (tmp_path / "numpy.py").write_text("1 / 0")
    raw = spam(1)
    done = spamfilterd("classify", home=taught, stdin=raw, PYTHONPATH=str(tmp_path))
    assert (done.stdout, "ZeroDivisionError" in done.err) == (raw, True)


def test_many_at_once_on_a_new_home(tmp_path):
    def work(number):
        arguments = ("classify",) if number % 3 else ("learn", "--ham")
        return spamfilterd(*arguments, home=tmp_path / "new", stdin=ham(number)).err

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(work, range(12))) == [""] * 12
    assert len(spamfilterd("log", "--json", home=tmp_path / "new").out.splitlines()) == 8
