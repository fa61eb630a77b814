"""`allow` and `block`"""

import json
import re
import shlex

import pytest

from tests.support.cli import configure, spamfilterd
from tests.support.mail import ham, marker, spam


@pytest.fixture
def run(taught, maildir_user):
    configure(taught, main=maildir_user)
    return lambda *arguments, **options: spamfilterd(*arguments, home=taught, **options)


def latest_number(run):
    return json.loads(run("log", "--json", "-n", 1).out)["id"]


def verdict(run, raw):
    return run("classify", "--check", stdin=raw, code=None).out.split()[0]


def test_block_by_number_takes_the_real_address_and_says_what_it_would_change(run, maildir_user):
    posing = "=?utf-8?q?friend=40example.org_=28?= <*@example.org>"
    maildir_user.deliver(ham(1, sender="friend@example.org"))
    maildir_user.deliver(ham(2, sender=posing, subject="again \x1b[2J"))
    run("run", "--once")
    (number,) = (line["id"] for line in map(json.loads, run("log", "--json").out.splitlines()) if "again" in str(line))
    out = run("block", number).out
    assert "would have junked 1 more message" in out and "again" in out and "\x1b" not in out
    assert verdict(run, ham(3, sender=posing)) == "spam" and verdict(run, ham(4, sender="friend@example.org")) == "ham"
    assert len(maildir_user.messages("INBOX")) == 2
    assert "no such number" in run("block", 999, code=1).err


def test_allow_replaces_a_block_and_offers_to_bring_back_what_it_junked(run, maildir_user):
    run("block", "shop.example.com")
    maildir_user.deliver(ham(1, sender="news@mail.shop.example.com"))
    run("run", "--once")
    out = run("allow", "@Shop.example.com").out
    assert "No longer blocked: anyone at shop.example.com" in out
    assert (run("allow", "--list").out, run("block", "--list").out) == ("shop.example.com\n", "")
    run(*shlex.split(re.search("`spamfilterd (undo.*)`", out)[1]))
    assert maildir_user.where(marker("work", 1)) == ["INBOX"]
    assert "Already allowed" in run("allow", "shop.example.com").out
    assert '"allowed domains" still lets through' in run("block", "news@shop.example.com").out
    run("allow", "--remove", "shop.example.com")
    assert "not on the allow list" in run("allow", "--remove", "shop.example.com", code=1).err


def test_a_forgotten_correspondent_stays_forgotten_and_its_replies_are_judged(run, maildir_user):
    def write_to_spammer(number):
        maildir_user.deliver(ham(number, sender="me@example.org", headers="Cc: offers@example.com\n"), "Sent")
        run("run", "--once")
        cited = f"In-Reply-To: {marker('work', number).decode()}\n"
        return spam(number, sender="offers@example.com", headers=cited)

    maildir_user.deliver(write_to_spammer(1))
    run("run", "--once")
    assert maildir_user.where(marker("pills", 1)) == ["INBOX"]
    assert "You have written to offers@example.com" in run("block", "example.com").out
    run("block", "--remove", "example.com")
    assert "Forgot for good that you wrote to offers@example.com" in run("allow", "--remove", latest_number(run)).out
    explained = json.loads(run("explain", "--json", stdin=write_to_spammer(2)).out)
    assert (explained["verdict"], explained["rules"]) == ("spam", [])


def test_each_side_imports_its_own_list_without_the_users_address(run, maildir_user, tmp_path):
    maildir_user.deliver(ham(1, sender="me@example.org"), "Sent")
    run("run", "--once")
    prefs = tmp_path / "user_prefs"
    prefs.write_text("whitelist_from *@club.example.org me@example.org\nblacklist_from a@example.com nobody\n")
    done = run("allow", "--import", prefs)
    assert "block --import" in done.out and "Left out your own address" in done.out and "line 2" in done.err
    run("block", "--import", prefs)
    assert (run("allow", "--list").out, run("block", "--list").out) == ("*@club.example.org\n", "a@example.com\n")
    assert verdict(run, spam(1, sender="x@club.example.org")) == "ham"
    assert "use --import" in run("allow", prefs, code=1).err


def test_listing_creates_nothing(private_home):
    assert "Nothing is blocked" in spamfilterd("block", "--list").err and not list(private_home.iterdir())
