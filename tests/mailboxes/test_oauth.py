"""The flows and the stored grant, against a provider on loopback. Microsoft and Google are never contacted."""

import os
import socket
import ssl
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from msgspec.structs import replace

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError, NewerFormatError
from spamfilterd.mailboxes.interface import LoginRefused
from spamfilterd.mailboxes.oauth import device_flow, grant
from spamfilterd.mailboxes.oauth.browser_flow import BrowserFlow
from spamfilterd.mailboxes.oauth.grant import access_token, new_grant, read_grant, save_grant
from spamfilterd.mailboxes.oauth.provider import GOOGLE, PROVIDERS, RequestRefused, provider_for
from tests.support.dovecot import Dovecot
from tests.support.oauth_server import OAuthServer

HOUR = 3600


@pytest.fixture
def provider():
    with OAuthServer() as server:
        yield server


def account_at(provider, tmp_path):
    keys = provider.keys("device", "authorize")
    return Account(host="127.0.0.1", user="me@example.org", token_file=str(tmp_path / "me.token"), **keys)


@pytest.fixture
def account(provider, tmp_path):
    return account_at(provider, tmp_path)


def by_code(account, secret=None):
    sleeps = []
    return device_flow.wait_for_tokens(
        account, secret, device_flow.request_code(account, secret), sleeps.append
    ), sleeps


@pytest.fixture
def signed_in(account):
    save_grant(account, new_grant(account, None, by_code(account)[0], now=0))
    return account


def test_the_endpoints_follow_from_the_host_and_the_tenant():
    outlook = Account(host="Outlook.Office365.com", user="me", client_id="id")
    assert provider_for(outlook).device_url == "https://login.microsoftonline.com/common/oauth2/v2.0/devicecode"
    assert "/a%2Fb.example/" in provider_for(replace(outlook, tenant="a/b.example")).token_url
    assert provider_for(replace(outlook, host="imap.gmail.com")) == GOOGLE
    with pytest.raises(MailboxError, match="set `token_url`, `scope`"):
        provider_for(replace(outlook, host="imap.example.org"))


def test_polling_heeds_slow_down_and_outlasts_an_outage(provider, account):
    provider.device_answers = ["authorization_pending", "slow_down", "temporarily_unavailable"]
    tokens, sleeps = by_code(account)
    assert tokens.access_token in provider.access_tokens and sleeps == [1, 1, 6, 12]


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        (["expired_token"], "code expired"),
        (["authorization_pending"] * 60, "code expired"),
        (["no"], r"refused.*\(no:"),
    ],
)
def test_polling_ends(provider, account, answers, words):
    provider.device_answers = answers
    with pytest.raises(MailboxError, match=words):
        by_code(account)


def test_the_browser_flow_takes_only_its_own_redirect(provider, account, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "127.0.0.1", GOOGLE)  # the account's own URLs replace Google's
    provider.client_secret = "s3cret"
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with BrowserFlow(account, "s3cret") as flow:
        asked = dict(parse_qsl(urlsplit(flow.address).query))
        assert flow.address.startswith(provider.url) and asked["access_type"] == "offline"
        with socket.create_connection(("127.0.0.1", urlsplit(asked["redirect_uri"]).port)):  # it stays silent
            for path in ("/favicon.ico", "/?code=x&state=other", "/?code=x&state=%C3%A9", f"/?state={asked['state']}"):
                with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
                    browser.open(asked["redirect_uri"] + path)
                refusal.value.close()
            assert flow.answers.empty()
            with browser.open(flow.address) as page:
                assert b"Go back to the terminal" in page.read()
    assert flow.tokens_for(flow.answers.get(timeout=60)).refresh_token in provider.refresh_tokens


def test_a_code_is_useless_to_another_sign_in(provider, account):
    with BrowserFlow(account, None) as flow, BrowserFlow(account, None) as other:
        redirect = provider.authorize(dict(parse_qsl(urlsplit(flow.address).query)))
        answer = flow.answer_in(f" '{redirect.removeprefix('http://')}#_' \r")
        assert answer and other.answer_in(redirect) is None
        other._redirect = flow._redirect
        with pytest.raises(RequestRefused, match="invalid_grant") as refusal:
            other.tokens_for(answer)
    assert "code=***" in str(refusal.value) and str(refusal.value).isprintable() and "Trace" not in str(refusal.value)


