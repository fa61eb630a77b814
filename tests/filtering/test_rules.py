import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.errors import UserError
from spamfilterd.filtering.decision import Judge
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.rules import load_rules
from spamfilterd.filtering.verdict_text import tagged
from spamfilterd.home import Home, bundled
from spamfilterd.learning.labels import Label
from spamfilterd.learning.learner import Cuts
from spamfilterd.store.store import Store
from tests.support.mail import GTUBE, ham

ALLOW = '[[rule]]\naction = "allow"\nsender = "boss@example.org"\n'


@pytest.fixture(scope="module")
def decide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")

    def decide(rules, raw, score=9.0, label=None, own_servers=()):
        (folder / "rules.toml").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        judge = Judge(Cuts(0.0, 4.0), load_rules(str(folder / "rules.toml")), own_servers, store.contacts)
        return judge.decide(Mail.read(raw), score, label)

    with Store(Home(folder)) as store:
        store.contacts.note_sent(["me@example.org"], ["friend@example.org", "me@example.org"], ["<sent@example.org>"])
        yield decide


@pytest.mark.parametrize(
    ("condition", "matching", "other"),
    [
        (
            'sender = "Boss@example.org"',
            {"sender": "The Boss <boss@EXAMPLE.org>"},
            {"sender": '"boss@example.org" <x@example.com>'},
        ),
        ('sender = ["a@example.org", "b*@example.org"]', {"sender": "bo@example.org"}, {"sender": "c@example.org"}),
        ('domain = "@example.com"', {"sender": "a@mail.example.com"}, {"sender": "a@notexample.com"}),
        (
            'list = "news.example.org"',
            {"headers": "List-Id: News <news.example.org>\n"},
            {"headers": "List-Id: news.example.org <x.example.com>\n"},
        ),
        ('subject = "größe"', {"subject": "=?utf-8?q?Ihre_GR=C3=96SSE?="}, {"subject": "size"}),
        ('header = "X-Team"', {"headers": "x-team:\n"}, {}),
        ('header = "X-Team"\ncontains = "blue"', {"headers": "X-Team: light\n Blue\n"}, {"headers": "X-Team: red\n"}),
        (
            'domain = "example.com"\nsubject = "bill"',
            {"sender": "a@example.com", "subject": "bill"},
            {"sender": "a@example.com"},
        ),
    ],
)
def test_conditions(decide, condition, matching, other):
    rules = f'[[rule]]\naction = "block"\n{condition}'
    assert [decide(rules, ham(1, **options), score=-9).verdict for options in (matching, other)] == ["spam", "ham"]


def test_precedence_and_that_the_score_never_changes(decide):
    both, raw = ALLOW.replace("allow", "block") + ALLOW, ham(1, sender="boss@example.org")
    assert decide(both, raw)[:2] == ("ham", 9.0)
    assert decide(both, raw).rule == "rule 2 (allow)"
    assert decide(both, raw, label=Label.TOLD_SPAM).verdict == "spam"
    assert decide("", raw, label=Label.KEPT).verdict == "spam"
    assert decide(both, raw + GTUBE.encode(), score=-9, label=Label.KEPT).verdict == "spam"
    assert decide("", raw + GTUBE.encode(), label=Label.TOLD_HAM).verdict == "ham"


@pytest.mark.parametrize(
    ("results", "allowed"),
    [
        ([], True),
        (["mx.example.org; dmarc=pass"], True),
        (["mx.example.org; spf=pass smtp.mailfrom=example.com; dmarc=fail"], False),
        (["mx.example.org; dmarc=fail", "mx.example.org; dmarc=pass"], False),
        (["mx.example.org; dmarc=pass", "elsewhere.example.com; dmarc=fail"], True),
        (["mx.example.org; spf=fail (a; dmarc=pass) smtp.mailfrom=example.org"], False),
        (["mx.example.org; spf=fail; dkim=pass header.d=example.com"], False),
        (["mx.example.org; spf=softfail; dkim=pass header.d=example.org"], True),
        (["spf=fail smtp.mailfrom=example.org; dkim=none"], False),
    ],
)
def test_a_forged_sender_is_not_allowed(decide, results, allowed):
    headers = "".join(f"Authentication-Results: {result}\n" for result in results)
    assert (decide(ALLOW, ham(1, sender="boss@example.org", headers=headers)).verdict == "ham") == allowed


