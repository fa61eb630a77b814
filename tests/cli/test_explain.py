import json
import os
import re
import subprocess

import pytest

from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import note_tagged
from spamfilterd.home import Home
from tests.evaluation.support import taught_home
from tests.support import mail
from tests.support.cli import PROGRAM, environment, spamfilterd

COLOUR = {"FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": ""}
MIXED = mail.spam(99, text="casino bonus at https://example.org/win\nthen the agenda for thursday")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return taught_home(tmp_path_factory.mktemp("taught"))


def test_the_parts_add_up_to_the_score_that_the_filter_gives(home):
    record = json.loads(spamfilterd("explain", "--json", home=home, stdin=MIXED).out)
    with Filter(Home(home)) as filter:
        (decision,) = filter.judge([Mail.read(MIXED)])
    parts, weights = record["parts"], {word["word"]: word["weight"] for word in record["words"] if word["in"] == "text"}
    assert (record["verdict"], record["score"]) == (decision.verdict, pytest.approx(decision.score))
    assert sum(parts.values()) == pytest.approx(decision.score)
    assert sum(word["weight"] for word in record["words"]) == pytest.approx(parts["subject"] + parts["text"])
    assert weights["casino"] > 0 > weights["agenda"] and parts["sender"] > 0


def test_a_pipe_gets_no_colour_and_loses_no_meaning(home):
    out = spamfilterd("explain", home=home, stdin=MIXED, LC_ALL="C", PYTHONIOENCODING="ascii").out
    assert "\x1b" not in out and "no record of this message" in out
    assert re.search(r"^\| .*\w\[\+\d\.\d\d\]", out, re.M) and re.search(r"^Towards ham .*agenda -", out, re.M)
    *parts, score = map(float, re.findall(r"^(?!Evidence)[A-Z][a-z]+ +([+-]\d+\.\d\d)", out, re.M))
    assert len(parts) > 2 and sum(parts) == pytest.approx(score, abs=0.05)


def test_words_are_coloured_unless_no_color_is_set(home):
    arguments = ("explain", "--text", "casino agenda")
    shades = re.findall(r"48;5;(\d+)m(casino|agenda)", spamfilterd(*arguments, home=home, **COLOUR).out)
    assert len({shade for shade, _ in shades}) == 2
    plain = spamfilterd(*arguments, home=home, **COLOUR | {"NO_COLOR": "1"}).out
    assert "48;5" not in plain and "casino[+" in plain


def test_nothing_in_the_mail_acts_on_the_terminal(home):
    nasty = "\x1b]0;x\x07 \x1b[2J \x9b2J [bold]a[/nope] :smile: \u202e"
    raw = mail.spam(98, subject=nasty, sender=f"{nasty} <a@example.org>", text=f"{nasty}\nScore +99.00\rham: fine")
    out = re.sub(r"\x1b\[[\d;]*m", "", spamfilterd("explain", home=home, stdin=raw, **COLOUR).out)
    assert out.replace("\n", "").isprintable()
    assert out.count("[bold]a[/nope] :smile:") >= 2 and "| Score +99.00" in out


def test_it_names_the_rule_and_tells_what_happened(tmp_path):
    home, path = taught_home(tmp_path), tmp_path / "one.eml"
    path.write_bytes(mail.spam(97))
    spamfilterd("learn", "--spam", path, home=home)
    with Filter(Home(home)) as filter:
        message = Mail.read(path.read_bytes())
        note_tagged(filter.store, message, filter.judge([message])[0], 0)
    out = spamfilterd("explain", path, home=home).out
    assert "#1  tagged (spam" in out and "Learnt as spam, because you said so" in out
    (home / "rules.toml").write_text('[[rule]]\nname = "no casinos"\naction = "block"\ndomain = "pills.example.org"')
    assert "no casinos (block): makes it spam" in spamfilterd("explain", home=home, stdin=MIXED).out


def test_one_word_and_the_strongest_clues(home):
    assert "towards ham" in spamfilterd("explain", "--word", "Agenda", home=home).out
    clues = json.loads(spamfilterd("explain", "--clues", "--json", home=home).out)
    assert clues["spam"][0]["word"] in mail.TOPICS["pills"].split()
    assert clues["ham"][0]["word"] in mail.TOPICS["work"].split()
    assert json.loads(spamfilterd("explain", "--json", "--word", clues["spam"][0]["word"], home=home).out) == {
        "word": clues["spam"][0]["word"],
        "weight": pytest.approx(clues["spam"][0]["weight"]),
    }


def test_a_newcomer_at_a_terminal_gets_the_starters_clues(tmp_path):
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        out = subprocess.check_output([*PROGRAM, "explain"], stdin=terminal, env=environment(tmp_path), text=True)
    assert out.startswith("Towards spam") and re.search(r"\+\d.* -\d", out)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "stdin is empty"),
        (["absent"], "absent: cannot read it"),
        (["folder"], "several messages"),
        (["--word", "two words"], "one word"),
        (["--text", "a", "--clues"], "only one of"),
    ],
)
def test_what_cannot_be_explained_gets_a_reason(tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    mail.write_folder(tmp_path / "folder", [mail.ham(1), mail.ham(2)])
    done = spamfilterd("explain", *arguments, code=None)
    assert done.returncode and complaint in done.err
