"""A private Dovecot on loopback, with its own config and mail. Any user name logs in and finds an empty mailbox."""

import contextlib
import grp
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from imapclient import imap_utf7

HOST = "127.0.0.1"
SEARCH_PATH = os.environ.get("PATH", "") + ":/usr/sbin:/usr/bin"

CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
listen = {host}
protocols = imap
default_login_user = {login_user}
default_internal_user = {owner.pw_name}
default_internal_group = {group}
first_valid_uid = 1
first_valid_gid = 0
mail_location = {location}
mail_fsync = never
default_vsz_limit = 2G
mail_max_userip_connections = 100
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_username_chars =
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  mechanisms = xoauth2
  args = username_format=anyone {root}/tokens
}}
passdb {{
  driver = passwd-file
  mechanisms = plain
  args = username_format=anyone {root}/passwords
}}
userdb {{
  driver = static
  args = uid={owner.pw_uid} gid={owner.pw_gid} home={root}/mail/%u allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  prefix = {prefix}
  separator = {separator}
{mailboxes}
}}
"""


class Dovecot:
    """Use it as a context manager, or call `start` and at last `close`.

    capabilities: what it advertises after login, such as "IMAP4rev1 IDLE UIDPLUS"
    tls:          STARTTLS on `port` and implicit TLS on `tls_port`, for 127.0.0.1, signed by `ca_file`
    special_use:  folders that every user has, such as {"Bin": "\\Trash"}
    location:     Dovecot's mail_location; `reset_uidvalidity` needs the default
    settings:     more lines of config
    """

    host = HOST
    token = "a-valid-token"

    def __init__(
        self,
        *,
        capabilities=None,
        tls=False,
        prefix="",
        separator="/",
        special_use=None,
        password="correct horse",
        location="maildir:~/Maildir",
        settings="",
    ):
        # Socket paths are short, and as root the mail processes must be able to get here.
        self.root = Path(tempfile.mkdtemp(prefix="dove", dir="/tmp"))
        self.root.chmod(0o755)
        self.prefix, self.separator, self.password = prefix, separator, password
        self.port, self.tls_port = free_ports()
        self.ca_file = str(self.root / "ca.pem") if tls else None
        self._process = None
        as_root = os.getuid() == 0
        self.owner = pwd.getpwnam("dovecot") if as_root else pwd.getpwuid(os.getuid())
        (self.root / "mail").mkdir()
        os.chown(self.root / "mail", self.owner.pw_uid, self.owner.pw_gid)
        (self.root / "passwords").write_text(f"anyone:{{PLAIN}}{password}\n", encoding="utf-8")
        (self.root / "tokens").write_text(f"anyone:{{PLAIN}}{self.token}\n")
        config = CONFIG.format(
            root=self.root,
            host=HOST,
            owner=self.owner,
            login_user="dovenull" if as_root else self.owner.pw_name,
            group=grp.getgrgid(self.owner.pw_gid).gr_name,
            location=location,
            port=self.port,
            tls_port=self.tls_port if tls else 0,
            prefix=prefix,
            separator=separator,
            mailboxes="\n".join(
                f'mailbox "{name}" {{\nspecial_use = {use}\nauto = subscribe\n}}'
                for name, use in (special_use or {}).items()
            ),
        )
        if tls:
            _make_certificates(self.root)
            config += f"ssl = yes\nssl_cert = <{self.root}/server.pem\nssl_key = <{self.root}/server.key\n"
        else:
            config += "ssl = no\n"
        if capabilities:
            config += f"imap_capability = {capabilities}\n"
        (self.root / "dovecot.conf").write_text(f"{config}{settings}\n", encoding="utf-8")
        for name in ("passwords", "tokens", "dovecot.conf"):
            (self.root / name).chmod(0o644)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    def start(self):
        with open(self.root / "log", "ab") as log:
            command = [*self._command("dovecot"), "-F"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        if not greets(self._process, self.port):
            self.stop()
            raise RuntimeError(f"Dovecot did not start:\n{self.log()}")

    def stop(self):
        """Abruptly, with every process that it started. The mail stays."""
        if self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
            (self.root / "run/master.pid").unlink(missing_ok=True)
            while _is_listening(self.port):
                time.sleep(0.005)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def log(self):
        return (self.root / "log").read_text(errors="replace")

    def doveadm(self, *arguments):
        command = [*self._command("doveadm"), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout

    def add_user(self, name):
        """Any name logs in here."""

    def maildir(self, user, folder="INBOX"):
        """Where a folder lies on disk."""
        top = self.root / "mail" / user / "Maildir"
        return top if folder == "INBOX" else top / ("." + imap_utf7.encode(folder.replace("/", ".")).decode())

    def cut_connections(self, user=None):
        """Drops the sessions of one user, or of all, without a goodbye."""
        for line in self.doveadm("-f", "tab", "who", "-1").splitlines()[1:]:
            name, _, pid, *_ = line.split("\t")
            with contextlib.suppress(ProcessLookupError):
                if user in (None, name) and os.getpgid(int(pid)) == self._process.pid:
                    os.kill(int(pid), signal.SIGKILL)

    def reset_uidvalidity(self, user, folder="INBOX"):
        """Loses the folder's UIDs, as a restore from backup does: they start again at 1. Cuts the user's sessions."""
        self.cut_connections(user)
        place = self.maildir(user, folder)
        for pattern in ("dovecot-uidlist*", "dovecot.index*"):
            for path in place.glob(pattern):
                path.unlink(missing_ok=True)
        for path in self.maildir(user).glob("dovecot.list.index*"):
            path.unlink(missing_ok=True)

    def _command(self, program):
        found = shutil.which(program, path=SEARCH_PATH)
        assert found, "the tests need Dovecot: apt-get install dovecot-imapd"
        return [found, "-c", str(self.root / "dovecot.conf")]


def greets(process, port):
    """Waits for an IMAP server that has just been started."""
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection((HOST, port), timeout=10) as probe:
            if probe.recv(100).startswith(b"* OK"):
                return True
        time.sleep(0.01)
    return False


def free_ports():
    with socket.create_server((HOST, 0)) as first, socket.create_server((HOST, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _make_certificates(root):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30"
    for arguments in (
        "-subj /CN=test-ca -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign",
        "-subj /CN=test-server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        f" -addext subjectAltName=IP:{HOST} -addext basicConstraints=critical,CA:FALSE",
    ):
        subprocess.run(f"{request} {arguments}".split(), cwd=root, check=True, capture_output=True)
