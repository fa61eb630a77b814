"""What `allow` and `block` do, which is the same on either side."""

import glob
import os
import time
from collections.abc import Sequence

import click
import msgspec

from spamfilterd.cli.common import HOME_OPTION, command_line, current_home, warn
from spamfilterd.cli.numbers import is_number, numbered_event
from spamfilterd.config import load_settings
from spamfilterd.errors import UserError
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.rule_effects import RECENT_DAYS, address_of, changed_by, overruling
from spamfilterd.filtering.rule_file import OPPOSITE, add_senders, listed, remove_senders, senders_of
from spamfilterd.filtering.rules import Side, load_rules
from spamfilterd.filtering.senders import Sender, exact_sender, import_senders, parse_sender, rules_for
from spamfilterd.home import Home
from spamfilterd.message.display import printable
from spamfilterd.onboarding.terminal import say, say_row
from spamfilterd.store.events import Event
from spamfilterd.store.store import Store

SHOWN = 10


def command_for(side: Side, help: str) -> click.Command:
    @click.command(side, help=help)
    @click.argument("arguments", nargs=-1, metavar="[ADDRESS | DOMAIN | NUMBER]...")
    @click.option("--remove", is_flag=True, help=f"No longer {side} them.")
    @click.option("--list", "listing", is_flag=True, help=f"List what is {side}ed.")
    @click.option("--import", "path", metavar="FILE", type=click.Path(), help="A SpamAssassin config or a vCard file.")
    @HOME_OPTION
    def command(arguments: tuple[str, ...], remove: bool, listing: bool, path: str | None) -> int:
        if bool(arguments) + listing + bool(path) != 1 or (remove and listing):
            raise click.UsageError("give senders, --import FILE or --list")
        home = current_home()
        with Store(home, create=False) as store:
            if listing:
                _list(home, store, side)
                return 0
            senders = _imported(home, store, side, path) if path else [_named(store, each) for each in arguments]
            if remove:
                return _remove(home, store, side, senders)
            _add(home, store, side, senders)
        return 0

    return command


def _named(store: Store, argument: str) -> Sender:
    if is_number(argument):
        if not (address := address_of(numbered_event(store, argument))):
            raise UserError(f"message {argument} has no sender's address that a rule could name")
        return exact_sender(address)
    if os.path.isfile(argument):
        raise UserError(f"{argument} is a file; give an address, a domain or a log number, or use --import")
    return parse_sender(argument)


def _own_addresses(home: Home, store: Store) -> set[str]:
    logins = (account.user or "" for account in load_settings(home.config).accounts.values())
    return store.contacts.own() | {login.lower() for login in logins if "@" in login}


def _imported(home: Home, store: Store, side: Side, path: str) -> list[Sender]:
    senders, left_out = import_senders(path)
    for reason in left_out[:SHOWN]:
        warn(printable(f"{path}: left out {reason}"))
    if len(left_out) > SHOWN:
        warn(f"{printable(path)}: left out {len(left_out) - SHOWN:,} more")
    if (other := senders[OPPOSITE[side]]) and other != senders[side]:
        command = command_line(home, OPPOSITE[side], "--import", path)
        say(f"It also lists {counted(len(other), 'sender')} to {OPPOSITE[side]}: `{command}`")
    own = _own_addresses(home, store)
    if mine := [sender for sender in senders[side] if sender.value in own]:
        say(f"Left out your own address: {_few(mine)}. Spam often forges it.")
    if not (taken := [sender for sender in senders[side] if sender not in mine]):
        raise UserError(f"{path} has no sender to {side}")
    return taken


def _few(senders: Sequence[Sender]) -> str:
    return ", ".join(map(str, senders)) if len(senders) <= SHOWN else counted(len(senders), "sender")