def test_a_named_server_is_believed_over_its_neighbours_and_no_further(decide):
    def verdict(own_servers, *results):
        headers = "".join(f"Authentication-Results: {result}\n" for result in results)
        return decide(ALLOW, ham(1, sender="boss@example.org", headers=headers), own_servers=own_servers).verdict

    relayed = ("relay.example.com; dmarc=fail", "mx.example.com; dmarc=pass")
    assert (verdict([], *relayed), verdict(["mx.example.com"], *relayed)) == ("spam", "ham")
    # Another account's server: the name neither turns the check off nor lets the sender use it.
    assert verdict(["mx.example.com"], "spf=fail; dmarc=fail action=none", "mx.example.com; dmarc=pass") == "spam"


def test_replies_and_correspondents(decide):
    reply = ham(1, headers="References: <other@example.org> <sent@example.org>\n")
    assert [decide(rules, reply).verdict for rules in ("", "protect_replies = false")] == ["ham", "spam"]
    friend = ham(1, sender="friend@example.org")
    assert [decide("", friend, score).verdict for score in (5, 9)] == ["unsure", "spam"]
    assert decide("", ham(1, sender="me@example.org"), 5).verdict == "spam"
    assert decide("", b"Authentication-Results: mx; dmarc=fail\n" + friend, 5).verdict == "spam"


def test_the_commented_examples_are_valid(decide):
    with open(bundled("rules/default.toml")) as defaults:
        rules = re.sub(r"(?m)^# (?=\[\[|\w+ = )", "", defaults.read())
    assert decide(rules, ham(1, sender="a@example.com"), score=-9).rule == "Old shop (block)"


def test_a_file_from_notepad_reads_the_same(decide):
    assert decide(ALLOW.replace("\n", "\r\n").encode("utf-8-sig"), ham(1, sender="boss@example.org")).verdict == "ham"


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (ALLOW + ALLOW.replace("sender", "sendr"), "rule 2.*did you mean `sender`"),
        ('[[rule]]\naction = "allow"', "give it a condition"),
        (ALLOW.replace("allow", "nudge"), "points"),
        (ALLOW.replace("boss@", ""), "bare address"),
        (ALLOW.replace("[[rule]]", "[rule]"), "double brackets"),
        ('[[rule]]\naction = "block"\nsubject = " "', "subject"),
    ],
)
def test_a_bad_rule_is_named(decide, rules, cause):
    with pytest.raises(UserError, match=cause):
        decide(rules, ham(1))


fields = st.sampled_from(["name", "sender", "domain", "list", "subject", "header", "contains", "points"])
values = st.text(max_size=6) | st.sampled_from(["*@*", "[@[", "example.org", "From", "e", 3, -1e3, [], ["e"], True])


@given(st.sampled_from(["allow", "block", "nudge"]), st.dictionaries(fields, values, max_size=3), st.floats(-50, 50))
def test_any_rule_is_refused_or_gives_headers_that_agree_with_the_verdict(decide, action, table, score):
    rules = "[[rule]]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in (table | {"action": action}).items()
    )
    try:
        decision = decide(rules, ham(1), score)
    except UserError as error:
        assert "rules.toml" in str(error)
        return
    answer, points = re.search(rb"X-Spam-Status: (\w+), score=(\S+)", tagged(ham(1), decision)).groups()
    assert (answer == b"Yes") == (float(points) >= 5) == (decision.verdict == "spam")
