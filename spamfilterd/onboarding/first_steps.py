"""The course of `init`: ask, look, write, learn, preview, start. A failure is a UserError, and no mail ever moves."""

import os
import shlex
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import click

from spamfilterd.config import Account, load_settings
from spamfilterd.errors import UserError
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import counted, describe_backlog, describe_learnt
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.locks import daemon_pid
from spamfilterd.mailboxes.interface import Role
from spamfilterd.mailboxes.oauth.grant import save_grant
from spamfilterd.onboarding import interview, preview, user_service
from spamfilterd.onboarding.config_file import free_name, with_tilde, write_account
from spamfilterd.onboarding.interview import Draft
from spamfilterd.onboarding.survey import Survey, location
from spamfilterd.onboarding.terminal import Asker, heading, say, say_row
from spamfilterd.sync.once import catch_up
from spamfilterd.sync.options import Options

ROWS = 10
Progress = Callable[[], AbstractContextManager[Callable[[str, int, int], None]]]
_TO_BE_MADE = "made when the first comes"
_USES = {
    Role.JUNK: "learnt as spam",
    Role.SENT: "shows whom you write to",
    Role.TRASH: "what you have read is learnt as wanted",
    Role.IGNORED: "left alone",
}


@dataclass
class FirstSteps:
    home: Home
    asker: Asker
    yes: bool
    force: bool

    def accounts_to_keep(self) -> dict[str, Account]:
        if self.force or not os.path.exists(self.home.config):
            return {}
        accounts = load_settings(self.home.config).accounts
        names = f" ({', '.join(accounts)})" if accounts else ""
        there = f"{with_tilde(self.home.config)} exists, with {counted(len(accounts), 'account')}{names}"
        then = " The running daemon will filter a new one as soon as it is set up." if daemon_pid(self.home) else ""
        if not self.yes and not self.asker.confirm(f"{there}.{then} Add an account to it?", default=False):
            raise UserError(f"{there}, and was left as it is; --yes adds an account to it, and --force starts anew")
        return accounts

    def name_for(self, draft: Draft, name: str | None, accounts: dict[str, Account]) -> str:
        """Two accounts on one mailbox would take each other's moves for the user's corrections."""
        for other, account in accounts.items():
            if _mailbox(account.maildir, account.user, account.host) == _mailbox(
                *map(draft.keys.get, ("maildir", "user", "host"))
            ):
                raise UserError(
                    f"{location(account)} is set up already, as the account {other}; "
                    "`spamfilterd doctor` checks it, and --force starts the config anew"
                )
        if name in accounts:
            raise UserError(f"there is an account called {name} already; give another --name")
        return name or free_name(draft.suggested_name, accounts)

    def set_up(self, draft: Draft, name: str) -> Survey:
        found = interview.connect(draft, self.asker)
        if "host" in draft.keys:
            say(f"Logged in to {draft.keys['host']}.")
        if interview.choose_junk(draft, found, self.asker):
            found = interview.look(draft)
        found = interview.choose_unsure(draft, self.asker) or found
        _show_folders(found)
        account = draft.account(password_file="to be written") if draft.password else draft.account()
        others = write_account(self.home, name, account, draft.password, anew=self.force)
        click.echo()
        say(f"Wrote the account {name} to {with_tilde(self.home.config)}")
        if draft.password:
            say(f"The password is in {with_tilde(others.pop())}, which only you can read.")
        if draft.grant:
            account = load_settings(self.home.config).accounts[name]
            save_grant(account, draft.grant)
            say(f"The sign-in is kept in {with_tilde(account.token_file or '')}, which only you can read.")
        if others:
            say(f"The old config is now {with_tilde(others[0])}")
        return found

    def learn_and_preview(self, name: str, found: Survey, progress_bars: Progress, jobs: int) -> None:
        heading("Learning from your mail")
        with Filter(self.home) as filter:
            with progress_bars() as progress:
                tally, _, error = catch_up(filter, name, Options(moves=False, jobs=jobs, progress=progress))
            if error:
                raise UserError(f"{error}. The config is written, and `spamfilterd run` goes on from here")
            filter.refit_if_due()
            say(f"Learnt from {describe_learnt(tally)}.", indent="  ")
            with filter.learner() as learner:
                if not learner.is_personal:
                    advice = f'Drag the spam that it misses to "{found.junk}", and it soon catches more.'
                    say(f"That is little to go on, so it starts cautiously. {advice}", indent="  ")
            _show_trial(preview.hold_out(filter.store, filter.settings))
        _show_pending(preview.pending_moves(self.home, name), found.junk)

    def start(self, service: bool | None) -> None:
        home = self.home
        heading("Nothing has been moved so far")
        pid = daemon_pid(home)
        if service is None and not pid and self.asker.is_present and user_service.is_available():
            question = "Start filtering now and at every login, as a systemd user service?"
            service = self.asker.confirm(question, default=False)
        option = "".join(f" {shlex.quote(word)}" for word in user_service.home_option(home))
        steps = {f"spamfilterd status{option}": "see how it is doing", f"spamfilterd undo{option}": "put back a move"}
        if service:
            user_service.install(home, load_settings(home.config), force=self.force)
            say(f"The service is running, from {with_tilde(str(user_service.unit_path()))}", indent="  ")
            steps["loginctl enable-linger"] = "keep it running while you are logged out"
        elif pid:
            say(f"From now on the running daemon (process {pid}) filters this account too.", indent="  ")
        else:
            steps = {f"spamfilterd run{option}": "start filtering"} | steps
        for command, purpose in steps.items():
            click.echo(f"  {command:{max(map(len, steps))}}   {purpose}")


