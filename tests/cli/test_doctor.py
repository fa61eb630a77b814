import json
from pathlib import Path

import pytest

from spamfilterd.home import Home
from spamfilterd.onboarding import user_service
from tests.support.cli import Daemon, configure, short_home, spamfilterd
from tests.support.dovecot import Dovecot
from tests.support.mail import ham, spam, write_folder
from tests.support.newcomer import contents, fake_systemctl
from tests.support.users import ImapUser


@pytest.fixture
def home():
    with short_home() as folder:
        yield folder


def doctor(home, code):
    """The findings by check. Every run also shows that nothing was changed, and that each fault has a fix."""
    before = contents(home)
    report = json.loads(spamfilterd("doctor", "--json", home=home, code=code).out)
    assert contents(home) == before and report["ok"] == (code == 0)
    assert all(finding["fix"] for finding in report["checks"] if finding["state"] in ("failed", "warning"))
    return {finding["check"]: finding for finding in report["checks"]}


def failed(findings):
    return {check: f"{one['detail']}; {one['fix']}" for check, one in findings.items() if one["state"] == "failed"}


def test_before_any_set_up_it_points_to_init(private_home):
    assert "`spamfilterd init`" in spamfilterd("doctor").out and not list(private_home.iterdir())


def test_a_sound_set_up_passes_every_check(home, user):
    configure(home, "", mail=user)
    assert doctor(home, 0)["service"]["state"] == "warning" and user.folders() == ["INBOX"]
    with Daemon(home) as daemon:
        daemon.wait_for("watching")
        checks = json.loads(spamfilterd("doctor", "--json", home=home).out)["checks"]
    account = ["folders"] if user.account.maildir else ["login", "server", "folders"]
    names = ["config", "rules", "permissions", "database", "model", *account, "service"]
    assert [(finding["check"], finding["state"]) for finding in checks] == [(name, "ok") for name in names]


def test_one_broken_file_hides_no_other(home):
    (home / "config.toml").write_text("treshold = 0.9")
    (home / "rules.toml").write_text("[[rule]")
    (home / "mail.sqlite").write_text("not a database, " * 100)
    faults = failed(doctor(home, 1))
    assert list(faults) == ["config", "rules", "database"]
    assert "`threshold`" in faults["config"] and "backup" in faults["database"]
    out = spamfilterd("doctor", home=home, code=1).out
    assert "Fix: did you mean `threshold`?" in out and "3 checks failed" in out


def test_the_fix_for_a_damaged_model_works(home, tmp_path):
    configure(home)
    for label, make in (("--ham", ham), ("--spam", spam)):
        spamfilterd("learn", label, write_folder(tmp_path / label, map(make, range(3))), home=home)
    spamfilterd("retrain", "--full", home=home)
    (home / "fit.model").write_bytes((home / "fit.model").read_bytes()[:1000])
    assert "retrain --full" in failed(doctor(home, 1))["model"]
    spamfilterd("retrain", "--full", home=home)
    assert doctor(home, 0)["model"]["detail"] == "learnt from 3 wanted messages and 3 spams"


def test_a_wrong_password_that_others_can_read(home, imap_user):
    configure(home, work=imap_user)
    secret = Path(imap_user.account.password_file)
    secret.write_text("not the one")
    secret.chmod(0o644)
    findings = doctor(home, 1)
    faults = failed(findings)
    assert list(faults) == ["permissions", "login"] and findings["login"]["account"] == "work"
    assert f"chmod 600 {secret}" in faults["permissions"] and "refused the login" in faults["login"]


def test_data_that_others_can_read(home):
    spamfilterd("learn", "--ham", stdin=ham(1), home=home)
    home.chmod(0o755)
    (home / "mail.sqlite").chmod(0o644)
    assert f"chmod 700 {home}" in failed(doctor(home, 1))["permissions"]


def test_a_watched_folder_that_is_missing(home, maildir_user):
    (home / "config.toml").write_text(f'[accounts.a]\n{maildir_user.config_table()}watch = "Lists"')
    assert '"Lists" does not exist' in failed(doctor(home, 1))["folders"]


def test_a_server_on_which_no_move_is_safe(home):
    with Dovecot(capabilities="IMAP4rev1 IDLE") as dovecot:
        configure(home, work=ImapUser(dovecot))
        assert "neither MOVE nor UIDPLUS" in failed(doctor(home, 1))["server"]


def test_a_credential_is_not_passed_unseen(home, dovecot):
    keys = f'host = "{dovecot.host}"\nport = {dovecot.port}\nuser = "me"\ncredential = "mail"'
    (home / "config.toml").write_text(f"[accounts.a]\n{keys}")
    assert doctor(home, 0)["login"]["state"] == "skipped"


def test_a_service_that_has_failed_or_lost_its_program(home, tmp_path, monkeypatch):
    calls = fake_systemctl(tmp_path, monkeypatch, "echo failed; exit 3")
    unit, text = user_service.unit_path(), user_service.unit_text(Home(home))
    unit.parent.mkdir(parents=True)
    unit.write_text(text)
    assert "the user service is failed" in failed(doctor(home, 1))["service"]
    assert calls.read_text() == "--user is-active spamfilterd.service\n"
    unit.write_text(text.replace("ExecStart=/", "ExecStart=/removed/"))
    assert "which is gone" in failed(doctor(home, 1))["service"]
