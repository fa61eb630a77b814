"""No error, finding or log line shows a setting that can hold a secret, however it was miswritten."""

import pytest

from spamfilterd import shell
from spamfilterd.config import Account, Settings, load_settings
from spamfilterd.errors import UserError
from tests.support.cli import Daemon, short_home, spamfilterd

SECRET = "73195284"
SERVER = 'host = "127.0.0.1"\ntls = "none"\nuser = "me"\n'
FORMS = ['["echo", "#"]', "#", "#.5", '{ run = "echo #" }', '[["#"]]', '[{ a = "#" }]', '"#\\u0000"', '"#', "'#' x"]
TEXT_KEYS = [
    key
    for kind in (Settings, Account)
    for key in kind.__struct_fields__
    if key.endswith(("_command", "_file", "_url")) or key in ("credential", "host", "user")
]


@pytest.mark.parametrize("key", [*TEXT_KEYS, "password", "passwd", "client_secret"])
@pytest.mark.parametrize("table", ["", "[accounts.work]\n", "[[accounts]]\n", "[account.work]\n", "[accounts]\n"])
def test_a_config_error_hides_the_value(tmp_path, table, key):
    for form in FORMS:
        (tmp_path / "config.toml").write_text(f"{table}{key} = {form.replace('#', SECRET)}\n")
        with pytest.raises(UserError) as caught:
            load_settings(str(tmp_path / "config.toml"))
        assert SECRET not in str(caught.value)


def test_a_table_under_the_wrong_key_is_not_shown(tmp_path):
    (tmp_path / "config.toml").write_text(f'[[authserv_id]]\npassword_command = "echo {SECRET}"')
    with pytest.raises(UserError, match="cannot be a list of tables or lists; write"):
        load_settings(str(tmp_path / "config.toml"))


@pytest.mark.parametrize("command", ["echo #; echo # >&2; exit 3", "#", "sleep 1 # #", "echo #\0", "echo # \ud800"])
def test_a_failing_command_is_named_by_its_setting_alone(monkeypatch, capfd, command):
    monkeypatch.setattr(shell, "COMMAND_SECONDS", 0.5 if "sleep" in command else 60)
    with pytest.raises(UserError, match=r"^`notify_command` ") as caught:
        shell.run_command("notify_command", command.replace("#", SECRET))
    assert SECRET not in f"{caught.value}{capfd.readouterr()}"


def test_the_daemon_doctor_and_status_show_no_secret(imap_user):
    sources = {
        "password_command": f"echo {SECRET}; echo {SECRET} >&2; false",
        "token_command": SECRET,
        "password_file": SECRET,
        "credential": SECRET,
    }
    server = f"{SERVER}port = {imap_user.dovecot.port}\n"
    config = "".join(f'[accounts.{key}]\n{server}{key} = "{value}"\n' for key, value in sources.items())
    with short_home() as home:
        (home / "config.toml").write_text(f"starter = false\n{config}")
        with Daemon(home) as daemon:
            for key in sources:
                daemon.wait_for(f"{key}: ")
        shown = [daemon.log]
        for command in (["doctor"], ["status", "--json"]):
            done = spamfilterd(*command, home=home, code=None)
            shown.append(done.out + done.err)
    for text in shown:
        assert "`password_command` failed with exit code 1" in " ".join(text.split()) and SECRET not in text
