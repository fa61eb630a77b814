"""`spamfilterd retrain`"""

import click

from spamfilterd.cli.common import HOME_OPTION, JOBS_OPTION, current_home, progress_bars, warn
from spamfilterd.config import Settings
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import counted, describe_event, describe_learnt
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.message.display import printable
from spamfilterd.store.events import Action
from spamfilterd.store.store import Store
from spamfilterd.sync.once import catch_up
from spamfilterd.sync.options import Options
from spamfilterd.training import refitting
from spamfilterd.training.refitting import Outcome


@click.command()
@click.option("--full", is_flag=True, help="Refit from every stored example, even if no refit is due.")
@click.option("--rollback", is_flag=True, help="Go back to the model from before the last full fit.")
@JOBS_OPTION
@HOME_OPTION
def command(full: bool, rollback: bool, jobs: int | None) -> int:
    """Learn from the corrections in every account's folders.

    It moves no mail, and can run beside the daemon.

    \b
    Examples:
      spamfilterd retrain
      spamfilterd retrain --full
    """
    if full and rollback:
        raise click.UsageError("give either --full or --rollback")
    home, outcomes = current_home(), []
    with Store(home) as store:
        store.db.check()

    def refit(home: Home, settings: Settings, force: bool = False) -> Outcome:
        outcomes.append(refitting.refit(home, settings, force=force, jobs=jobs or 1))
        return outcomes[-1]

    with Filter(home, refit=refit) as filter:
        before, failed = _threshold(filter), False
        if rollback:
            refitting.roll_back(home, filter.settings)
            click.echo("Went back to the previous model. Your labels since then still count.")
        else:
            failed = _read_folders(filter, jobs or 1)
            if full:
                refit(home, filter.settings, force=True)
            filter.refit_if_due()
        if Outcome.REFUSED in outcomes:
            click.echo("The new fit junked wanted mail that it was tested on, so it was refused.")
        elif Outcome.FITTED in outcomes:
            click.echo(f"Refitted the model on {counted(sum(filter.store.examples.counts().values()), 'example')}.")
        after = _threshold(filter)
    change = "unchanged" if before == after else f"it was {before}"
    click.echo(f"Mail is junked from a spam probability of {after} ({change}).")
    return int(failed)


def _threshold(filter: Filter) -> str:
    with filter.learner() as learner:
        cuts = learner.cuts(filter.settings.false_positive_cost, filter.settings.threshold)
    return f"{probability(cuts.spam):.4f}"


def _read_folders(filter: Filter, jobs: int) -> bool:
    """Whether an account failed."""
    failed = False
    if not filter.settings.accounts:
        click.echo(f"There is no account in {filter.home.config}, so no folders were read.")
    for name in filter.settings.accounts:
        with progress_bars() as progress:
            options = Options(
                moves=False, jobs=jobs, progress=progress, announce=lambda event: print(describe_event(event))
            )
            tally, _, error = catch_up(filter, name, options)
        if error:
            warn(f"{printable(name)}: {error}")
            failed = True
            continue
        learnt = describe_learnt(tally)
        corrections = counted(
            sum(tally[each] for each in (Action.DRAGGED_TO_JUNK, Action.RESCUED, Action.TAKEN_FROM_UNSURE)),
            "correction",
        )
        click.echo(f"{printable(name)}: learnt from {learnt}, with {corrections}.")
    return failed
