"""`spamfilterd export`"""

import click
lazy import joblib

from spamfilterd.cli.common import HOME_OPTION, current_home
from spamfilterd.errors import UserError
from spamfilterd.evaluation.output import replacing
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.filter import Filter
from spamfilterd.message.display import printable
lazy from spamfilterd.learning.export import to_pipeline


@click.command()
@click.argument("path", metavar="FILE.joblib", type=click.Path(dir_okay=False, readable=False))
@HOME_OPTION
def command(path: str) -> None:
    """Write the model as a scikit-learn Pipeline.

    It takes raw messages as bytes, and gives the probabilities of "ham" and "spam", before rules. Loading it needs
    spamfilterd and the same scikit-learn.

    \b
    Examples:
      spamfilterd export model.joblib
      python -c 'import joblib; print(joblib.load("model.joblib").predict_proba([b"\\nHello"]))'
    """
    with replacing(path) as file, Filter(current_home()) as filter, filter.learner() as learner:
        if not filter.settings.starter and not filter.store.examples.latest():
            raise UserError("there is no model yet; teach it with `spamfilterd learn` or `retrain`")
        joblib.dump(to_pipeline(learner), file, compress=1)
        cut = learner.cuts(filter.settings.false_positive_cost, filter.settings.threshold).spam
    note = f"The filter junks from a spam probability of {probability(cut):.4f}; `predict` cuts at 0.5."
    click.echo(f"Wrote {printable(path)}. {note}", err=path.startswith("/dev/"))
