"""Writes the fixture of a format that is about to be released: `python -m tests.formats.make NUMBER`."""

import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from spamfilterd.training.refitting import refit
from spamfilterd.training.teaching import teach, told_example
from tests.support.mail import GTUBE, ham, message, spam
from tests.support.users import MaildirUser
from tests.support.world import World

CONFIG = 'starter = false\nfalse_positive_cost = 20\n\n[accounts.main]\nmaildir = "Maildir"\n'
RULES = '[[rule]]\nname = "the club"\naction = "allow"\ndomain = "club.example.org"\n'


def fill(home):
    with closing(World(home, MaildirUser(home / "Maildir"))) as world:
        world.deliver(ham(1, sender="me@example.org"), "Sent", flags="S")
        world.lay_history()
        rescued = world.deliver(message("garden", 1, headers=f"X-Test: {GTUBE}\n"))
        world.deliver(spam(1, text=GTUBE))
        world.sync()
        world.drag(rescued, "INBOX")
        world.sync()
        refit(world.home, world.filter.settings, force=True)
        teach(world.store, [told_example(message("sailing", 1), True, world.clock())])
        world.store.db.execute("UPDATE accounts SET location = 'Maildir'")
        world.store.db.execute("VACUUM")
    (home / "config.toml").write_text(CONFIG)
    (home / "rules.toml").write_text(RULES)


def anonymous(member):
    return None if member.name.endswith(".lock") else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, mock.patch("socket.gethostname", return_value="host"):
        fill(Path(folder))
        with tarfile.open(Path(__file__).with_name(f"{sys.argv[1]}.tar.xz"), "x:xz") as archive:
            archive.add(folder, ".", filter=anonymous)
