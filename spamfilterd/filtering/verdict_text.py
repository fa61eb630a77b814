"""A decision in the forms that other mail software reads. No text from mail or rules goes into them."""

from spamfilterd import __version__
from spamfilterd.filtering.decision import REQUIRED_POINTS, Decision
from spamfilterd.message.tagging import tag

MOST_STARS = 50


def symbols(decision: Decision) -> str:
    model = f"MODEL_{decision.verdict.upper()}" if not any(hit.verdict for hit in decision.hits) else None
    return ",".join(dict.fromkeys(filter(None, [model, *(hit.symbol for hit in decision.hits)])))


def check_line(decision: Decision) -> str:
    return f"{decision.verdict} {decision.probability:.4f}"


def tagged(raw: bytes, decision: Decision) -> bytes:
    """The message with SpamAssassin's headers in place of any that it came with."""
    spam = decision.verdict == "spam"
    points = round(decision.points, 1)
    lines = [
        f"X-Spam-Checker-Version: spamfilterd {__version__}",
        *(["X-Spam-Flag: YES"] if spam else []),
        "X-Spam-Level: " + "*" * min(int(points), MOST_STARS),
        f"X-Spam-Status: {'Yes' if spam else 'No'}, score={points:.1f} required={REQUIRED_POINTS:.1f} "
        f"tests={symbols(decision)} autolearn=no version={__version__}",
    ]
    return tag(raw, lines)
