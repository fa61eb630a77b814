"""`spamfilterd log`"""

import time
from datetime import datetime

import click
import msgspec

from spamfilterd.cli.common import HOME_OPTION, SINCE, current_home, print_json
from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import describe_event
from spamfilterd.filtering.reasons import unpacked_reasons
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store

SHOWN = 50


@click.command()
@click.option(
    "--limit",
    "-n",
    metavar="N",
    type=click.IntRange(1, 1_000_000),
    help=f"The latest N.  [default: {SHOWN}; all with --since or --json]",
)
@click.option("--since", type=SINCE, help="Such as 2h, 3d or 2027-01-31.")
@click.option(
    "--action",
    "actions",
    multiple=True,
    type=click.Choice([a.value for a in Action]),
    metavar="ACTION",
    help=f"Only these: {', '.join(Action)}.",
)
@click.option(
    "--verdict", "verdicts", multiple=True, type=click.Choice(["spam", "unsure", "ham"]), help="Only mail judged so."
)
@click.option("--json", "as_json", is_flag=True, help="A JSON line a decision.")
@HOME_OPTION
def command(
    limit: int | None, since: float | None, actions: tuple[str, ...], verdicts: tuple[str, ...], as_json: bool
) -> None:
    """List decisions and corrections, oldest first.

    The number on each line stands for its message in `undo`, `explain`, `learn`, `allow` and `block`.

    \b
    Examples:
      spamfilterd log
      spamfilterd log --since 2d --action junked
      spamfilterd log --verdict unsure
    """
    count = limit or (-1 if since or as_json else SHOWN)
    with Store(current_home(), create=False) as store:
        events = store.events.latest(count, actions or tuple(Action), since or 0.0, verdicts)
    for event in events:
        if as_json:
            print_json(as_record(event))
        else:
            print(f"{event.id:>6}  {time.strftime('%F %H:%M', time.localtime(event.at))}  {describe_event(event)}")
    if not events and not as_json:
        click.echo("Nothing to list.")


def as_record(event: Event) -> dict[str, object]:
    record = event._asdict()
    return {
        "id": event.id,
        "time": datetime.fromtimestamp(record.pop("at")).astimezone().isoformat(timespec="seconds"),
        **record,
        "identity": event.identity.hex(),
        "reasons": msgspec.to_builtins(unpacked_reasons(event.reasons)),
        "probability": None if event.score is None else probability(event.score),
    }
