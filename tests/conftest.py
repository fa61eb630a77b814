"""Fixtures for every test: a private HOME, real IMAP servers, and a person with a mailbox of either kind."""

import contextlib

import pytest
from hypothesis import HealthCheck, settings

from tests.support.cyrus import Cyrus
from tests.support.dovecot import Dovecot
from tests.support.users import ImapUser, MaildirUser

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("SPAMFILTERD_HOME", raising=False)
    return home


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def maildir_user(tmp_path):
    return MaildirUser(tmp_path / "Maildir")


@pytest.fixture
def imap_user(dovecot):
    with contextlib.closing(ImapUser(dovecot)) as person:
        yield person


@pytest.fixture(scope="session")
def cyrus():
    with Cyrus(modern=True) as server:
        yield server


@pytest.fixture(scope="session")
def cyrus_dotted():
    with Cyrus(modern=False) as server:
        yield server


@pytest.fixture(params=["dovecot", "cyrus", "cyrus_dotted"])
def user_of_each_server(request):
    with contextlib.closing(ImapUser(request.getfixturevalue(request.param))) as person:
        yield person


@pytest.fixture(params=["maildir", "imap"])
def user(request):
    return request.getfixturevalue(f"{request.param}_user")
