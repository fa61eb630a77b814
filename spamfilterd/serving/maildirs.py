"""Learns from each user's Maildir as `retrain` does, in a child process. It changes nothing in the Maildirs.

One user's failure is kept for their `status`, and stops nobody else's turn.
"""

import glob
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from spamfilterd.config import Account, load_settings
from spamfilterd.daemon.protocol import Refusal
from spamfilterd.errors import UserError
from spamfilterd.filtering.failures import describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.message.display import printable
from spamfilterd.onboarding.config_file import free_name, write_account
from spamfilterd.serving.homes import Homes, folder_name
from spamfilterd.sync.once import catch_up
from spamfilterd.sync.options import Options, Stopped

SECONDS_A_TURN = 60.0  # a large first reading goes on in the next round

_VARIABLE = re.compile(r"%([und])")


def checked_pattern(pattern: str) -> str:
    """As an absolute path."""
    if not {"u", "n"} & set(_VARIABLE.findall(pattern)) or "%" in _VARIABLE.sub("", pattern):
        raise UserError(
            f"--maildir {pattern!r} must hold %u (the user name), or %n and maybe %d (its parts before and after "
            "the @), and no other %; for example /var/vmail/%d/%n/Maildir"
        )
    return os.path.abspath(os.path.expanduser(pattern))


def maildirs(pattern: str) -> Iterator[tuple[str, str]]:
    """Each user name with its folder. Names come from the paths, so no client's word is ever made into one."""
    pieces = _VARIABLE.split(pattern)
    fixed, variables = pieces[::2], pieces[1::2]
    shape = re.compile("([^/]+)".join(map(re.escape, fixed)))
    for path in sorted(glob.glob("*".join(map(glob.escape, fixed)))):
        if (match := shape.fullmatch(path)) and any(map(os.path.isdir, (f"{path}/cur", f"{path}/INBOX/cur"))):
            parts = dict(zip(variables, match.groups(), strict=True))
            yield parts.get("u") or "@".join(parts[each] for each in "nd" if each in parts), path


def read_all(homes: Homes, pattern: str) -> Iterator[str]:
    """Yields a line for each failure."""
    for user, path in maildirs(pattern):
        home = homes.site
        try:
            home = homes.create(folder_name(os.fsencode(user)))
            problem = _read(home, path)
        except Refusal as refusal:
            problem = refusal.reason
        except Exception as error:
            problem = describe(error, home)
        if problem:
            yield f"{path}: {problem}"


def _read(home: Home, path: str) -> str | None:
    name, deadline = _account_for(home, path), time.monotonic() + SECONDS_A_TURN
    with suppress(Stopped), Filter(home, sparse=True) as filter:
        result = catch_up(filter, name, Options(moves=False, stopping=lambda: time.monotonic() > deadline))
        filter.refit_if_due()
        return result.error
    return None


def _account_for(home: Home, path: str) -> str:
    """It is written into the user's config, so that commands such as `status` and `retrain` know the Maildir too."""
    accounts = load_settings(home.config).accounts
    for name, account in accounts.items():
        if account.maildir and os.path.realpath(account.maildir) == os.path.realpath(path):
            return name
    write_account(home, name := free_name("mail", accounts), Account(maildir=path), None, anew=False)
    return name


if __name__ == "__main__":
    os.nice(10)
    for line in read_all(Homes(Home(sys.argv[1]), int(sys.argv[2])), sys.argv[3]):
        sys.stdout.buffer.write(f"{printable(line)}\n".encode(errors="replace"))
