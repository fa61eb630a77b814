"""`spamfilterd learn`"""

import functools
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

import click

from spamfilterd.cli.common import HOME_OPTION, JOBS_OPTION, current_home, warn
from spamfilterd.errors import UserError
from spamfilterd.filtering.bulk import spread
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.filter import Filter
from spamfilterd.mailboxes.files import Stored
from spamfilterd.message.display import printable
from spamfilterd.message.identity import identity
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.training import refitting
from spamfilterd.training.teaching import forget, teach, told_example


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option("--spam", is_flag=True, help="They are spam.")
@click.option("--ham", is_flag=True, help="They are wanted mail.")
@click.option("--forget", "unlearn", is_flag=True, help="Drop their labels.")
@JOBS_OPTION
@HOME_OPTION
def command(paths: tuple[str, ...], spam: bool, ham: bool, unlearn: bool, jobs: int | None) -> int:
    """Label the message on stdin, or those at each PATH.

    It is in effect when this returns. Repeating it changes nothing, and the other label replaces the first.
    A PATH is a file, a folder of files, a Maildir or an mbox.

    \b
    Examples:
      spamfilterd learn --spam < message.eml
      spamfilterd learn --ham ~/Maildir/.Archive old.mbox
    """
    if spam + ham + unlearn != 1:
        raise click.UsageError("give exactly one of --spam, --ham and --forget")
    if not paths and sys.stdin.isatty():
        raise click.UsageError("pipe a message in, or name a PATH")
    home = current_home()
    with ExitStack() as stack:
        store = stack.enter_context(Store(home))
        filter = stack.enter_context(Filter(home, refit=functools.partial(refitting.refit, jobs=jobs or 1)))
        if not paths:
            spool = stack.enter_context(tempfile.NamedTemporaryFile(dir=home.data_folder, prefix="stdin-"))
            shutil.copyfileobj(sys.stdin.buffer, spool)
            spool.flush()
            if not spool.tell():
                raise UserError("there is no message on stdin; pipe one in, or name a PATH")
        counts = _apply(store, paths or [spool.name], None if unlearn else spam, jobs)
        filter.apply_labels()
    if not counts["read"] and not counts["failed"]:
        raise UserError(f"there are no messages in {', '.join(paths) or 'the input'}")
    changed, unchanged = counted(counts["changed"], "message"), counts["read"] - counts["changed"]
    done = f"Forgot {changed}" if unlearn else f"Learnt {changed} as {'spam' if spam else 'ham'}"
    reason = "had no label" if unlearn else "had that label already"
    click.echo(f"{done}; {unchanged:,} {reason}." if unchanged else f"{done}.")
    return int(bool(counts["failed"]))


def _apply(store: Store, paths: Sequence[str], spam: bool | None, jobs: int | None) -> Counter[str]:
    counts: Counter[str] = Counter()
    for examples, identities, errors in spread(functools.partial(_prepare, spam, time.time()), paths, jobs):
        for error in errors:
            warn(printable(error))
        with store.transaction():
            changed = teach(store, examples, taught_before=counts["changed"]) + forget(store, identities)
            counts.update(changed=changed, read=len(examples) + len(identities), failed=len(errors))
    return counts


def _prepare(spam: bool | None, now: float, batch: list[Stored]) -> tuple[list[StoredExample], list[bytes], list[str]]:
    """What to teach, what to forget, and what could not be read."""
    errors = [f"{one.path}: {one.error or 'it is empty'}" for one in batch if one.error or not one.raw]
    messages = [one.raw for one in batch if one.raw and not one.error]
    if spam is None:
        return [], [identity(raw) for raw in messages], errors
    return [told_example(raw, spam, now) for raw in messages], [], errors
