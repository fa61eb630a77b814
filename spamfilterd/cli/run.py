"""`spamfilterd run`"""

import dataclasses
import logging
import signal
import threading
from contextlib import ExitStack

import click

from spamfilterd.cli.common import HOME_OPTION, JOBS_OPTION, current_home, progress_bars, require_accounts, warn
from spamfilterd.config import load_settings
from spamfilterd.filtering.event_text import (
    counted,
    describe_backlog,
    describe_event,
    describe_learnt,
    describe_removal,
)
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.locks import daemon_lock
from spamfilterd.message.display import printable
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.sync.dry_run import scratch_copy
from spamfilterd.sync.once import Result, catch_up
from spamfilterd.sync.options import Options, Stopped
from spamfilterd.sync.registry import drop_removed
lazy from spamfilterd.daemon.process import log_to_stderr
lazy from spamfilterd.daemon.service import Service

log = logging.getLogger("spamfilterd")


@click.command()
@click.option("--once", is_flag=True, help="Catch up on moves and corrections, then exit.")
@click.option("--dry-run", is_flag=True, help="Show what would move. Changes neither mail nor what was learnt.")
@click.option("--backlog", is_flag=True, help="Also junk unread spam that is more than a week old.")
@JOBS_OPTION
@HOME_OPTION
def command(once: bool, dry_run: bool, backlog: bool, jobs: int | None) -> int:
    """Filter every account, and learn from what you move.

    With no accounts, it serves the spamd socket alone. Edits of the config and rules apply by themselves.

    \b
    Examples:
      spamfilterd run
      spamfilterd run --once --dry-run --backlog
    """
    home = current_home()
    settings = load_settings(home.config)
    if once:
        require_accounts(settings, home)
    with ExitStack() as stack:
        if dry_run:
            home = stack.enter_context(scratch_copy(home))
        stack.enter_context(daemon_lock(home))
        with Store(home) as store:
            store.db.check()
        options = Options(dry_run=dry_run, backlog=backlog, jobs=jobs or 1)
        return run_once(home, options) if once else _run_daemon(home, options)


def run_once(home: Home, options: Options) -> int:
    def announce(event: Event) -> None:
        if event.action != Action.KEPT:
            print(describe_event(event, dry_run=options.dry_run))

    stopping, failed = threading.Event(), False
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with Filter(home) as filter:
        for name in filter.settings.accounts:
            try:
                with progress_bars() as progress:
                    shown = dataclasses.replace(options, progress=progress, announce=announce, stopping=stopping.is_set)
                    result = catch_up(filter, name, shown)
            except Stopped:
                warn("stopped; the next run goes on from here")
                return 1
            if result.error:
                warn(f"{printable(name)}: {result.error}")
                failed = True
            else:
                click.echo(f"{printable(name)}: {_summary(result, options.dry_run)}")
        if not options.dry_run:
            filter.refit_if_due()
            with Store(home) as store:
                for name in drop_removed(store, filter.settings.accounts, options.clock()):
                    click.echo(describe_removal(name))
    return int(failed)


def _summary(result: Result, dry_run: bool) -> str:
    tally = result.tally
    junked = counted(tally[Action.JUNKED] + tally[Action.FOLLOWED], "message")
    learnt = describe_learnt(tally)
    verbs = ("would junk", "keep", "learn") if dry_run else ("junked", "kept", "learnt")
    summary = f"{verbs[0]} {junked}, {verbs[1]} {tally[Action.KEPT]:,}, {verbs[2]} from {learnt}"
    if unsure := tally[Action.SET_ASIDE]:
        summary += f"; {'would set' if dry_run else 'set'} {unsure:,} aside as unsure"
    return f"{summary}; {describe_backlog(result.left_for_age)}" if result.left_for_age else summary


def _run_daemon(home: Home, options: Options) -> int:
    log_to_stderr()

    def announce(event: Event) -> None:
        # Wanted mail stays out of the system's log; `spamfilterd log` has it.
        if event.action != Action.KEPT:
            log.info("%s", describe_event(event, dry_run=options.dry_run))

    def progress(folder: str, done: int, total: int) -> None:
        if done == total or done % 1000 == 0:
            log.info("reading %s: %d of %d", printable(folder), done, total)

    Service(home, dataclasses.replace(options, announce=announce, progress=progress)).run()
    return 0
