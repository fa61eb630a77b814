"""An evaluation's figures in words, the same on the terminal and in the report."""

from typing import NamedTuple

from spamfilterd.evaluation.metrics import Figures
from spamfilterd.evaluation.trial import Summary
from spamfilterd.filtering.event_text import counted

ABSENT = "n/a"
COLUMNS = ("Wanted kept", "Wanted junked", "Spam missed", "Spam caught", "Cost", "1-ROCA")
_HIGHER, _LOWER = "Higher is better.", "Lower is better."


class Fact(NamedTuple):
    name: str
    value: str
    remark: str
    meaning: str  # for the report, where there is room


class Listing(NamedTuple):
    """A table of COLUMNS, with a name before each row."""

    title: str
    rows: list[tuple[str, ...]]


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{share:.2%}"


def amount(number: float) -> str:
    return f"{number:,.2f}".rstrip("0").rstrip(".")


def method(summary: Summary) -> str:
    settings, figures = summary.settings, summary.figures
    judged = f"{counted(figures.messages, 'message')} ({figures.ham:,} wanted, {figures.spam:,} spam)"
    if summary.kind == "csv":
        split = "stratified" if settings["stratify"] else "not stratified"
        parts = [f"{judged} set aside for testing (seed {settings['seed']}, {split})"]
    else:
        parts = [f"{judged}, each scored before its label was seen"]
    if settings["learn_first"] is not None:
        parts.append(f"only the first {settings['learn_first']:,} were learnt")
    if settings["feedback"] != "full":
        parts.append(f"labels came from a simulated {settings['feedback']} user")
    parts.append("with the starter model" if settings["starter"] else "no starter model")
    return "; ".join(parts) + "."


def verdict_facts(figures: Figures, false_positive_cost: float) -> list[Fact]:
    """What depends on the cut."""
    return [
        Fact("Precision", percent(figures.precision), "of what was junked is spam", _HIGHER),
        Fact("Recall", percent(figures.recall), "of the spam was junked", _HIGHER),
        Fact(
            "Accuracy",
            percent(figures.accuracy),
            f"keeping everything gets {percent(figures.always_ham_accuracy)}",
            _HIGHER,
        ),
        Fact(
            "Cost",
            amount(figures.cost),
            f"{amount(false_positive_cost)} for each wanted message junked, 1 for each spam missed",
            _LOWER,
        ),
    ]


def score_facts(figures: Figures) -> list[Fact]:
    """What depends on the scores alone."""
    one_sided = "needs both wanted mail and spam" if not (figures.ham and figures.spam) else ""
    interval = figures.one_minus_roca_percent_interval
    spread = f"95% interval {interval[0]:.4f}% to {interval[1]:.4f}%" if interval else "too few errors for an interval"
    fit = figures.calibration
    return [
        Fact(
            "1-ROCA",
            _ranking(figures),
            one_sided or spread,
            f"How often a wanted message outscores a spam: 0% is perfect and 50% is guessing. {_LOWER}",
        ),
        Fact(
            "Spam left at 0.1%",
            percent(figures.spam_missed_at_0_1_percent_fp),
            one_sided or "at the best threshold in hindsight, not the one in use",
            f"The spam that would get through if at most 1 wanted message in 1,000 could be junked. {_LOWER}",
        ),
        Fact(
            "Calibration error",
            percent(fit.expected_error if fit else None),
            f"Brier score {fit.brier:.4f}, log loss {fit.log_loss:.4f}" if fit else "needs messages",
            f"The mean gap between the spam chance given and how often such mail was spam. {_LOWER}",
        ),
    ]


def listings(summary: Summary) -> list[Listing]:
    """The same figures on a part of the messages, and for other classifiers."""
    found, settings = [], summary.settings
    if rest := summary.rest:
        start = settings["history"] if settings["learn_first"] is None else settings["learn_first"]
        found.append(Listing(f"After the first {start:,} messages", [_row("spamfilterd", rest)]))
    contenders = summary.comparison.contenders if summary.comparison else []
    if split := summary.comparison:
        which = "others" if summary.kind == "csv" else "later ones"
        title = f"Trained on {split.train:,} messages, tested on {split.test:,} {which}"
        found.append(Listing(title, [_row(each.name, each.figures) for each in contenders]))
    if (new := summary.without_repeats) and (repeats := summary.figures.messages - new.messages):
        rows = [_row(each.name, each.without_repeats) for each in contenders if each.without_repeats]
        title = f"Without the {counted(repeats, 'test row')} whose text is also in a training row"
        found.append(Listing(title, rows or [_row("spamfilterd", new)]))
    return found


def _ranking(figures: Figures) -> str:
    return ABSENT if figures.one_minus_roca_percent is None else f"{figures.one_minus_roca_percent:.4f}%"


def _row(name: str, figures: Figures) -> tuple[str, ...]:
    cells = figures.confusion
    counts = (cells.ham_kept, cells.ham_junked, cells.spam_missed, cells.spam_caught, figures.cost)
    return name, *map(amount, counts), _ranking(figures)
