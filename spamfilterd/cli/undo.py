"""`spamfilterd undo`"""

import time
from collections.abc import Sequence

import click

from spamfilterd.cli.common import HOME_OPTION, SINCE, command_line, current_home, require_accounts, warn
from spamfilterd.cli.numbers import is_number, labelled_examples, numbered_event
from spamfilterd.config import load_settings
from spamfilterd.errors import UserError
from spamfilterd.filtering.event_text import counted, describe_event
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.notes import told_event
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.files import read_messages
from spamfilterd.message.display import printable
from spamfilterd.message.identity import identity
from spamfilterd.store.events import Action, Event
from spamfilterd.store.journal import Move
from spamfilterd.store.store import Store
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.age import HOUR
from spamfilterd.sync.options import Options
from spamfilterd.sync.registry import register
from spamfilterd.training.teaching import teach

AFTERTHOUGHT = HOUR  # for so long, a bare `undo --ham` is about the `undo` before it


@click.command()
@click.argument("messages", nargs=-1, metavar="[NUMBER | FILE]...")
@click.option("--since", type=SINCE, help="Everything moved since then, such as 2h, 3d or 2027-01-31.")
@click.option("--ham", is_flag=True, help="Also learn it as wanted mail, even if it has been put back already.")
@HOME_OPTION
def command(messages: tuple[str, ...], since: float | None, ham: bool) -> int:
    """Put back what was moved to Junk or Unsure.

    Without arguments, the last move. NUMBER is from `spamfilterd log`, and FILE holds the message.
    What is put back is never junked again. A bare `undo --ham` within an hour of a plain `undo` learns what that put
    back, and moves nothing.

    \b
    Examples:
      spamfilterd undo
      spamfilterd undo --ham 1042
      spamfilterd undo --since 2h
    """
    if messages and since is not None:
        raise click.UsageError("give either messages or --since")
    home = current_home()
    require_accounts(load_settings(home.config), home)
    with Store(home) as store, Filter(home) as filter:
        accounts = filter.settings.accounts
        for name in accounts:
            register(home, store, name, accounts)
        moves, undone = ([m for m in each if m.account in accounts] for each in _chosen(store, messages, since, ham))
        if not moves and not undone:
            raise UserError("there is no move to undo; `spamfilterd log` shows what was done")
        if undone:
            _learn_as_wanted(filter, store, undone)
        code = _put_back(filter, moves, ham) if moves else 0
        filter.apply_labels()
    return code


def _put_back(filter: Filter, moves: Sequence[Move], ham: bool) -> int:
    put_back: list[Event] = []

    def announce(event: Event) -> None:
        print(describe_event(event))
        put_back.extend([event] if event.action == Action.UNDONE else [])

    for name in dict.fromkeys(move.account for move in moves):
        try:
            with AccountSync(name, filter.settings.accounts[name], filter, Options(announce=announce)) as sync:
                sync.undo([move for move in moves if move.account == name], as_ham=ham)
        except EXPECTED as error:
            warn(f"{printable(name)}: {describe(error, filter.home)}")
            return 1
    if len(put_back) < len(moves):
        warn(f"{counted(len(moves) - len(put_back), 'message')} could not be put back: moved or deleted since")
    if put_back:
        later = command_line(filter.home, "undo", "--ham", *(str(event.id) for event in put_back))
        lesson = "Learnt as wanted mail." if ham else f"Nothing was learnt; `{later}` learns it as wanted mail."
        click.echo(f"Put back {counted(len(put_back), 'message')}. {lesson}")
    return 0 if put_back else 1


def _learn_as_wanted(filter: Filter, store: Store, undone: Sequence[Move]) -> None:
    now = time.time()
    events = [event for move in undone if (event := store.events.numbered(move.event))]
    examples = labelled_examples(filter, events, Label.RESCUED, now)
    told = [told_event(event, Action.TOLD_HAM, now) for event in events]
    with store.transaction():
        teach(store, examples)
        for event in told:
            store.events.add(event)
    for event in told:
        print(describe_event(event))
    click.echo(f"Learnt as wanted mail: {counted(len(events), 'message')} that you had put back.")


def _chosen(store: Store, messages: Sequence[str], since: float | None, ham: bool) -> tuple[list[Move], list[Move]]:
    """The moves to reverse, and the earlier `undo`s whose messages are now to be learnt."""
    if since is not None:
        return store.journal.standing(since=since, unsure=True), _unlearnt(store, since) if ham else []
    if not messages:
        recent = _unlearnt(store, time.time() - AFTERTHOUGHT) if ham else []
        if recent:
            return [], [move for move in recent if move.at == recent[0].at]
        return store.journal.standing(count=1, unsure=True), []
    standing, undone = store.journal.standing(unsure=True), store.journal.undone()
    chosen: tuple[list[Move], list[Move]] = ([], [])
    for name in messages:
        identities = {numbered_event(store, name).identity} if is_number(name) else _identities(name)
        found = [move for move in standing if str(move.event) == name] or _about(store, standing, identities)
        earlier = [] if found else _about(store, undone, identities)
        if earlier and not ham:
            raise UserError(f"{name} has been put back already; add --ham to learn it as wanted mail")
        if not found and not earlier:
            raise UserError(f"{name} is not a message that was junked and is still there; see `spamfilterd log`")
        chosen[0].extend(move for move in found if move not in chosen[0])
        chosen[1].extend(move for move in earlier if move not in chosen[1])
    return chosen


def _about(store: Store, moves: Sequence[Move], identities: set[bytes]) -> list[Move]:
    return [move for move in moves if store.deliveries.numbered(move.delivery).identity in identities]


def _unlearnt(store: Store, since: float) -> list[Move]:
    """The `undo`s since then on whose messages the user has said nothing more. Newest first."""
    undone = {move: store.deliveries.numbered(move.delivery).identity for move in store.journal.undone(since)}
    labels = store.examples.labels(list(undone.values()))
    return [move for move, each in undone.items() if each not in labels or not labels[each].certain]


def _identities(path: str) -> set[bytes]:
    identities = set()
    for stored in read_messages([path]):
        if stored.error:
            raise UserError(f"{stored.path}: {stored.error}")
        identities.add(identity(stored.raw))
    return identities
