"""`spamfilterd serve`"""

import ipaddress
import re

import click

from spamfilterd.daemon.listeners import Network
from spamfilterd.home import Home
lazy from spamfilterd.daemon.process import log_to_stderr
lazy from spamfilterd.serving.maildirs import checked_pattern
lazy from spamfilterd.serving.site import Site, SiteOptions


def _addresses(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, int]]:
    addresses = []
    for value in values:
        parts = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})", value.strip())
        if not parts or int(parts[3]) > 65535:
            raise click.BadParameter(f"{value!r} is not HOST:PORT, such as 127.0.0.1:783 or [::1]:783")
        addresses.append((parts[1] or parts[2], int(parts[3])))
    return addresses


def _networks(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[Network]:
    try:
        return [ipaddress.ip_network(each) for value in values for each in value.replace(",", " ").split()]
    except ValueError as error:
        raise click.BadParameter(f"{error}; write an address or a network, such as 192.0.2.0/24") from error


@click.command()
@click.option("--users", required=True, metavar="DIR", type=click.Path(file_okay=False), help="Holds each user's home.")
@click.option("--socket", metavar="PATH", type=click.Path(), help="The Unix socket, instead of DIR/spamd.sock.")
@click.option("--group", metavar="NAME", help="Let this group use the socket too.")
@click.option("--listen", metavar="HOST:PORT", multiple=True, callback=_addresses, help="Serve TCP as well.")
@click.option(
    "--allow-from",
    metavar="NETWORK",
    multiple=True,
    callback=_networks,
    help="Take TCP clients from these addresses only. Needed beyond loopback.",
)
@click.option("--allow-tell", is_flag=True, help="Let clients teach any user's model, as with `spamc -L`.")
@click.option("--maildir", metavar="PATTERN", help="Learn from these Maildirs, such as /var/vmail/%d/%n/Maildir.")
@click.option(
    "--max-users", metavar="N", type=click.IntRange(1), default=10_000, show_default=True, help="The most homes."
)
def command(
    users: str,
    socket: str | None,
    group: str | None,
    listen: list[tuple[str, int]],
    allow_from: list[Network],
    allow_tell: bool,
    maildir: str | None,
    max_users: int,
) -> int:
    """Serve a whole mail server, with a model for each user.

    It speaks the spamd protocol. DIR/rules.toml and DIR/config.toml lie beneath each user's own, and the other
    commands work on one user with --home DIR/NAME.

    \b
    Examples:
      spamfilterd serve --users /var/lib/spamfilterd --group vmail --allow-tell
      spamfilterd serve --users /var/lib/spamfilterd --listen 10.0.0.2:7830 --allow-from 10.0.0.0/24
    """
    if not users:
        raise click.UsageError("--users needs the path of a folder")
    if allow_from and not listen:
        raise click.UsageError("--allow-from is for TCP, which needs --listen")
    pattern = None if maildir is None else checked_pattern(maildir)
    log_to_stderr()
    Site(Home(users), SiteOptions(socket, group, listen, allow_from, allow_tell, pattern, max_users)).run()
    return 0
