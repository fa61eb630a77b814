"""Fixtures for every test: a private HOME, one Dovecot, and a person with a mailbox of either kind."""

import contextlib

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(params=["maildir", "imap"])
def user(request):
    return request.getfixturevalue(f"{request.param}_user")
