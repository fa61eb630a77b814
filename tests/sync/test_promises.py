"""A person does anything at all while the sync restarts and crashes, and the promises hold after every step."""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from spamfilterd.learning.labels import Label
from tests.support.crashes import IMAP_STEPS, Crash, crashing
from tests.support.dovecot import Dovecot
from tests.support.mail import GTUBE, ham, spam
from tests.support.users import ImapUser, MaildirUser
from tests.support.world import DAY, World, marker_of

picks = st.integers(0, 99)


class Person(RuleBasedStateMachine):
    """Spam carries the GTUBE string, so no label can talk the filter out of junking it again."""

    def __init__(self, make_user):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.user = make_user(self.folder)
        self.world = World(self.folder / "state", self.user)
        self.archive = "Archive"
        for name in ("Junk", "Trash", self.archive):
            self.user.create_folder(name)
        self.sync = None
        self.delivered = 0
        self.expected = {}  # each message that should exist, as the mailbox held it, and its flags
        self.put_in = {}  # where the person last put it
        self.must_stay = set()
        self.seen_in = {}  # where a whole sync last left it
        self.owed = {}  # the labels of drags that the sync was in a position to see
        self.must_be_junked = set()  # new spam that nobody has touched
        self.allowed = {}  # the corrections that the person's drags could justify
        self.crashed = False
        self.run_sync()
        for is_spam in (True, True, False):
            self.deliver(is_spam, old=False)
        self.run_sync()
        self.drag(0, "INBOX")

    def teardown(self):
        try:
            self.run_sync()
            self.nothing_is_lost_or_altered()
        finally:
            self.restart()
            self.world.close()
            self.user.close()
            shutil.rmtree(self.folder)

    def pick(self, index):
        return list(self.expected)[index % len(self.expected)]

    def is_half_moved(self, raw):
        return len(self.world.where(raw)) > 1

    @rule(is_spam=st.booleans(), old=st.sampled_from([False, False, False, True]))
    def deliver(self, is_spam, old):
        self.delivered += 1
        raw = spam(self.delivered, text=GTUBE) if is_spam else ham(self.delivered)
        self.world.deliver(raw, age=30 * DAY if old else 0)
        (self.expected[raw],) = [held for held in self.user.messages("INBOX") if marker_of(raw) in held.raw]
        self.put_in[raw] = "INBOX"
        self.allowed[raw] = set()
        if old:
            self.must_stay.add(raw)
        elif is_spam:
            self.must_be_junked.add(raw)

    @rule(flags=st.sampled_from(["S", "F", "RS"]), wait=st.booleans())
    def handle_spam_as_it_arrives(self, flags, wait):
        self.deliver(is_spam=True, old=False)
        self.read(len(self.expected) - 1, flags)
        if wait:
            self.let_an_hour_pass()

    @precondition(lambda self: self.expected)
    @rule(index=picks, flags=st.sampled_from(["S", "F", "RS"]))
    def read(self, index, flags):
        raw = self.pick(index)
        self.must_be_junked.discard(raw)
        if flags != "S" and self.world.where(raw) == ["INBOX"]:
            self.must_stay.add(raw)
        elif flags == "S" and self.expected[raw].flags:
            return
        self.user.set_flags(marker_of(raw), flags)
        self.expected[raw] = self.expected[raw]._replace(flags=flags)

    @precondition(lambda self: self.expected)
    @rule(index=picks, to=st.sampled_from(["INBOX", "Junk", "Trash", None]))
    def drag(self, index, to):
        raw, target = self.pick(index), to or self.archive
        source = self.world.where(raw)[-1]
        if source == target or (self.is_half_moved(raw) and (source != "Junk" or target == "Trash")):
            return
        self.must_be_junked.discard(raw)
        if target == "Junk":
            self.allowed[raw].add(Label.MOVED_TO_JUNK)
        elif target != "Trash" and (source in ("Junk", "Trash") or self.crashed):
            self.allowed[raw].add(Label.RESCUED)
        self.world.drag(raw, target, source)
        self.put_in[raw] = target
        if source == "Junk" and raw in self.seen_in:
            self.must_stay.add(raw)
        self.owed.pop(raw, None)
        before = self.seen_in.get(raw, "Trash")
        if "Trash" not in (before, target) and (before == "Junk") != (target == "Junk") and not self.crashed:
            self.owed[raw] = Label.MOVED_TO_JUNK if target == "Junk" else Label.RESCUED

    @precondition(lambda self: self.expected)
    @rule(index=picks)
    def delete(self, index):
        raw = self.pick(index)
        self.user.delete(marker_of(raw))
        del self.expected[raw]
        self.must_be_junked.discard(raw)
        self.owed.pop(raw, None)

    @rule()
    def rename(self):
        self.restart()
        self.user.rename_folder(self.archive, self.archive + "x")
        self.put_in = {raw: name + "x" * (name == self.archive) for raw, name in self.put_in.items()}
        self.archive += "x"
        self.owed.clear()  # a drag from or to a folder that is then renamed cannot be told from the rename
        self.run_sync()

    @rule(folder=st.sampled_from(["INBOX", "Junk"]))
    def renumber(self, folder):
        self.restart()
        self.user.renumber(folder)
        if self.crashed:  # it is then in doubt whether the message was rescued, so it stays
            for raw in self.must_be_junked:
                self.allowed[raw].add(Label.RESCUED)
            self.must_be_junked.clear()

    @rule()
    def let_an_hour_pass(self):
        self.world.ahead += 3600
        self.must_stay |= {
            raw for raw, held in self.expected.items() if held.flags and self.world.where(raw) == ["INBOX"]
        }

    @rule()
    def restart(self):
        if self.sync:
            self.sync.close()
        self.sync = None

    @rule()
    def run_sync(self):
        self.sync = self.sync or self.world.connect()
        self.sync.reconcile()
        self.crashed = False
        self.seen_in = {raw: self.world.where(raw)[0] for raw in self.expected}
        assert not self.world.store.journal.pending("main")
        assert {raw: self.world.label(raw) for raw in self.owed} == self.owed
        assert all(self.seen_in[raw] == "Junk" for raw in self.must_be_junked)
        for raw in self.expected:
            label = self.world.label(raw)
            assert not (label and label.correction) or label in self.allowed[raw]

    @rule(countdown=st.integers(0, 25), in_a_move=st.booleans())
    def crash(self, countdown, in_a_move):
        self.deliver(is_spam=True, old=False)
        self.restart()
        self.crashed = True
        with self.world.connect() as sync, suppress(Crash):
            steps = (
                {"countdown": countdown % 8, "only": ("move", *IMAP_STEPS)} if in_a_move else {"countdown": countdown}
            )
            with crashing(sync.mailbox, **steps):
                sync.reconcile()
        self.seen_in |= {
            raw: "Junk" for raw in self.expected if "Junk" in self.world.where(raw) and raw not in self.seen_in
        }

    @invariant()
    def nothing_is_lost_or_altered(self):
        held = self.user.messages()
        # Until the next sync, a crash may leave a half-done move: a second copy, the first perhaps flagged deleted.
        found = Counter(
            (one.raw, one.flags.replace("T", "") if self.crashed else one.flags, int(one.arrived)) for one in held
        )
        wanted = Counter((one.raw, one.flags, int(one.arrived)) for one in self.expected.values())
        assert (set(found) == set(wanted)) if self.crashed else (found == wanted)

    @invariant()
    def what_must_stay_stays(self):
        for raw in self.must_stay & set(self.expected):
            if self.put_in[raw] != "Junk":
                assert "Junk" not in self.world.where(raw)


# Shrinking would take minutes against a real server.
QUICK = settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate])


def test_on_a_maildir():
    run_state_machine_as_test(
        lambda: Person(lambda folder: MaildirUser(folder / "Maildir")), settings=settings(QUICK, max_examples=50)
    )


@pytest.mark.parametrize("capabilities", [None, "IMAP4rev1 UIDPLUS"], ids=["move", "copy"])
def test_on_dovecot(capabilities):
    with Dovecot(capabilities=capabilities) as server:
        run_state_machine_as_test(lambda: Person(lambda _: ImapUser(server)), settings=QUICK)
