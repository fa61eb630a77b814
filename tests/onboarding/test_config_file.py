from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.config import Account, load_settings
from spamfilterd.errors import UserError
from spamfilterd.home import Home
from spamfilterd.onboarding.config_file import write_account
from tests.support.newcomer import contents

TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")).map(str.strip).filter(bool)
ACCOUNT = Account(host="127.0.0.1", user="me", password_file="/to/be/written")


@given(name=TEXT, text=TEXT)
def test_any_text_reads_back_as_it_was_given(tmp_path_factory, name, text):
    home = Home(tmp_path_factory.mktemp("config"))
    account = Account(host="127.0.0.1", user=text, password_command=text, watch=(text, "INBOX"))
    write_account(home, name, account, None, anew=False)
    assert load_settings(home.config).accounts == {name: account}


def test_a_linked_config_stays_linked_and_keeps_its_bytes(tmp_path):
    old = b"\xef\xbb\xbf# mine\r\nstarter = false # no line end"
    (tmp_path / "dotfile").write_bytes(old)
    home = Home(tmp_path)
    Path(home.config).symlink_to("dotfile")
    write_account(home, "work", ACCOUNT, None, anew=False)
    new = (tmp_path / "dotfile").read_bytes()
    assert new.startswith(old + b"\r\n\r\n[accounts.work]\r\n") and Path(home.config).is_symlink()


def test_a_password_overwrites_no_other(tmp_path):
    (tmp_path / "work.password").write_text("older")
    (path,) = write_account(Home(tmp_path), "work", ACCOUNT, "newer", anew=False)
    assert (Path(path).read_text(), Path(path).stat().st_mode & 0o777) == ("newer\n", 0o600)
    assert (tmp_path / "work.password").read_text() == "older"


def test_a_config_that_cannot_be_added_to_is_left_alone(tmp_path):
    (tmp_path / "config.toml").write_text('accounts = { home = { maildir = "/mail" } }\n')
    before = contents(tmp_path)
    with pytest.raises(UserError, match="no account can be added"):
        write_account(Home(tmp_path), "work", ACCOUNT, "secret", anew=False)
    assert contents(tmp_path) == before
