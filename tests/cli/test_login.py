"""`login`, and the sign-in of `init`, against a provider and a Dovecot on loopback."""

import json
import re
import urllib.request
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import click
import pytest

from spamfilterd.config import load_settings
from spamfilterd.mailboxes.oauth.provider import GOOGLE, PROVIDERS
from spamfilterd.onboarding import interview
from spamfilterd.onboarding.terminal import Asker
from tests.support.cli import Daemon, short_home, spamfilterd
from tests.support.mail import GTUBE, marker, spam
from tests.support.newcomer import Terminal, contents, fake_systemctl
from tests.support.oauth_server import CLIENT_ID, provider_and_dovecot
from tests.support.users import ImapUser


@pytest.fixture(scope="module")
def servers():
    with provider_and_dovecot() as both:
        yield both


@pytest.fixture
def provider(servers, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    return servers[0]


@pytest.fixture
def person(servers, provider):
    with closing(ImapUser(servers[1])) as user:
        provider.reset(user.name)
        yield user


@pytest.fixture
def home():
    with short_home() as folder:
        yield folder


def configure(home, person, keys, name="work", top=""):
    keys = {"host": "127.0.0.1", "port": person.dovecot.port, "tls": "none", "user": person.name} | keys
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (home / "config.toml").write_text(f"starter = false\n{top}\n[accounts.{name}]\n{table}")


def check_filtering(home, person, number=1):
    person.deliver(spam(number, text=GTUBE))
    spamfilterd("run", "--once", home=home)
    assert person.where(marker("pills", number)) == ["Junk"]


def shown_address(terminal):
    terminal.wait_for("Paste that page's address here.")
    return re.search(r"(?m)^http://127\.0\.0\.1:\d+/authorize\S+", terminal.screen)[0]


def test_a_device_code_signs_in_and_the_tokens_rotate(home, provider, person):
    configure(home, person, provider.keys("device", "authorize"))
    provider.lifetime = 0
    assert f"run `spamfilterd login {person.name}`" in spamfilterd("run", "--once", home=home, code=1).err
    out = spamfilterd("login", person.name, home=home).out
    assert "WDJB-MJHT" in out and f"{provider.url}/enter" in out
    check_filtering(home, person, 1)
    configure(home, person, provider.keys("device"), name="renamed")
    check_filtering(home, person, 2)
    out += spamfilterd("doctor", home=home).out
    holders = {path.suffix for path, held in contents(home).items() for s in provider.secrets() if s.encode() in held}
    assert len(provider.spent) >= 3 and holders == {".token"} and not any(s in out for s in provider.secrets())


def test_a_browser_signs_in_and_the_client_secret_is_remembered(home, provider, person, tmp_path):
    configure(home, person, provider.keys("device", "authorize"))
    provider.client_secret, provider.rotates, provider.lifetime = "s3cret", False, 0
    assert "give that with --client-secret-file" in spamfilterd("login", home=home, code=1).err
    (tmp_path / "secret").write_text("\ufeffs3cret \r\n")
    for options in (["--client-secret-file", tmp_path / "secret"], []):
        with Terminal("login", "work", "--browser", *options, "--home", home) as terminal:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(shown_address(terminal)).close()
            assert "Logged in" in terminal.finish() and "s3cret" not in terminal.screen
    check_filtering(home, person)


def test_on_a_headless_host_the_address_is_pasted(home, provider, person):
    configure(home, person, provider.keys("authorize"))
    with Terminal("login", "--home", home) as terminal:
        address = shown_address(terminal)
        terminal.type(address)
        terminal.wait_for("That is not the address")
        terminal.type(provider.authorize(dict(parse_qsl(urlsplit(address).query))))
        terminal.finish()
    check_filtering(home, person)


@pytest.mark.parametrize(("who", "words"), [(None, "allow access"), ("somebody-else", "refused the login")])
def test_a_declined_or_mistaken_sign_in_keeps_the_old_one(home, provider, person, who, words):
    configure(home, person, provider.keys("device"))
    spamfilterd("login", home=home)
    before, provider.person = contents(home), who
    err = spamfilterd("login", home=home, code=1).err
    assert words in err and err.count("\n") == 1 and contents(home) == before


def test_the_daemon_tells_of_a_dead_grant_and_takes_up_the_next(home, provider, person):
    configure(home, person, provider.keys("device"), top=f'notify_command = "cat >> {home}/told"')
    provider.lifetime = 0
    spamfilterd("login", home=home)
    provider.revoke()
    provider.lifetime = 3600
    person.deliver(spam(1, text=GTUBE))
    with Daemon(home) as daemon:
        daemon.wait_for(line := f"has expired or was revoked; run `spamfilterd login {person.name}`")
        assert line in spamfilterd("status", home=home, code=1, COLUMNS="500").out
        spamfilterd("login", home=home)
        daemon.wait_for("junked")
        assert daemon.log.count(line) == (home / "told").read_text().count(line) == 1


def test_login_names_what_it_needs(home, provider, person):
    def complaint(*arguments):
        return spamfilterd("login", *arguments, home=home, code=1).err

    assert "`spamfilterd init` adds one" in complaint()
    configure(home, person, {"password_command": "true"})
    assert "give it a `client_id`" in complaint("work") and "give one of work" in complaint("other")
    configure(home, person, provider.keys("device"))
    assert "no `authorize_url`" in complaint("--browser")


def test_init_offers_the_sign_in(home, provider, person, tmp_path, monkeypatch):
    fake_systemctl(tmp_path, monkeypatch)
    server = ["--provider", "outlook", "--host", "127.0.0.1", "--port", person.dovecot.port, "--tls", "none"]
    urls = [
        f"--{key.replace('_', '-')}={value}" for key, value in provider.keys("device").items() if key != "client_id"
    ]
    provider.lifetime = 0
    with Terminal("init", person.name, *server, *urls, "--no-service", "--home", home) as terminal:
        terminal.answer("Client id", CLIENT_ID)
        terminal.answer('"Suspected spam" instead', "y")
        terminal.answer("unsure mail", "n")
        assert "WDJB-MJHT" in terminal.finish() and provider.requests.count("device") == 1
    account = load_settings(str(home / "config.toml")).accounts["outlook"]
    assert Path(account.token_file).parent == home and "token_file" not in (home / "config.toml").read_text()
    person.deliver(spam(1, text=GTUBE))
    spamfilterd("run", "--once", home=home)
    assert person.where(marker("pills", 1)) == ["Suspected spam"]


def test_for_google_init_offers_the_sign_in_and_asks_for_the_client_secret(provider, person, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "127.0.0.1", GOOGLE)  # the flags below replace its URLs
    provider.client_secret = "s3cret"
    answers = {"Client id": CLIENT_ID, "Client secret": "s3cret "}
    monkeypatch.setattr(click, "confirm", lambda question, default: "OAuth2" in question)
    monkeypatch.setattr(click, "prompt", lambda question, *_, **__: answers[question.partition(",")[0]])
    flags = {"host": "127.0.0.1", "port": person.dovecot.port, "tls": "none"} | provider.keys("device", "authorize")
    draft = interview.begin(person.name, flags | {"client_id": None}, "gmail", Asker(is_present=True))
    assert interview.connect(draft, Asker(is_present=True)).watched == ["INBOX"]
    assert (draft.keys["client_id"], draft.grant.client_secret) == (CLIENT_ID, "s3cret")
