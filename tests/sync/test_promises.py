"""A person does anything at all while two installations restart, crash and lose their state. The promises hold."""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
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
either = st.sampled_from([0, 0, 1])


class Installation:
    def __init__(self, folder, user):
        self.folder, self.world, self.sync = folder, World(folder, user), None
        self.skew = 0.0  # how far its clock is out
        self.crashed = False  # and not synced since
        self.seen_in = {}  # where its last whole sync left each message
        self.owed = {}  # the labels of drags that it was in a position to see

    def restart(self):
        if self.sync:
            self.sync.close()
        self.sync = None

    def close(self):
        self.restart()
        self.world.close()


@dataclass
class Mail:
    copies: list  # as the mailbox should hold them
    must_be_junked: bool  # new spam that nobody has touched
    must_stay: bool = False  # no installation may put it in Junk
    was_junked: bool = False  # by an installation
    allowed: set = field(default_factory=set)  # the certain labels that the person's acts could justify


class Person(RuleBasedStateMachine):
    """Spam carries the GTUBE string, so only the record of a rescue keeps it out of Junk."""

    def __init__(self, make_user):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.user = make_user(self.folder)
        self.ago = 20 * DAY  # the story is set in the past, since Dovecot takes no date in the future
        self.archive, self.mail, self.delivered = "Archive", {}, 0
        for name in ("Junk", "Trash", self.archive):
            self.user.create_folder(name)
        self.user.deliver(ham(0, age=99 * DAY), age=99 * DAY)  # never touched, as in any real inbox
        self.installations = [Installation(self.folder / name, self.user) for name in "ab"]
        for is_spam in (True, True, False):
            self.deliver(is_spam)
        for number, each in enumerate(self.installations):
            self.run_sync(number)
            self.back_up(number)
            each.restart()
        self.drag(0, "INBOX")

    def teardown(self):
        try:
            for number in (0, 1, 0):
                self.run_sync(number)
            self.nothing_is_lost_or_altered()
            self.no_certain_label_without_an_act()
        finally:
            for each in self.installations:
                each.close()
            self.user.close()
            shutil.rmtree(self.folder)

    @property
    def crashed(self):
        return any(each.crashed for each in self.installations)

    def pick(self, index):
        return list(self.mail.items())[index % len(self.mail)]

    def places(self):
        held = self.user.messages()
        return {raw: sorted(one.folder for one in held if marker_of(raw) in one.raw) for raw in self.mail}

    def copies_of(self, raw):
        return [held for held in self.user.messages() if marker_of(raw) in held.raw]

    def write(self, is_spam, age):
        self.delivered += 1
        self.ago -= 2
        age += self.ago
        return spam(self.delivered, text=GTUBE, age=age) if is_spam else ham(self.delivered, age=age)

    @rule(is_spam=st.booleans())
    def deliver(self, is_spam):
        self.user.deliver(raw := self.write(is_spam, 0), age=self.ago)
        self.mail[raw] = Mail(self.copies_of(raw), must_be_junked=is_spam)

    @precondition(lambda self: self.mail and not self.crashed)
    @rule(index=picks)
    def deliver_again(self, index):
        raw, mail = self.pick(index)
        self.ago -= 2
        self.user.deliver(raw, flags=mail.copies[0].flags, age=self.ago)
        mail.copies = self.copies_of(raw)
        for each in self.installations:
            each.owed.pop(raw, None)

    @rule(flags=st.sampled_from(["", "S"]), age=st.sampled_from([8 * DAY, 30 * DAY, 900 * DAY]))
    def import_old_spam(self, flags, age):
        self.user.deliver(raw := self.write(True, age), flags=flags, age=self.ago)
        self.mail[raw] = Mail(self.copies_of(raw), must_be_junked=False, must_stay=True)
        self.deliver(is_spam=False)  # new mail is what shows up a clock that is behind

    @rule(flags=st.sampled_from(["S", "F", "RS"]), wait=st.booleans())
    def handle_spam_as_it_arrives(self, flags, wait):
        self.deliver(is_spam=True)
        self.read(len(self.mail) - 1, flags)
        if wait:
            self.let_an_hour_pass()

    @precondition(lambda self: self.mail)
    @rule(index=picks, flags=st.sampled_from(["S", "F", "RS"]))
    def read(self, index, flags):
        raw, mail = self.pick(index)
        mail.must_be_junked = False
        mail.must_stay |= flags != "S"
        if flags != "S" or not mail.copies[0].flags:
            self.user.set_flags(marker_of(raw), flags)
            mail.copies = [held._replace(flags=flags) for held in mail.copies]

    @precondition(lambda self: self.mail)
    @rule(index=picks, to=st.sampled_from(["INBOX", "Junk", "Trash", None]))
    def drag(self, index, to):
        (raw, mail), target = self.pick(index), to or self.archive
        places = self.user.where(marker_of(raw))
        source, half_moved = places[-1], len(places) > len(mail.copies)
        if source == target or (half_moved and (source != "Junk" or target == "Trash")):
            return
        mail.must_be_junked = False
        if target == "Junk":
            mail.allowed.add(Label.MOVED_TO_JUNK)
        elif target != "Trash" and (source in ("Junk", "Trash") or self.crashed):
            mail.allowed.add(Label.RESCUED)
        self.user.drag(marker_of(raw), target, source)
        if source == "Junk" and len(mail.copies) == 1:
            mail.must_stay |= mail.was_junked or all(each.seen_in.get(raw) == ["Junk"] for each in self.installations)
        for each in self.installations:
            each.owed.pop(raw, None)
            seen = each.seen_in.get(raw)
            if seen == places == [source] and "Trash" not in (source, target) and not self.crashed:
                if source == "Junk":
                    each.owed[raw] = Label.RESCUED
                elif target == "Junk" and not mail.was_junked and GTUBE.encode() not in raw:
                    each.owed[raw] = Label.MOVED_TO_JUNK

    @precondition(lambda self: self.mail)
    @rule(index=picks)
    def delete(self, index):
        raw, _ = self.pick(index)
        self.user.delete(marker_of(raw))
        self.forget(raw)

    def forget(self, raw):
        del self.mail[raw]
        for each in self.installations:
            each.owed.pop(raw, None)

    @precondition(lambda self: not self.crashed)
    @rule()
    def empty_junk(self):
        self.user.empty("Junk")
        for raw, mail in list(self.mail.items()):
            mail.must_be_junked &= not mail.was_junked
            mail.copies = self.copies_of(raw)
            if not mail.copies:
                self.forget(raw)

    @rule()
    def rename(self):
        self.user.rename_folder(self.archive, self.archive + "x")
        self.archive += "x"
        for each in self.installations:
            each.restart()
            each.owed.clear()  # a drag from or to a folder that is then renamed cannot be told from the rename
            each.seen_in.clear()

    @rule(folder=st.sampled_from(["INBOX", "Junk"]))
    def renumber(self, folder):
        for each in self.installations:
            each.restart()
        self.user.renumber(folder)
        for mail in self.mail.values():
            mail.must_be_junked &= not self.crashed  # it may have been rescued, for all that anyone can tell

    @rule()
    def let_an_hour_pass(self):
        self.ago -= 3600
        for mail in self.mail.values():
            mail.must_stay |= bool(mail.copies[0].flags) and not any(each.skew for each in self.installations)

    @rule(number=either, skew=st.sampled_from([0, -30 * DAY, -3600, 3600, 30 * DAY]))
    def set_clock(self, number, skew):
        self.installations[number].skew = skew
        self.installations[number].owed.clear()
        if skew < 0:  # such a clock is shown up only by mail that is newer than the message
            self.deliver(is_spam=False)

    @rule(number=either)
    def restart(self, number):
        self.installations[number].restart()

    @rule(number=either)
    def back_up(self, number):
        each = self.installations[number]
        if not each.crashed:
            each.close()
            shutil.rmtree(each.folder.with_suffix(".backup"), ignore_errors=True)
            shutil.copytree(each.folder, each.folder.with_suffix(".backup"))
            each.world = World(each.folder, self.user)

    @rule(number=either, restore=st.booleans())
    def lose_state(self, number, restore):
        """Not with a move half done, which only its journal can finish."""
        old = self.installations[number]
        if old.crashed:
            return
        old.close()
        shutil.rmtree(old.folder)
        if restore:
            shutil.copytree(old.folder.with_suffix(".backup"), old.folder)
        self.installations[number] = Installation(old.folder, self.user)
        for mail in self.mail.values():
            mail.must_stay &= mail.was_junked or not mail.allowed

    def synced(self, each, work):
        """Lets an installation work, and checks what it did to Junk."""
        before = self.places()
        each.world.ahead = each.skew - self.ago
        work()
        after = self.places()
        for raw, mail in self.mail.items():
            if after[raw].count("Junk") > before[raw].count("Junk"):
                assert not mail.must_stay
                mail.was_junked = True
            mail.must_be_junked &= abs(each.skew) < DAY
        return after

    @rule(number=either)
    def run_sync(self, number):
        each = self.installations[number]
        each.sync = each.sync or each.world.connect()
        each.seen_in = self.synced(each, each.sync.reconcile)
        each.crashed = False
        assert not each.world.store.journal.pending("main")
        assert {raw: each.world.label(raw) for raw in each.owed} == each.owed
        if not self.crashed:
            assert all("Junk" in each.seen_in[raw] for raw, mail in self.mail.items() if mail.must_be_junked)

    @rule(number=either, countdown=st.integers(0, 30), in_a_move=st.booleans())
    def crash(self, number, countdown, in_a_move):
        each = self.installations[number]
        self.deliver(is_spam=True)
        each.restart()
        each.crashed = True
        steps = (countdown % 10, ("claim", "move", *IMAP_STEPS)) if in_a_move else (countdown,)

        def work():
            with each.world.connect() as sync, suppress(Crash), crashing(sync.mailbox, *steps):
                sync.reconcile()

        self.synced(each, work)
        each.seen_in.clear()

    @invariant()
    def nothing_is_lost_or_altered(self):
        held = [one for one in self.user.messages() if marker_of(ham(0)) not in one.raw]
        # Until the next sync, a crash may leave a half-done move: a second copy, the first perhaps flagged deleted.
        found = Counter(
            (one.raw, one.flags.replace("T", "") if self.crashed else one.flags, int(one.arrived)) for one in held
        )
        wanted = Counter((one.raw, one.flags, int(one.arrived)) for mail in self.mail.values() for one in mail.copies)
        assert (set(found) == set(wanted)) if self.crashed else (found == wanted)

    @invariant()
    def no_certain_label_without_an_act(self):
        for each in self.installations:
            for raw, mail in self.mail.items():
                label = each.world.label(raw)
                assert not (label and label.certain) or label in mail.allowed


# Shrinking would take minutes against a real server.
QUICK = settings(max_examples=10, stateful_step_count=30, phases=[Phase.generate])


def test_on_a_maildir():
    run_state_machine_as_test(
        lambda: Person(lambda folder: MaildirUser(folder / "Maildir")), settings=settings(QUICK, max_examples=40)
    )


@pytest.mark.parametrize("capabilities", [None, "IMAP4rev1 UIDPLUS"], ids=["move", "copy"])
def test_on_dovecot(capabilities):
    with Dovecot(capabilities=capabilities) as server:
        run_state_machine_as_test(lambda: Person(lambda _: ImapUser(server)), settings=QUICK)
