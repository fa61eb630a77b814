"""Runs the recipes of docs/server.md under the real programs. Only the paths are changed."""

import re
import shlex
import shutil
from contextlib import ExitStack

import pytest

from tests.support.cli import eventually, short_home, spamfilterd
from tests.support.dovecot import Dovecot
from tests.support.mail import marker, message, near_copy
from tests.support.mail_servers import exim, postfix, postfix_queue, running
from tests.support.manual import blocks
from tests.support.spamd import Server
from tests.support.users import ImapUser

ALICE, BOB = "alice@example.org", "bob@example.org"
LETTER = message("garden", 1)
LMTP = """
protocols = imap lmtp
postmaster_address = postmaster@example.org
service lmtp {{
  unix_listener {queue}/private/dovecot-lmtp {{
    user = mail
  }}
}}
"""


@pytest.fixture
def root():
    with short_home() as folder:
        folder.chmod(0o755)
        yield folder


def recipes(language, root):
    return [
        text.replace("/run/spamfilterd", str(root)).replace("/etc/dovecot/spamfilterd", str(root / "sieve"))
        for text in blocks("server.md", language)
    ]


def serve(root, group):
    return Server(root, "--socket", root / "spamd.sock", "--group", group, "--allow-tell")


def dovecot(stack, root, settings=""):
    """Both users, on a Dovecot that takes mail from Postfix."""
    settings += LMTP.format(queue=postfix_queue(root))
    server = stack.enter_context(Dovecot(special_use={"Junk": "\\Junk", "Trash": "\\Trash"}, settings=settings))
    stack.callback(lambda: print(server.log()))
    users = [ImapUser(server, name) for name in (ALICE, BOB)]
    for user in users:
        stack.callback(user.close)
    return users


def arrived(user, topic, number):
    (held,) = eventually(lambda: [held for held in user.messages() if marker(topic, number) in held.raw])
    return held.folder, re.findall(rb"(?m)^X-Spam-Status: (\w+)", held.raw)


def test_a_drag_over_imap_teaches_that_user_alone_through_postfix_and_dovecot(root):
    (root / "sieve").mkdir()
    shutil.chown(root / "sieve", "dovecot")
    for text in recipes("sh", root)[:2] + recipes("sieve", root):
        path = root / "sieve" / re.search(r"(?m)^# (\S+)$", text)[1]
        path.write_text(text)
        path.chmod(0o755)
    with ExitStack() as stack:
        alice, bob = dovecot(stack, root, recipes("dovecot", root)[0])
        smtp = stack.enter_context(postfix(root, recipes("postfix", root)[0]))
        with serve(root, "dovecot") as server:
            smtp.send(LETTER, ALICE, BOB)
            assert arrived(alice, "garden", 1) == arrived(bob, "garden", 1) == ("INBOX", [b"No"])
            alice.drag(marker("garden", 1), "Junk")
            for number in (1, 2):
                smtp.send(near_copy(LETTER, number), "Alice@Example.org", BOB)
                assert arrived(alice, "copy", number) == ("Junk", [b"Yes"])
                assert arrived(bob, "copy", number) == ("INBOX", [b"No"])
            alice.drag(marker("copy", 1), "Trash")
            alice.drag(marker("copy", 2), "INBOX")
        log = spamfilterd("log", "--json", home=server.users / ALICE).out
        assert re.findall(r'"(told-\w+|tagged)"', log) == ["told-spam", "tagged", "tagged", "told-ham"]
        smtp.send(near_copy(LETTER, 3), ALICE)
        assert arrived(alice, "copy", 3) == ("INBOX", [])
        alice.drag(marker("copy", 3), "Junk")
        assert alice.where(marker("copy", 3)) == ["Junk"]


def test_postfix_with_spamass_milter(root):
    options = shlex.split(re.search(r'OPTIONS="(.*)"', recipes("sh", root)[2])[1])
    with ExitStack() as stack:
        alice, bob = dovecot(stack, root)
        # Debian's smtpd is confined to the queue's folder, and this one is not.
        smtp = stack.enter_context(postfix(root, "".join(recipes("postfix", root)).replace("unix:/", "unix:")))
        (socket := root / "queue/spamass/spamass.sock").parent.mkdir()
        shutil.chown(socket.parent, "mail")
        command = ["/usr/sbin/spamass-milter", "-p", socket, *options]
        with running(command, root / "milter.log", socket.exists, user="mail", group="mail", extra_groups=[]):
            with serve(root, "mail") as server:
                server.tell(ALICE, LETTER)
                for number, name in enumerate((ALICE, BOB)):
                    smtp.send(near_copy(LETTER, number), name)
                assert (arrived(alice, "copy", 0)[1], arrived(bob, "copy", 1)[1]) == ([b"Yes"], [b"No"])
                assert b"X-Spam-Flag: YES" in alice.messages()[0].raw
                smtp.send(near_copy(LETTER, 2), ALICE, BOB)
                assert arrived(bob, "copy", 2)[1] == [b"No"]
            smtp.send(near_copy(LETTER, 3), ALICE)
            assert arrived(alice, "copy", 3) == ("INBOX", [])
        smtp.send(near_copy(LETTER, 4), ALICE)
        assert arrived(alice, "copy", 4) == ("INBOX", [])


def test_exim(root):
    def tags(smtp, number, *recipients):
        smtp.send(b"X-Spam-Flag: YES\n" + near_copy(LETTER, number), *recipients)
        spooled = (path.read_bytes() for path in root.glob("spool/input/*-H"))
        (head,) = (head for head in spooled if marker("copy", number) in head)
        return re.findall(rb"(?m)^\d+  X-Spam-(\w+): \S", head)  # a removed field has a star after its length

    with exim(root, *recipes("exim", root)) as smtp:
        with serve(root, "Debian-exim") as server:
            server.tell(ALICE, LETTER)
            assert tags(smtp, 1, ALICE) == [b"Score", b"Flag"]
            assert tags(smtp, 2, BOB) == tags(smtp, 3, ALICE, BOB) == [b"Score"]
        assert tags(smtp, 4, ALICE) == []
