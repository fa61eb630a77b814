"""`service`, with a stand-in for systemctl that keeps the unit's state in files."""

import re

import pytest

from spamfilterd.onboarding.user_service import unit_path
from tests.support.cli import Daemon, configure, short_home, spamfilterd
from tests.support.newcomer import fake_systemctl

SYSTEMCTL = """
case "$2" in
enable) touch ~/enabled ;;
restart) touch ~/active ;;
disable) rm ~/enabled ~/active ;;
is-enabled) test -e ~/enabled ;;
is-active) test -e ~/active && echo active || { echo inactive; exit 3; } ;;
esac
"""


@pytest.fixture(autouse=True)
def systemctl(tmp_path, monkeypatch):
    return fake_systemctl(tmp_path, monkeypatch, SYSTEMCTL)


def test_install_status_and_remove(private_home, systemctl):
    assert "not installed" in spamfilterd("service", "status", code=3).out
    assert "is running" in spamfilterd("service", "install").out
    assert "The service is active" in spamfilterd("service", "status").out
    (private_home / "enabled").unlink()
    assert "does not start at login" in spamfilterd("service", "status").out
    (private_home / "active").unlink()
    assert "journalctl" in spamfilterd("service", "status", code=3).out
    spamfilterd("service", "install")
    spamfilterd("service", "remove")
    assert systemctl.read_text().endswith("--user disable --now spamfilterd.service\n--user daemon-reload\n")
    assert not unit_path().exists() and "not installed" in spamfilterd("service", "remove").out


def test_an_edited_unit_is_kept_and_a_stale_one_is_mended():
    spamfilterd("service", "install")
    written = unit_path().read_text()
    unit_path().write_text(f"{written}# mine\n")
    spamfilterd("service", "install")
    assert "# mine" in unit_path().read_text()
    unit_path().write_text(re.sub(r"ExecStart=\S+", "ExecStart=/gone/python", written))
    assert "which is gone" in spamfilterd("service", "status").out
    spamfilterd("service", "install")
    assert unit_path().read_text() == written


def test_the_unit_of_another_home_is_left_alone(tmp_path):
    spamfilterd("service", "install", "--home", tmp_path)
    for action, code in (("install", 1), ("remove", 1), ("status", 3)):
        done = spamfilterd("service", action, code=code)
        assert "another --home" in done.out + done.err
    spamfilterd("--home", tmp_path, "service", "remove")
    assert not unit_path().exists()


def test_remove_takes_our_drop_ins_and_leaves_the_users(tmp_path):
    (tmp_path / "config.toml").write_text('[accounts.a]\nhost = "127.0.0.1"\nuser = "me"\ncredential = "mail"')
    (tmp_path / "mail").write_text("a password")
    spamfilterd("service", "install", home=tmp_path, CREDENTIALS_DIRECTORY=str(tmp_path))
    folder = unit_path().with_suffix(".service.d")
    assert f"LoadCredential=mail:{tmp_path}/mail\n" in (folder / "credential-mail.conf").read_text()
    (folder / "override.conf").touch()
    spamfilterd("service", "remove", home=tmp_path)
    assert [path.name for path in folder.iterdir()] == ["override.conf"]


def test_nothing_is_written_for_a_bad_config_beside_a_daemon_or_without_systemd(tmp_path, monkeypatch):
    with short_home() as home:
        configure(home, "nonsense")
        assert "not valid TOML" in spamfilterd("service", "install", home=home, code=1).err
        configure(home)
        with Daemon(home) as daemon:
            daemon.wait_for("listening")
            assert "is filtering already" in spamfilterd("service", "install", home=home, code=1).err
    fake_systemctl(tmp_path, monkeypatch, "echo Failed to connect to bus >&2; exit 1")
    assert "Failed to connect to bus); `spamfilterd run` works" in spamfilterd("service", "install", code=1).err
    assert not unit_path().exists()
