"""Makes a sync die at a chosen step: before or after any call to the mailbox, or between the commands of a move."""

from contextlib import contextmanager, nullcontext
from unittest import mock

from imapclient import IMAPClient

STEPS = ("keys", "flags", "fetch", "claim", "mark", "move", "finish_move", "junk_folder")
IMAP_STEPS = ("copy", "add_flags", "uid_expunge")


class Crash(BaseException):
    pass


@contextmanager
def crashing(mailbox, countdown, only=STEPS + IMAP_STEPS):
    """Raises Crash at that many step boundaries from now, if the sync gets so far."""
    left = [countdown]

    def boundary():
        left[0] -= 1
        if left[0] == -1:
            raise Crash

    def wrapped(step):
        def call(*arguments, **options):
            boundary()
            result = step(*arguments, **options)
            boundary()
            return result

        return call

    for name in set(STEPS) & set(only):
        setattr(mailbox, name, wrapped(getattr(mailbox, name)))
    steps = {name: wrapped(getattr(IMAPClient, name)) for name in set(IMAP_STEPS) & set(only)}
    with mock.patch.multiple(IMAPClient, **steps) if steps else nullcontext():
        yield
