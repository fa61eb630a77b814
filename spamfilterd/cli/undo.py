"""`spamfilterd undo`"""

import os

import click

from spamfilterd.cli.common import HOME_OPTION, SINCE, current_home, require_accounts, warn
from spamfilterd.errors import UserError
from spamfilterd.filtering.event_text import counted, describe_event
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.mailboxes.files import read_messages
from spamfilterd.message.display import printable
from spamfilterd.message.identity import identity
from spamfilterd.store.events import Action
from spamfilterd.store.journal import Move
from spamfilterd.store.store import Store
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.options import Options
from spamfilterd.sync.registry import register


@click.command()
@click.argument("messages", nargs=-1, metavar="[NUMBER | FILE]...")
@click.option("--since", type=SINCE, help="Everything junked since then, such as 2h, 3d or 2027-01-31.")
@click.option("--ham", is_flag=True, help="Also learn it as wanted mail.")
@HOME_OPTION
def command(messages: tuple[str, ...], since: float | None, ham: bool) -> int:
    """Put back what was junked.

    Without arguments, the last move. NUMBER is from `spamfilterd log`, and FILE holds the message.
    What is put back is never junked again.

    \b
    Examples:
      spamfilterd undo
      spamfilterd undo --ham 1042
      spamfilterd undo --since 2h
    """
    if messages and since is not None:
        raise click.UsageError("give either messages or --since")
    home, put_back = current_home(), 0
    with Filter(home) as filter:
        require_accounts(filter.settings, home)
        with Store(home) as store:
            for name in filter.settings.accounts:
                register(home, store, name, filter.settings.accounts)
        moves = [move for move in _chosen(filter.store, messages, since) if move.account in filter.settings.accounts]
        if not moves:
            raise UserError("there is no move to undo; `spamfilterd log` shows what was done")
        options = Options(announce=lambda event: print(describe_event(event)))
        for name in dict.fromkeys(move.account for move in moves):
            try:
                with AccountSync(name, filter.settings.accounts[name], filter, options) as sync:
                    sync.undo([move for move in moves if move.account == name], as_ham=ham)
                    put_back += sync.tally[Action.UNDONE]
            except EXPECTED as error:
                warn(f"{printable(name)}: {describe(error, home)}")
                return 1
        filter.apply_labels()
    if put_back < len(moves):
        warn(f"{counted(len(moves) - put_back, 'message')} could not be put back: no longer in Junk")
    if put_back:
        lesson = "Learnt as wanted mail." if ham else "Nothing was learnt, as --ham was not given."
        click.echo(f"Put back {counted(put_back, 'message')}. {lesson}")
    return 0 if put_back else 1


def _chosen(store: Store, messages: tuple[str, ...], since: float | None) -> list[Move]:
    if not messages:
        return (
            store.journal.standing(count=1, unsure=True)
            if since is None
            else store.journal.standing(since=since, unsure=True)
        )
    standing, moves = store.journal.standing(unsure=True), []
    for name in messages:
        if name.isdecimal() and not os.path.exists(name):
            found = [move for move in standing if move.event == int(name)]
        else:
            identities = _identities(name)
            found = [move for move in standing if store.deliveries.numbered(move.delivery).identity in identities]
        if not found:
            raise UserError(f"{name} is not a message that was junked and is still there; see `spamfilterd log`")
        moves += found
    return list(dict.fromkeys(moves))


def _identities(path: str) -> set[bytes]:
    identities = set()
    for stored in read_messages([path]):
        if stored.error:
            raise UserError(f"{stored.path}: {stored.error}")
        identities.add(identity(stored.raw))
    return identities
