"""`spamfilterd evaluate`"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import click

from spamfilterd.cli.common import HOME_OPTION, current_home, print_json
from spamfilterd.cli.evaluate_options import OUTPUT, evaluate, evaluation_options, refuse_overwriting
from spamfilterd.errors import UserError
from spamfilterd.evaluation.output import replacing
from spamfilterd.message.display import printable
lazy from spamfilterd.evaluation import summary_text
lazy from spamfilterd.evaluation.report.page import render
lazy from spamfilterd.evaluation.trial import Summary


@click.command()
@click.option("--json", "as_json", is_flag=True, help="The summary as JSON.")
@click.option("--scores", metavar="FILE", type=OUTPUT, help="Write `SCORE VERDICT` for each judged message, in order.")
@click.option("--report", metavar="FILE", type=OUTPUT, help="Write the HTML report too.")
@evaluation_options
@HOME_OPTION
def command(as_json: bool, scores: str | None, report: str | None, **options: Any) -> None:
    """Measure the filter on labelled mail: your own, an index, or a CSV.

    Mail is replayed in arrival order, and each message is scored before its label is seen. An index has `spam PATH`
    or `ham PATH` on each line. A CSV has a label and a text on each row, and is split into training and test rows.
    Your own model is left alone.

    \b
    Examples:
      spamfilterd evaluate
      spamfilterd evaluate corpus/index --no-starter --scores scores.txt
      spamfilterd evaluate texts.csv --compare --report report.html
    """
    refuse_overwriting(options["source"], scores, report)
    with ExitStack() as stack:
        score_file, page_file = (stack.enter_context(replacing(path)) if path else None for path in (scores, report))
        trial = evaluate(**options, with_evidence=bool(report))
        if not trial.dataset.items:
            raise UserError("none of your mail is labelled yet; run `spamfilterd init`, or name an index or a CSV")
        if score_file:
            pairs = zip(trial.scores[trial.rows].tolist(), trial.verdicts[trial.rows], strict=True)
            score_file.write("".join(f"{score!r} {verdict}\n" for score, verdict in pairs).encode())
        if page_file:
            page_file.write(render(trial, current_home()))
    if as_json:
        print_json(trial.summary.as_record())
    else:
        click.echo("\n".join(map(printable, _lines(trial.summary))))


def _lines(summary: Summary) -> Iterator[str]:
    figures, cells = summary.figures, summary.figures.confusion
    yield f"{summary.source}: {summary_text.method(summary)}"
    yield from summary.notes
    yield ""
    yield from _aligned(
        [
            ("", "Kept", "(unsure)", "Junked"),
            ("Wanted", f"{cells.ham_kept:,}", f"({figures.unsure_ham:,})", f"{cells.ham_junked:,}"),
            ("Spam", f"{cells.spam_missed:,}", f"({figures.unsure_spam:,})", f"{cells.spam_caught:,}"),
        ]
    )
    yield ""
    for fact in summary_text.verdict_facts(figures, summary.settings["false_positive_cost"]) + summary_text.score_facts(
        figures
    ):
        yield f"{fact.name:<17} {fact.value:>9}  {fact.remark}"
    for listing in summary_text.listings(summary):
        yield ""
        yield listing.title
        first, second = zip(*(("", *name.split())[-2:] for name in summary_text.COLUMNS), strict=True)
        yield from _aligned([("", *first), ("", *second), *listing.rows])


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]).rstrip()