def _add(home: Home, store: Store, side: Side, senders: list[Sender]) -> None:
    own = _own_addresses(home, store)
    added, removed = add_senders(home, side, senders)
    if added:
        say(f"{side.capitalize()}ed {_few(added)}, in {home.rules}.")
    if removed:
        say(f"No longer {OPPOSITE[side]}ed: {_few(removed)}.")
    changed = {*added, *removed}
    if already := [sender for sender in dict.fromkeys(senders) if sender not in changed]:
        say(f"Already {side}ed: {_few(already)}.")
    rules = load_rules(home.rules)
    for sender, rule in overruling(rules, senders)[:SHOWN] if side == "block" else ():
        say(f'An allow rule comes first, and "{rule.name}" still lets through some or all mail from {sender}.')
    new = rules_for(side, added)
    if any(rule.matches_address(address) for rule in new for address in own):
        say("That includes your own address, which spam often forges.")
    written_to = store.contacts.correspondents() if side == "block" else ()
    if hit := [Sender("sender", each) for each in sorted(written_to) if any(r.matches_address(each) for r in new)]:
        say(f"You have written to {_few(hit)}, whose replies will be junked too.")
    if changed:
        _show_effect(home, store, side, changed_by(store, rules, side, list(changed), time.time()))


def _show_effect(home: Home, store: Store, side: Side, events: list[Event]) -> None:
    would = "junked" if side == "block" else "let through"
    if not events:
        say(f"It would have changed no verdict of the last {RECENT_DAYS} days.")
        return
    say(f"In the last {RECENT_DAYS} days, it would have {would} {counted(len(events), 'more message')}:")
    for event in events[-SHOWN:]:
        day = time.strftime("%F", time.localtime(event.at))
        say_row(f'{event.id:>6}  {day}  {event.verdict:6}  "{event.subject}" from {address_of(event)}')
    if len(events) > SHOWN:
        say(f"and {len(events) - SHOWN:,} before those", indent=" " * 8)
    standing = {move.event for move in store.journal.standing(unsure=True) if side == "allow"}
    if junked := [str(event.id) for event in events if event.id in standing]:
        say(f"No mail was moved. To put those back: `{command_line(home, 'undo', '--ham', *junked)}`")
    else:
        say("No mail was moved.")


def _remove(home: Home, store: Store, side: Side, senders: list[Sender]) -> int:
    removed = remove_senders(home, side, senders).removed
    if removed:
        say(f"No longer {side}ed: {_few(removed)}.")
    forgotten = _forget(home, store, senders) if side == "allow" else []
    if forgotten:
        say(f"Forgot for good that you wrote to {_few(forgotten)}. Mail from there is now judged like any other.")
    rules = load_rules(home.rules)
    for sender in senders[:SHOWN]:
        same_side = (rule for rule in rules.rule if rule.action == side and (rule.sender or rule.domain))
        if wider := next((rule for rule in same_side if rule.matches_address(sender.example)), None):
            say(f'"{wider.name}" still {side}s mail from {sender}; see `{command_line(home, side, "--list")}`.')
    done = {*removed, *forgotten}
    if unknown := [sender for sender in senders if sender not in done]:
        nor = ", and not among those you wrote to" if side == "allow" else ""
        warn(f"not on the {side} list{nor}: {_few(unknown)}")
    return int(bool(unknown))


def _forget(home: Home, store: Store, senders: list[Sender]) -> list[Sender]:
    """A domain or a pattern forgets nobody: it may be a provider that friends use too."""
    known = {Sender("sender", glob.escape(address)): address for address in store.contacts.correspondents()}
    forgotten = [sender for sender in dict.fromkeys(senders) if sender in known]
    if forgotten:
        store.contacts.forget([known[sender] for sender in forgotten])
    return forgotten


def _list(home: Home, store: Store, side: Side) -> None:
    """The entries go to stdout, one a line, in the form that --remove takes."""
    rules = load_rules(home.rules)
    for sender in sorted(listed(rules, side)):
        click.echo(printable(sender.value if "." in sender.value or sender.key == "sender" else f".{sender.value}"))
    for rule in rules.rule:
        if rule.action == side and not senders_of(rule):
            conditions = {key: value for key, value in msgspec.to_builtins(rule).items() if value and key != "action"}
            name = conditions.pop("name")
            click.echo(printable(f"{name}: " + " and ".join(f"{key} = {text!r}" for key, text in conditions.items())))
    if not any(rule.action == side for rule in rules.rule):
        click.echo(f"Nothing is {side}ed.", err=True)
    if side == "allow" and (count := len(store.contacts.correspondents())):
        click.echo(f"Mail from the {counted(count, 'correspondent')} in your Sent folder is favoured too.", err=True)
