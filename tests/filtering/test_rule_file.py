import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilterd.errors import UserError
from spamfilterd.filtering.rule_file import OPPOSITE, add_senders, listed, remove_senders
from spamfilterd.filtering.rules import load_rules
from spamfilterd.filtering.senders import parse_sender
from spamfilterd.home import Home

WRITTEN = """\
# kept 1
correspondent_points = -2   # kept 2

# kept 3
[[rule]]
action = "allow"
# kept 4
sender = "A@example.org"

# kept 5
[[rule]]
name = "Shops"
action = 'block'
domain = [
    # kept 6
    "@b.example.org",
    # kept 7
    "c.example.org",  # goes with its line
]

[[rule]]
action = "block"
sender = ["d@example.org", "e@example.org"]

[[rule]]  # kept 8
action = "allow"
sender = "d@example.org"
subject = "invoice"  # kept 9"""
TYPED = ["a@example.org", "b.example.org", "c.example.org", "d@example.org", "e@example.org", 'o"\\@example.org']
STEPS = st.tuples(st.booleans(), st.sampled_from(list(OPPOSITE)), st.lists(st.sampled_from(TYPED), max_size=3))


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=6))
def test_any_edits_list_what_was_asked_and_keep_the_rest(steps):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        Path(home.rules).write_text(WRITTEN)
        expected = {side: listed(load_rules(home.rules), side) for side in OPPOSITE}
        for adding, side, typed in steps:
            senders = [parse_sender(text) for text in typed]
            (add_senders if adding else remove_senders)(home, side, senders)
            expected[side] |= set(senders)
            expected[OPPOSITE[side] if adding else side] -= set(senders)
        rules = load_rules(home.rules)
        assert {side: listed(rules, side) for side in OPPOSITE} == expected
        assert rules.correspondent_points == -2 and sum(rule.subject == "invoice" for rule in rules.rule) == 1
        assert re.findall(r"kept (\d)", Path(home.rules).read_text()) == list("123456789")


def test_a_linked_file_keeps_its_link_mode_and_line_ends(tmp_path):
    home, real = Home(tmp_path), tmp_path / "dotfile"
    real.write_text(WRITTEN + "\n", "utf-8-sig", newline="\r\n")
    real.chmod(0o640)
    before = real.read_bytes()
    Path(home.rules).symlink_to(real)
    for typed in ("x@example.org", "y@example.org"):
        add_senders(home, "allow", [parse_sender(typed)])
    added = '\n[[rule]]\nname = "allowed senders"\naction = "allow"\n'
    added += 'sender = [\n    "x@example.org",\n    "y@example.org",\n]\n'
    assert real.read_bytes() == before + added.replace("\n", "\r\n").encode()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", ['[[rule]]\naction = "alow"\n', 'rule = [{action = "allow", domain = "a.org"}]\n'])
def test_a_file_that_cannot_be_edited_is_left_alone(tmp_path, text):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(UserError, match=r"rules\.toml"):
        add_senders(Home(tmp_path), "block", [parse_sender("example.org")])
    assert (tmp_path / "rules.toml").read_text() == text