@pytest.mark.parametrize("rotates", [True, False])
def test_the_token_is_renewed_only_when_nearly_spent(provider, signed_in, rotates):
    provider.rotates = rotates
    tokens = [access_token(signed_in, hours * HOUR) for hours in (0, 0.8, 0.95, 1.5, 2, 1)]  # the clock ends behind
    assert [tokens.index(token) for token in tokens] == [0, 0, 2, 2, 4, 5]
    assert [read_grant(signed_in).refresh_token] == list(provider.refresh_tokens)
    assert os.stat(signed_in.token_file).st_mode & 0o777 == 0o600


def test_many_logins_at_once_renew_once(provider, signed_in):
    with ThreadPoolExecutor(8) as pool:
        for hours in range(1, 6):
            assert len(set(pool.map(access_token, [signed_in] * 8, [hours * HOUR] * 8))) == 1
    assert len(provider.spent) == 5


def test_a_dead_grant_says_to_run_login_and_is_tried_once_an_hour(provider, signed_in):
    provider.revoke()
    provider.requests.clear()
    for hours in (1, 1.1, 1.9, 2.1):
        with pytest.raises(LoginRefused) as refusal:
            access_token(signed_in, hours * HOUR)
        assert str(refusal.value) == "the sign-in has expired or was revoked; run `spamfilterd login me@example.org`"
    assert provider.requests == ["token"] * 2


@pytest.mark.parametrize(
    "reply",
    [
        (503, b"<html>down</html>"),
        (500, b'{"error": "invalid_grant"}'),
        (400, b'{"error": "temporarily_unavailable"}'),
        (200, b"<html>a hotel's login page \xff</html>"),
        (200, b'{"access_token": "a\\u0001b"}'),
        (307, b"", "/introspect"),
    ],
)
def test_an_outage_is_no_refusal_and_keeps_the_grant(provider, signed_in, reply):
    before, provider.broken_replies = Path(signed_in.token_file).read_bytes(), [reply]
    with pytest.raises(MailboxError, match="later") as failure:
        access_token(signed_in, HOUR)
    assert not isinstance(failure.value, LoginRefused) and Path(signed_in.token_file).read_bytes() == before
    assert access_token(signed_in, HOUR) in provider.access_tokens and "introspect" not in provider.requests


def test_a_refresh_token_is_not_spent_where_the_next_cannot_be_stored(provider, signed_in, monkeypatch, tmp_path):
    written_whole = grant.written_whole
    monkeypatch.setattr(grant, "written_whole", lambda path: written_whole(tmp_path / "absent" / "file"))
    with pytest.raises(FileNotFoundError):
        access_token(signed_in, HOUR)
    assert not provider.spent


def test_a_token_file_that_does_not_fit_is_not_used(provider, signed_in):
    path = Path(signed_in.token_file)
    whole = path.read_bytes()
    with pytest.raises(LoginRefused, match="has changed since the sign-in; run"):
        access_token(replace(signed_in, token_url=f"{provider.url}/introspect"), HOUR)
    path.write_bytes(whole.replace(b'"format":1', b'"format":2'))
    with pytest.raises(NewerFormatError):
        access_token(signed_in, HOUR)
    path.write_bytes(whole[:-9])
    with pytest.raises(LoginRefused, match="is damaged; run"):
        access_token(signed_in, HOUR)
    path.unlink()
    with pytest.raises(LoginRefused, match="has not been signed in; run"):
        access_token(signed_in, HOUR)


def test_the_providers_certificate_is_verified(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Dovecot(tls=True) as lender:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(lender.root / "server.pem", lender.root / "server.key")
        with OAuthServer(tls) as provider:
            with pytest.raises(MailboxError, match="certificate verify failed"):
                by_code(account_at(provider, tmp_path))
            monkeypatch.setenv("SSL_CERT_FILE", lender.ca_file)
            assert by_code(account_at(provider, tmp_path))[0].access_token in provider.access_tokens
