"""Builds the page. Text from mail reaches it only escaped by Jinja2, or as JSON that the script shows as text."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from spamfilterd import __version__
from spamfilterd.evaluation import summary_text
from spamfilterd.evaluation.report.evidence import clues, evidence_by_position
from spamfilterd.evaluation.report.junk import likeliest_wanted
from spamfilterd.evaluation.trial import Trial
from spamfilterd.home import Home
from spamfilterd.message.display import printable
from spamfilterd.store.store import Store

_SUBJECT_LIMIT = 160
_SENDER_LIMIT = 80
_MARGIN_LIMIT = 10_000.0  # log-odds


def render(trial: Trial, home: Home) -> bytes:
    summary, junk = trial.summary, None
    if summary.kind == "mailbox":
        with Store(home, create=False) as store:
            junk = likeliest_wanted(store, trial)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(percent=summary_text.percent, amount=summary_text.amount)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    style, script = _asset("page.css"), _asset("charts.js") + _asset("page.js")
    figures, sides = summary.figures, clues(trial)
    page = environment.from_string(_asset("page.html")).render(
        policy=f"default-src 'none'; script-src {_pin(script)}; style-src {_pin(style)}; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'",
        style=style,
        script=script,
        version=__version__,
        source=printable(summary.source),
        kind=summary.kind,
        method=summary_text.method(summary),
        notes=list(map(printable, summary.notes)),
        facts=summary_text.score_facts(figures),
        live_facts=summary_text.verdict_facts(figures, trial.settings.false_positive_cost),
        columns=summary_text.COLUMNS,
        listings=summary_text.listings(summary),
        compared=summary.comparison is not None,
        bands=figures.calibration.bands if figures.calibration else [],
        clues=sides,
        strongest=max((abs(weight) for side in sides.values() for _, weight in side), default=1),
        junk=junk,
        data=_data(trial),
    )
    return page.encode()


def _data(trial: Trial) -> dict[str, Any]:
    """A list for each fact about the judged messages, which is far smaller than a record for each message."""
    rows = trial.rows
    items = [trial.dataset.items[row] for row in rows]
    margins = np.clip(trial.scores[rows] - trial.cuts[rows], -_MARGIN_LIMIT, _MARGIN_LIMIT)
    return {
        "falsePositiveCost": trial.settings.false_positive_cost,
        "spam": [int(item.spam) for item in items],
        "margins": np.floor(100 * margins).astype(int).tolist(),
        "scores": trial.scores[rows].round(2).tolist(),
        "subjects": [printable((item.message.subject or item.message.text)[:_SUBJECT_LIMIT]) for item in items],
        "senders": [printable(item.message.sender[:_SENDER_LIMIT]) for item in items],
        "origins": [printable(trial.dataset.origins[row]) for row in rows],
        "evidence": evidence_by_position(trial),
    }


def _asset(name: str) -> str:
    return files("spamfilterd.evaluation.report").joinpath(name).read_text(encoding="utf-8")


def _pin(source: str) -> str:
    """Lets the browser run this very text and nothing else."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
