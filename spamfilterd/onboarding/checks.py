"""The checks of `doctor`. They change nothing, and each failure is a finding that stops no other check."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple

from spamfilterd.config import Account, Settings, load_settings
from spamfilterd.errors import ModelError, OutdatedModelError
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.rules import load_rules
from spamfilterd.home import Home, site_of
from spamfilterd.locks import daemon_pid, server_pid
from spamfilterd.mailboxes.connect import open_mailbox
from spamfilterd.mailboxes.imap.mailbox import POLL_INTERVAL
from spamfilterd.mailboxes.imap.session import Session
from spamfilterd.mailboxes.maildir.layout import Layout
from spamfilterd.message.record import Message
from spamfilterd.onboarding import user_service
from spamfilterd.onboarding.survey import Survey, location, survey
from spamfilterd.store.store import Store
from spamfilterd.training.live_model import LiveModel

LONGEST_SOCKET_PATH = 107  # bytes, on Linux


class Finding(NamedTuple):
    state: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None
    check: str = ""
    account: str | None = None


Findings = Iterator[Finding]


def examine(home: Home) -> Findings:
    try:
        settings = load_settings(home.config)
    except EXPECTED:
        settings = None
    yield from _run(home, "config", partial(_config, home))
    yield from _run(home, "rules", partial(_rules, home))
    yield from _run(home, "permissions", partial(_permissions, home, settings or Settings()))
    database = list(_run(home, "database", partial(_database, home)))
    yield from database
    if settings is None or database[0].state == "failed":
        yield Finding("skipped", "not checked until the config and the database can be read", check="model")
    else:
        yield from _run(home, "model", partial(_model, home, settings))
    for name, account in settings.accounts.items() if settings else ():
        yield from (finding._replace(account=name) for finding in _account(home, account))
    yield from _run(home, "service", partial(_service, home, settings or Settings()))


def _run(home: Home, name: str, check: Callable[[], Findings]) -> Findings:
    try:
        for finding in check():
            yield finding._replace(check=finding.check or name)
    except EXPECTED as error:
        # Every message is "cause; fix", and a server's own words stand in brackets.
        cause, *fix = re.split(r"; (?![^(]*\))", describe(error, home), maxsplit=1)
        yield Finding("failed", cause, fix[0] if fix else "mend that, and run `spamfilterd doctor` again", name)


def _config(home: Home) -> Findings:
    if accounts := load_settings(home.config).accounts:
        yield Finding("ok", f"{home.config} has {counted(len(accounts), 'account')}")
    elif site := site_of(home.config_folder):
        yield Finding("ok", f"it is a user of the server for {site.config_folder}")
    else:
        fix = "`spamfilterd init` adds one; `classify` and `learn` need none"
        yield Finding("warning", f"there is no account in {home.config}", fix)


def _rules(home: Home) -> Findings:
    rules = load_rules(home.rules)
    own = f"{counted(len(rules.rule), 'rule')} in {home.rules}" if rules.rule else "the defaults"
    yield Finding("ok", f"{own}, and {len(rules.site_rules):,} of the site's" if rules.site_rules else own)


def _permissions(home: Home, settings: Settings) -> Findings:
    problems = list(_permission_problems(home, settings))
    yield from problems or [Finding("ok", "your data and passwords are private")]


def _permission_problems(home: Home, settings: Settings) -> Findings:
    data = home.data_folder
    nearest = data
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("failed", f"cannot keep data in {nearest}", "make it a folder that you can write to")
        return
    for entry in os.scandir(data) if nearest == data else ():
        if not entry.name.endswith((".sqlite", ".model", ".lock")):
            continue
        if not os.access(entry.path, os.R_OK | os.W_OK):
            fix = f"chown and chmod u+rw it; running spamfilterd with sudo leaves such files in {data}"
            yield Finding("failed", f"you cannot write to {entry.path}", fix)
        elif not entry.name.endswith(".lock") and _mode(entry.path) & 0o066 and _mode(data) & 0o011:
            yield Finding(
                "failed", f"other users can read {entry.path}, which is made from your mail", f"chmod 700 {data}"
            )
    if _mode(home.config) & stat.S_IWOTH:
        yield Finding(
            "failed", f"anyone can edit {home.config}, and so run commands as you", f"chmod 600 {home.config}"
        )
    for path in filter(None, (account.password_file for account in settings.accounts.values())):
        if _mode(path) & (stat.S_IRGRP | stat.S_IROTH):
            state: Literal["failed", "warning"] = "failed" if _mode(path) & stat.S_IROTH else "warning"
            yield Finding(state, f"other users can read the password in {path}", f"chmod 600 {path}")


def _mode(path: str) -> int:
    return os.stat(path).st_mode if os.path.exists(path) else 0


def _database(home: Home) -> Findings:
    with Store(home, create=False) as store:
        store.db.check()
        examples = counted(sum(store.examples.counts().values()), "example")
        yield Finding("ok", "none yet" if store.is_stand_in else f"{home.database} is sound, with {examples}")


def _model(home: Home, settings: Settings) -> Findings:
    with Store(home, create=False) as store:
        try:
            LiveModel(home, settings, store).saved().scores([Message(text="a trial")])
        except ModelError as error:
            cause = error.cause
            if home.data_folder not in cause and not isinstance(error, OutdatedModelError):
                yield Finding("failed", cause, "install spamfilterd again, or set `starter = false`")
            else:
                state: Literal["failed", "warning"] = "warning" if isinstance(error, OutdatedModelError) else "failed"
                yield Finding(state, cause, "`spamfilterd retrain --full` rebuilds it from the stored examples")
            return
        counts = store.examples.counts()
    spam = sum(count for label, count in counts.items() if label.spam)
    learnt = f"{counted(sum(counts.values()) - spam, 'wanted message')} and {counted(spam, 'spam')}"
    if counts or settings.starter:
        yield Finding("ok", f"learnt from {learnt}" if counts else "the starter alone, which junks only the blatant")
    else:
        fix = "`spamfilterd retrain` learns from your folders, and `spamfilterd learn` from files"
        yield Finding("warning", "it has learnt nothing, and the starter is off", fix)


def _account(home: Home, account: Account) -> Findings:
    if account.credential and "CREDENTIALS_DIRECTORY" not in os.environ:
        fix = "`spamfilterd status` shows how the service fares; set CREDENTIALS_DIRECTORY to test it here"
        yield Finding("skipped", "only the service has the credential", fix, "login")
        return
    login = list(_run(home, "login", partial(_login, account))) if account.host else []
    yield from login
    if all(finding.state != "failed" for finding in login):
        yield from _run(home, "folders", partial(_folders, account))


def _login(account: Account) -> Findings:
    with closing(Session(account)) as session:
        abilities = session.capabilities
    yield Finding("ok", f"{location(account)}, {'without' if account.tls == 'none' else 'over'} TLS")
    if not abilities & {"MOVE", "UIDPLUS"}:
        fix = "upgrade the server, or filter a Maildir that mbsync keeps in step with it"
        yield Finding("failed", "it has neither MOVE nor UIDPLUS, so no move is safe", fix, "server")
        return
    moving = "moves mail in one step" if "MOVE" in abilities else "has no MOVE, so mail is copied and then removed"
    news = "announces new mail" if "IDLE" in abilities else f"has no IDLE, so it is asked every {POLL_INTERVAL:g} s"
    yield Finding("ok", f"it {moving}; it {news}", check="server")


def _folders(account: Account) -> Findings:
    found = survey(account)
    if account.maildir and (problem := next(_maildir_problems(account.maildir, found), None)):
        yield problem
        return
    places = [
        f'{what} goes to "{name}"{"" if found.exists(name) else ", which is made when the first comes"}'
        for what, name in (("spam", found.junk), ("unsure mail", found.unsure))
        if name
    ]
    yield Finding("ok", f"filtering {', '.join(found.watched)}; {'; '.join(places)}")
    with closing(open_mailbox(account, read_only=True)) as mailbox:
        if not mailbox.keeps_marks():
            lack = "the server keeps no keywords of ours" if account.host else "the inbox's directory is not writable"
            fix = "filter this account from one machine only, and back up the database"
            yield Finding("warning", f"{lack}, so only this database knows what you rescued from Junk", fix, "marks")


def _maildir_problems(maildir: str, found: Survey) -> Findings:
    layout = Layout(maildir)
    places = layout.scan()
    used = [*found.watched, found.junk, *filter(None, [found.unsure])]
    parts = [os.path.join(places[name], part) for name in used if name in places for part in ("new", "cur")]
    parts += [] if places.keys() >= set(used) else [layout.top]
    for part in parts:
        if not os.access(part, os.R_OK | os.W_OK | os.X_OK):
            yield Finding("failed", f"you cannot write to {part}", "run as its owner, or mend its permissions")
    if len({os.stat(part).st_dev for part in parts}) > 1:
        yield Finding("failed", f"{', '.join(used)} are not on one file system", "keep all folders on one")


def _service(home: Home, settings: Settings) -> Findings:
    pid, command = daemon_pid(home) or server_pid(home), user_service.installed_command(home)
    if command and user_service.is_program_gone(command):
        fix = "`spamfilterd service install` points it at this installation"
        yield Finding("failed", f"the user service runs {command[0]}, which is gone", fix)
    elif pid is not None:
        yield Finding("ok", f"the daemon is running, as process {pid}")
    elif site_of(home.config_folder):
        yield Finding("warning", "the server is not running, so new mail is not tagged", "start `spamfilterd serve`")
    elif command:
        fix = f"`systemctl --user restart spamfilterd` starts it; if it stops again, {user_service.JOURNAL}"
        yield Finding("failed", f"no daemon is running, and the user service is {user_service.state()}", fix)
    elif settings.accounts:
        yield Finding("warning", "no daemon is running, so new mail is not filtered", "`spamfilterd run` starts one")
    else:
        yield Finding("ok", "no daemon is running; `classify` works without one")
    if len(os.fsencode(home.socket)) > LONGEST_SOCKET_PATH:
        yield Finding("warning", f"{home.socket} is too long a path for a socket", "use a shorter --home")
