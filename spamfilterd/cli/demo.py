"""`spamfilterd demo`"""

import signal
import sys

import click

lazy from spamfilterd.onboarding.demo import perform
lazy from spamfilterd.onboarding.demo_modern import with_modern_mail
lazy from spamfilterd.onboarding.demo_stage import bundled_mail, scratch_stage


@click.command()
@click.option("--home", hidden=True, expose_value=False)  # taken as by every command, and ignored
def command() -> None:
    """Watch it filter, get corrected and learn, on bundled mail.

    It runs the real daemon on a scratch Maildir, needs no set-up and touches nothing of yours.

    \b
    Examples:
      spamfilterd demo
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))  # so that the stage is cleared
    with scratch_stage() as stage:
        perform(stage, with_modern_mail(bundled_mail()))
