"""Builds the page. Text from mail reaches it only escaped by Jinja2, or as JSON that the script shows as text."""

import base64
import hashlib
import shlex
import time
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from spamfilterd import __version__
from spamfilterd.config import HIGHEST_COST
from spamfilterd.evaluation import evidence, summary_text
from spamfilterd.evaluation.report import happened, junk
from spamfilterd.evaluation.report.happened import Happened, what_happened
from spamfilterd.evaluation.trial import Trial
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import counted
from spamfilterd.home import Home
from spamfilterd.learning.contributions import PART_MEANINGS
from spamfilterd.learning.explanation import Clue, strongest_clues
from spamfilterd.message.display import printable
from spamfilterd.store.store import Store

_SUBJECT_LIMIT = 160
_SENDER_LIMIT = 80
_MARGIN_LIMIT = 10_000.0  # log-odds
_CLUES = 12
_CLUE_SAMPLE = 2000  # messages


def render(trial: Trial, home: Home) -> bytes:
    summary, settings, now, real = trial.summary, trial.settings, time.time(), None
    if summary.kind == "mailbox":
        with Store(home, create=False) as store:
            real = what_happened(store, trial, now)
    style, script = _asset("page.css"), "".join(map(_asset, ("charts.js", "messages.js", "page.js")))
    figures, clues, template = summary.figures, _clues(trial), _environment(home).get_template("page.html")
    page = template.render(
        policy=f"default-src 'none'; script-src {_pin(script)}; style-src {_pin(style)}; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'",
        style=style,
        script=script,
        version=__version__,
        now=now,
        source=summary.source,
        kind=summary.kind,
        settings=settings,
        config=home.config,
        real=real,
        days={"lately": happened.DAYS, "recent": junk.RECENT_DAYS, "found": junk.FOUND_DAYS},
        method=summary_text.method(summary),
        notes=summary.notes,
        facts=summary_text.score_facts(figures),
        live_facts=summary_text.verdict_facts(figures, settings.false_positive_cost),
        columns=summary_text.COLUMNS,
        listings=summary_text.listings(summary),
        compared=summary.comparison is not None,
        bands=figures.calibration.bands if figures.calibration else [],
        clues=clues,
        strongest=max((abs(clue.weight) for side in clues.values() for clue in side), default=1),
        is_retuned=settings.threshold is None and len(set(trial.cuts[trial.rows].tolist())) > 1,
        data=_data(trial, real) if figures.messages else None,
    )
    return page.encode()


def _environment(home: Home) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    home_option = f" --home {shlex.quote(home.config_folder)}" if home.folder else ""
    environment.filters.update(
        percent=summary_text.percent,
        amount=summary_text.amount,
        counted=counted,
        printable=printable,
        probability=probability,
        date=_date,
        command=lambda arguments: printable(f"spamfilterd {arguments}{home_option}"),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def _clues(trial: Trial) -> dict[str, list[Clue]]:
    items = trial.dataset.items
    sample = items[:: 1 + len(items) // _CLUE_SAMPLE]
    return strongest_clues(trial.learner, (item.message for item in sample), _CLUES)._asdict()


def _data(trial: Trial, real: Happened | None) -> dict[str, Any]:
    """A list for each fact about the judged messages, which is far smaller than a record for each message."""
    rows, settings = trial.rows.tolist(), trial.settings
    items = [trial.dataset.items[row] for row in rows]
    margins = np.clip(trial.scores[rows] - trial.cuts[rows], -_MARGIN_LIMIT, _MARGIN_LIMIT)
    return {
        "falsePositiveCost": settings.false_positive_cost,
        "highestCost": HIGHEST_COST,
        "threshold": settings.threshold,
        "lastCut": trial.learner.cuts(settings.false_positive_cost, settings.threshold).spam,
        "partMeanings": PART_MEANINGS,
        "closestCalls": evidence.CLOSEST_CALLS,
        "spam": [int(item.spam) for item in items],
        "margins": np.floor(100 * margins).astype(int).tolist(),
        "scores": trial.scores[rows].round(4).tolist(),
        "cuts": trial.cuts[rows].round(2).tolist(),
        "subjects": [printable((item.message.subject or item.message.text)[:_SUBJECT_LIMIT]) for item in items],
        "senders": [printable(item.message.sender[:_SENDER_LIMIT]) for item in items],
        "origins": [printable(trial.dataset.origins[row]) for row in rows],
        "evidence": {position: trial.evidence[row] for position, row in enumerate(rows) if row in trial.evidence},
        "real": _real_outcomes(trial, real) if real else {},
    }


def _real_outcomes(trial: Trial, real: Happened) -> dict[int, tuple[str, str]]:
    """By position among the judged messages: what the filter really did, and when."""
    identities = trial.dataset.identities or []
    found = enumerate(real.by_identity.get(identities[row]) for row in trial.rows)
    return {position: (pair[0], _date(pair[1].decision.at)) for position, pair in found if pair}


def _date(moment: float) -> str:
    return time.strftime("%F %H:%M", time.localtime(moment))


def _asset(name: str) -> str:
    return files("spamfilterd.evaluation.report").joinpath(name).read_text(encoding="utf-8")


def _pin(source: str) -> str:
    """Lets the browser run this very text and nothing else."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
