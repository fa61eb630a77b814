"""A private Postfix and a private Exim on loopback. Neither can send mail anywhere else, and both need root."""

import contextlib
import os
import shutil
import signal
import smtplib
import subprocess
from pathlib import Path

from tests.support.cli import eventually
from tests.support.cyrus import UNPACKED
from tests.support.dovecot import HOST, free_ports

POSTFIX_SETTINGS = """
compatibility_level = 3.6
queue_directory = {root}/queue
data_directory = {root}/data
daemon_directory = {programs}/usr/lib/postfix/sbin
shlib_directory = {programs}/usr/lib/postfix
meta_directory = {root}
import_environment = MAIL_CONFIG MAIL_LOGTAG TZ LANG=C LD_LIBRARY_PATH POSTLOG_SERVICE POSTLOG_HOSTNAME
maillog_file = /dev/stdout
mail_owner = mail
setgid_group = daemon
myhostname = mail.example.org
mydestination =
alias_maps =
inet_protocols = ipv4
smtpd_peername_lookup = no
default_transport = error
relay_transport = error
virtual_mailbox_domains = example.org
"""
POSTFIX_SERVICES = """
{host}:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
error unix - - n - - error
retry unix - - n - - error
proxymap unix - - n - - proxymap
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
lmtp unix - - n - - lmtp
postlog unix-dgram n - n - 1 postlogd
"""
EXIM_CONFIG = """
primary_hostname = mail.example.org
local_interfaces = {host}.{port}
spool_directory = {root}/spool
log_file_path = {root}/spool/%slog
keep_environment =
tls_advertise_hosts =
queue_only
acl_smtp_rcpt = accept
acl_smtp_data = data
{settings}
begin acl
data:
{acl}
accept
"""


@contextlib.contextmanager
def running(command, log, is_ready, **options):
    """A program and everything that it starts, until the end of the block."""
    with open(log, "ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, process_group=0, **options)
    try:
        eventually(lambda: process.poll() is not None or is_ready())
        assert process.poll() is None
        yield
    except BaseException:
        print(Path(log).read_text())
        raise
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Smtp:
    def __init__(self):
        assert os.getuid() == 0, "Postfix and Exim start only as root"
        self.port = free_ports()[0]

    def greets(self):
        with contextlib.suppress(OSError), self._connect():
            return True

    def send(self, raw, *recipients):
        with self._connect() as client:
            assert not client.sendmail("sender@example.net", recipients, raw.replace(b"\n", b"\r\n"))

    def _connect(self):
        return smtplib.SMTP(HOST, self.port, local_hostname="client.example.net", timeout=60)


def postfix_queue(root):
    """Makes the queue's folders, in which Dovecot and a milter put their sockets."""
    for name in ("incoming", "active", "deferred", "defer", "bounce", "corrupt", "hold", "private", "public", "pid"):
        (root / "queue" / name).mkdir(parents=True)
        shutil.chown(root / "queue" / name, "mail")
    (root / "data").mkdir()
    shutil.chown(root / "data", "mail")
    return root / "queue"


@contextlib.contextmanager
def postfix(root, settings):
    smtp, programs = Smtp(), UNPACKED / "postfix"
    (root / "main.cf").write_text(POSTFIX_SETTINGS.format(root=root, programs=programs) + settings)
    (root / "master.cf").write_text(POSTFIX_SERVICES.format(host=HOST, port=smtp.port))
    for name in ("main.cf", "master.cf"):
        os.utime(root / name, (0, 0))  # Postfix waits for a file that is under two seconds old
    command = [programs / "usr/lib/postfix/sbin/master", "-c", root, "-d"]
    with running(command, root / "log", smtp.greets, env={"LD_LIBRARY_PATH": str(programs / "usr/lib/postfix")}):
        yield smtp


@contextlib.contextmanager
def exim(root, settings, acl):
    """It leaves all mail in root/spool/input."""
    smtp = Smtp()
    (root / "spool").mkdir()
    shutil.chown(root / "spool", "Debian-exim")
    (root / "exim.conf").write_text(
        EXIM_CONFIG.format(root=root, host=HOST, port=smtp.port, settings=settings, acl=acl)
    )
    command = [UNPACKED / "exim4-daemon-heavy/usr/sbin/exim4", "-C", root / "exim.conf", "-bdf"]
    with running(command, root / "log", smtp.greets):
        yield smtp
