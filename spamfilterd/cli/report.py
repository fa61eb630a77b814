"""`spamfilterd report`"""

from typing import Any

import click

from spamfilterd.cli.common import HOME_OPTION, current_home
from spamfilterd.cli.evaluate_options import OUTPUT, evaluate, evaluation_options, refuse_overwriting
from spamfilterd.evaluation.output import replacing
from spamfilterd.message.display import printable
lazy from spamfilterd.evaluation.report.page import render


@click.command()
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    type=OUTPUT,
    default="spamfilterd-report.html",
    show_default=True,
    help="Where to write the page.",
)
@evaluation_options
@HOME_OPTION
def command(output: str, **options: Any) -> None:
    """Write an offline HTML page on your mail, or on an evaluation.

    For your mail it shows what really happened, and what is worth a look in Junk. A replay then shows the errors with
    their evidence, and what another threshold would do. It holds senders and subjects, so only you can read the file.
    Input and options are those of `evaluate`.

    \b
    Examples:
      spamfilterd report
      spamfilterd report texts.csv --compare --output texts.html
    """
    refuse_overwriting(options["source"], output)
    with replacing(output) as file:
        file.write(render(evaluate(**options, with_evidence=True), current_home()))
    click.echo(f"Wrote {printable(output)}; open it in a browser.", err=output.startswith("/dev/"))
