"""`spamfilterd status`"""

import time
from datetime import datetime

import click

from spamfilterd.cli.common import HOME_OPTION, command_line, current_home, print_json
from spamfilterd.cli.log import as_record
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.onboarding.terminal import heading, say, say_row
from spamfilterd.store.events import Action
lazy from spamfilterd.onboarding.overview import AccountState, Overview, Results, overview

NOT_RUNNING = 3  # as `systemctl status` has it


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
@HOME_OPTION
def command(as_json: bool) -> int:
    """Show how well it is doing, and what would help most.

    Exit 0 if all is well, 1 if something is failing, 3 if no daemon is running and
    an account has not been synced for half an hour.

    \b
    Examples:
      spamfilterd status
      spamfilterd status --json
    """
    home, now = current_home(), time.time()
    try:
        found = overview(home, now)
    except EXPECTED as error:
        if as_json:
            print_json({"ok": False, "problems": [describe(error, home)]})
        raise
    code = 1 if found.problems else NOT_RUNNING if found.is_unattended(now) else 0
    if as_json:
        print_json({"ok": not code} | _as_record(found))
    else:
        _show(found, now)
    return code


def _as_record(found: Overview) -> dict[str, object]:
    cuts = found.cuts
    return {
        "problems": found.problems,
        "daemon": {"running": found.daemon is not None, "pid": found.daemon},
        "accounts": [
            {
                "name": name,
                "location": location,
                "state": state,
                "last_sync": _date(health.synced_at),
                "error": health.error,
                "failing_since": _date(health.failing_since),
                "deferred": deferred,
                "in_unsure": in_unsure,
            }
            for name, location, state, health, deferred, in_unsure in found.accounts
        ],
        "last_7_days": {action.value: found.recent.get(action, 0) for action in Action},
        "model": {"ham": found.ham, "spam": found.spam, "personal": found.is_personal},
        "threshold": {
            "spam": cuts and probability(cuts.spam),
            "unsure": cuts and probability(cuts.ham),
            "false_positive_cost": found.false_positive_cost,
        },
        "corrections": [as_record(event) | {"learnt": learnt} for event, learnt in found.corrections],
        "results": found.results._asdict(),
        "advice": _advice(found),
    }


def _advice(found: Overview) -> dict[str, str | None] | None:
    if found.advice is None:
        return None
    text, arguments = found.advice
    return {"text": text, "command": command_line(current_home(), *arguments) if arguments else None}


def _date(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def _show(found: Overview, now: float) -> None:
    if found.site:
        state = "not running" if found.daemon is None else f"running, as process {found.daemon}"
        say(f"The server for {found.site} is {state}.")
    elif found.daemon is not None:
        say(f"The daemon is running, as process {found.daemon}.")
    else:
        consequence = ", so new mail is not filtered" if found.accounts else ""
        say(f"The daemon is not running{consequence}. `spamfilterd run` starts it.")
    heading("Accounts")
    for account in found.accounts:
        say(f"{account.name}: {account.location}, {_sync_words(account, now)}", indent="  ")
        if account.deferred:
            waiting = counted(account.deferred, "old message")
            say(f"Yet to learn from {waiting}, past the day's download budget. New mail is filtered.", indent="    ")
    for name, until in found.removed.items():
        day = time.strftime("%F", time.localtime(until))
        say(f"{name}: no longer in the config. Its log and moves are kept until {day}.", indent="  ")
    if not found.accounts:
        how = "`serve --maildir` adds one to learn from" if found.site else "`spamfilterd init` adds one"
        say(f"None yet. {how}.", indent="  ")
    heading("The last 7 days")
    for line in _result_lines(found.results):
        say(line, indent="  ")
    say(f"In all: {_activity(found.recent)}", indent="  ")
    heading("Model")
    thin = "" if found.is_personal or not found.cuts else " That is little so far, so it is cautious."
    say(f"Learnt from {counted(found.ham, 'wanted message')} and {counted(found.spam, 'spam')}.{thin}", indent="  ")
    if found.cuts:
        say(f"It junks mail that it is at least {_percent(found.cuts.spam)} sure is spam.", indent="  ")
        if cost := found.false_positive_cost:
            say(f"That counts one wanted mail in Junk as bad as {cost:,g} spams in the inbox.", indent="  ")
        else:
            say("That is fixed by `threshold` in the config.", indent="  ")
    if found.corrections:
        heading("Your latest corrections")
    for event, learnt in found.corrections:
        lesson = f"learnt as {'spam' if event.action == Action.DRAGGED_TO_JUNK else 'wanted'}"
        say_row(f'  {_ago(now - event.at):>14}  {lesson if learnt else "taken back since":16}  "{event.subject}"')
    if found.problems:
        heading("Problems")
    for problem in found.problems:
        say(problem, indent="  ")
    heading("What would help most")
    advice = _advice(found) or {}
    say(advice.get("text") or "Nothing for now.", indent="  ")
    if advice.get("command"):
        click.echo(f"    {advice['command']}")


def _result_lines(results: Results) -> list[str]:
    def row(title: str, count: int, aside: int, what: str) -> str:
        return f"{title:<20}{count:>5,}{f'  ({what.format(aside)})' if aside else ''}"

    return [
        row("Spam caught", results.caught, results.spam_set_aside, "and {:,} more in Unsure"),
        row("Spam missed", results.missed, results.missed_as_unsure, "it was unsure of {:,}"),
        row("Wanted mail rescued", results.rescued, results.rescued_from_others, "and {:,} that it had not junked"),
    ]


def _sync_words(account: AccountState, now: float) -> str:
    health = account.health
    synced = "not synced yet" if health.synced_at is None else f"synced {_ago(now - health.synced_at)}"
    return f"{synced}, FAILING since {_ago(now - health.failing_since)}" if health.failing_since else synced


def _activity(recent: dict[str, int]) -> str:
    def count(*actions: Action) -> int:
        return sum(recent.get(action, 0) for action in actions)

    rarer = {
        "set aside as unsure": count(Action.SET_ASIDE),
        "tagged on delivery": count(Action.TAGGED),
        "checked for the mail server": count(Action.CHECKED),
        "corrected by you": count(Action.DRAGGED_TO_JUNK, Action.RESCUED, Action.TAKEN_FROM_UNSURE),
        "put back": count(Action.UNDONE, Action.RETURNED),
        "not scored": count(Action.NOT_SCORED),
    }
    usual = f"{count(Action.JUNKED, Action.FOLLOWED):,} junked, {count(Action.KEPT):,} kept"
    return ", ".join([usual, *(f"{number:,} {what}" for what, number in rarer.items() if number)])


def _percent(score: float) -> str:
    """With enough digits not to read 100%."""
    share = probability(score)
    return f"{share:.{1 if share < 0.999 else 3 if share < 0.99999 else 6}%}"


def _ago(seconds: float) -> str:
    for length, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "a moment ago"
