"""`spamfilterd doctor`"""

import os

import click

from spamfilterd.cli.common import HOME_OPTION, current_home, print_json
lazy from spamfilterd.filtering.event_text import counted
lazy from spamfilterd.onboarding.checks import examine
lazy from spamfilterd.onboarding.terminal import say, wrapped

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": "yellow"}
_MARGIN = " " * 21


@click.command()
@click.option("--json", "as_json", is_flag=True, help="The findings as one JSON object.")
@HOME_OPTION
def command(as_json: bool) -> int:
    """Check the set-up, and say how to fix each fault.

    It checks the config, rules, permissions, database, model, each account's login, server and folders,
    and the service. It changes nothing. Exit 0 if no check failed, 1 otherwise.

    \b
    Examples:
      spamfilterd doctor
      spamfilterd doctor --json
    """
    findings = []
    for finding in examine(current_home()):
        findings.append(finding)
        if not as_json:
            state = finding.state if os.environ.get("NO_COLOR") else click.style(finding.state, _COLOURS[finding.state])
            detail = f"{finding.account}: {finding.detail}" if finding.account else finding.detail
            padding = " " * (9 - len(finding.state))
            click.echo(f"{state}{padding}{finding.check:12}{wrapped(detail, _MARGIN).lstrip()}")
            if finding.fix:
                say(f"Fix: {finding.fix}", indent=_MARGIN)
    failed, warnings = (sum(finding.state == state for finding in findings) for state in ("failed", "warning"))
    if as_json:
        print_json({"ok": not failed, "checks": [finding._asdict() for finding in findings]})
    elif failed:
        click.echo(f"\n{counted(failed, 'check')} failed.")
    else:
        click.echo(f"\nNothing failed{', with ' + counted(warnings, 'warning') if warnings else ''}.")
    return int(failed > 0)
