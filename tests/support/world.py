"""A person, their mailbox and the real sync, in this process and with a clock that can be put forward."""

import time
from pathlib import Path

from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.home import Home
from spamfilterd.message.identity import identity
from spamfilterd.store.store import Store
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.options import Options
from tests.support.cli import configure
from tests.support.mail import ham, spam

DAY = 86400


class World:
    def __init__(self, folder, user, settings="starter = false"):
        configure(folder, settings, main=user)
        self.user, self.home, self.ahead = user, Home(folder), 0.0
        self.store, self.filter = Store(self.home), Filter(self.home)

    def configure(self, settings):
        configure(Path(self.home.folder), settings, main=self.user)
        self.filter.reload()

    def clock(self):
        return time.time() + self.ahead

    def deliver(self, raw, folder="INBOX", *, flags="", age=0.0):
        self.user.deliver(raw, folder, flags=flags, age=age - self.ahead)
        return raw

    def lay_history(self, count=40):
        """Wanted mail read in the inbox and spam in Junk, learnt by a first run."""
        for number in range(1000, 1000 + count):
            age = 10 * DAY + number
            self.deliver(ham(number, age=age), flags="S", age=age)
            self.deliver(spam(number, age=age), "Junk", age=age)
        return self.sync()

    def connect(self, **options):
        return AccountSync("main", self.user.account, self.filter, Options(clock=self.clock, **options))

    def sync(self, **options):
        """One whole pass on a new connection, as `run --once` makes. Returns its tally."""
        with self.connect(**options) as sync:
            sync.reconcile()
            return sync.tally

    def label(self, raw):
        return self.store.examples.label(identity(raw))

    def verdict(self, raw):
        return self.filter.judge([Mail.read(raw)])[0].verdict

    def where(self, raw):
        return self.user.where(marker_of(raw))

    def drag(self, raw, target, source=None):
        self.user.drag(marker_of(raw), target, source)

    def close(self):
        self.store.close()
        self.filter.close()


def marker_of(raw):
    return b"Message-ID: " + raw.partition(b"\nMessage-ID: ")[2].split()[0]
