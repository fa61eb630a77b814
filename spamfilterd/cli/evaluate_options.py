"""The input and options that `evaluate` and `report` share, and the evaluation that they ask for."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import click
import msgspec
from click.core import ParameterSource
lazy from rich.console import Console
lazy from rich.progress import track

from spamfilterd.cli.common import current_home
from spamfilterd.config import load_settings
from spamfilterd.errors import UserError
from spamfilterd.evaluation.users import FEEDBACKS
lazy from spamfilterd.evaluation.dataset import own_mail, read_dataset
lazy from spamfilterd.evaluation.table import Layout
lazy from spamfilterd.evaluation.trial import Plan, Trial, run_trial
lazy from spamfilterd.store.store import Store

OUTPUT = click.Path(dir_okay=False, readable=False)
_COUNT = click.IntRange(0)
_PARAMETERS = (
    click.argument("source", metavar="[INDEX | CSV]", required=False, type=click.Path()),
    click.option("--learn-first", metavar="N", type=_COUNT, help="Learn the first N messages only."),
    click.option("--no-starter", is_flag=True, help="Start from nothing, not from the starter model."),
    click.option("--compare", is_flag=True, help="Add four stock scikit-learn classifiers, on the same split."),
    click.option(
        "--feedback",
        type=click.Choice(FEEDBACKS),
        default="full",
        show_default=True,
        help="Every label at once, or what a simulated user would give.",
    ),
    click.option("--history", metavar="N", type=_COUNT, default=0, help="Label the first N, whatever the feedback."),
    click.option(
        "--seed",
        metavar="N",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        help="For the split and the simulated user.",
    ),
    click.option(
        "--test-size",
        metavar="SHARE",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.3,
        show_default=True,
        help="The share to test on, for a CSV or --compare.",
    ),
    click.option("--stratify/--no-stratify", default=True, show_default=True, help="Split a CSV's classes alike."),
    click.option("--spam-label", metavar="LABEL", help="The label that means spam, such as 1."),
    click.option("--label-column", metavar="COLUMN", help="The name or number of the column of labels."),
    click.option("--text-column", metavar="COLUMN", help="The name or number of the column of texts."),
)


def evaluation_options[Command: Callable[..., Any]](command: Command) -> Command:
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command


def refuse_overwriting(source: str | None, *outputs: str | None) -> None:
    paths = [os.path.realpath(path) for path in (source, *outputs) if path and not path.startswith("/dev/")]
    if len(set(paths)) < len(paths):
        raise click.UsageError("the input and each output need a file of their own")


def evaluate(
    source: str | None,
    no_starter: bool,
    spam_label: str | None,
    label_column: str | None,
    text_column: str | None,
    with_evidence: bool,
    **choices: Any,
) -> Trial:
    home, plan, layout = current_home(), Plan(**choices), Layout(spam_label, label_column, text_column)
    settings = load_settings(home.config)
    if no_starter:
        settings = msgspec.structs.replace(settings, starter=False)
    if source is not None:
        dataset = read_dataset(source, layout, partial(_with_progress, "Reading"))
    elif any(layout):
        raise click.UsageError("--spam-label, --label-column and --text-column describe a file; name one")
    else:
        with Store(home, create=False) as store:
            dataset = own_mail(store)
    if dataset.kind != "csv":
        if _given("stratify") and plan.stratify:
            raise UserError("--stratify is for a CSV of texts; mail is taken in arrival order, so leave it out")
        if _given("test_size") and not (plan.compare and plan.learn_first is None):
            raise UserError(
                "for mail, --test-size only sets the split of --compare without --learn-first; leave it out"
            )
    return run_trial(dataset, settings, plan, partial(_with_progress, "Replaying"), with_evidence=with_evidence)


def _given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def _with_progress[Step](title: str, steps: Sequence[Step]) -> Iterable[Step]:
    if not sys.stderr.isatty():
        return steps
    return track(steps, title, console=Console(stderr=True), transient=True)