def _mailbox(maildir: str | None, user: str | None, host: str | None) -> str:
    if maildir:
        return os.path.realpath(maildir).removesuffix("/INBOX")
    return f"{user} {host}".lower()


def _show_folders(found: Survey) -> None:
    heading("Folders")
    uses = dict.fromkeys(found.watched, "filtered; what you have read is learnt as wanted")
    uses[found.junk] = "spam goes here; " + ("learnt as spam" if found.exists(found.junk) else _TO_BE_MADE)
    if found.unsure:
        uses[found.unsure] = "unsure mail goes here" + ("" if found.exists(found.unsure) else f"; {_TO_BE_MADE}")
    groups = defaultdict(list)
    for name, role in found.folders:
        uses.setdefault(name, _USES.get(role, "what you have read is learnt as wanted"))
    for name, use in uses.items():
        groups[use].append(name)
    rows = {_some(names): use for use, names in groups.items()}
    for names, use in rows.items():
        say_row(f"  {names:{min(28, max(map(len, rows)))}}  {use}")


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]}, {names[1]} and {len(names) - 2} more"


def _show_trial(trial: preview.Trial) -> None:
    if not trial.spam + trial.wanted:
        return
    heading("Trying it on your newest mail")
    say(f"A model that saw only {counted(trial.learnt_from, 'older message')} of yours", indent="  ")
    if trial.spam:
        say(f"would have caught {trial.caught:,} of {counted(trial.spam, 'spam')}", indent="    ")
    if trial.wanted:
        junked = len(trial.wanted_junked) or "none"
        say(f"would have junked {junked} of {counted(trial.wanted, 'wanted message')}", indent="    ")
    _list([(score, message.subject, message.sender) for score, message in trial.wanted_junked], "      ")
    if trial.wanted_junked:
        say("If those are spam, drag them to Junk. If not, raise `false_positive_cost` in the config.", indent="  ")


def _show_pending(pending: preview.Pending, junk: str) -> None:
    heading("What it would move now")
    if pending.moves:
        say(f'{counted(len(pending.moves), "new message")} to "{junk}", the least certain first:', indent="  ")
    else:
        say("Nothing: it takes none of your new mail for spam.", indent="  ")
    _list([(event.score or 0, event.subject, event.sender) for event in pending.moves], "    ")
    if pending.left_for_age:
        say(f"It {describe_backlog(pending.left_for_age)}.", indent="  ")


def _list(messages: list[tuple[float, str, str]], indent: str) -> None:
    for score, subject, sender in messages[:ROWS]:
        say_row(f'{indent}{probability(score):.4f}  "{subject[:60]}" from {sender or "nobody"}')
    if len(messages) > ROWS:
        click.echo(f"{indent}and {len(messages) - ROWS:,} more")
