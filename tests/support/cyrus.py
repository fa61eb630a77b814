"""A private Cyrus on loopback, which ImapUser can use in place of Dovecot."""

import contextlib
import grp
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from imapclient import IMAPClient

from tests.support.dovecot import HOST, SEARCH_PATH, free_ports, greets

TOOLS = Path("/usr/lib/cyrus/bin")
UNPACKED = Path("/var/cache/spamfilterd-tests")  # by scripts/system-packages

SERVICES = """
START {{
  recover cmd="{tools}/ctl_cyrusdb -C {root}/imapd.conf -r"
}}
SERVICES {{
  imap cmd="{servers}/imapd -C {root}/imapd.conf" listen="{host}:{port}" proto="tcp4" prefork=1
}}
DAEMON {{
  idled cmd="{servers}/idled -C {root}/imapd.conf"
}}
"""
SETTINGS = """
configdirectory: {root}/state
defaultpartition: default
partition-default: {root}/mail
servername: example.org
virtdomains: userid
defaultdomain: example.org
admins: admin
allowplaintext: yes
sasl_pwcheck_method: auxprop
sasl_auxprop_plugin: sasldb
sasl_sasldb_path: {root}/passwords
sasl_mech_list: PLAIN
autocreate_quota: 0
altnamespace: {modern}
unixhierarchysep: {modern}
"""


class Cyrus:
    """A context manager. Folders are named as Lists/Python or, if not `modern`, as INBOX.Lists.Python."""

    host, password, ca_file = HOST, "correct horse", None

    def __init__(self, *, modern):
        servers = [path.parent for path in (*TOOLS.glob("imapd"), *UNPACKED.glob(f"*{TOOLS}/imapd"))]
        assert servers, "the tests need Cyrus: run scripts/system-packages"
        self.root = Path(tempfile.mkdtemp(prefix="cyrus", dir="/tmp"))
        self.prefix, self.separator = ("", "/") if modern else ("INBOX.", ".")
        self.port = free_ports()[0]
        self._owner = pwd.getpwnam("cyrus") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        places = {"root": self.root, "tools": TOOLS, "servers": max(servers), "host": HOST, "port": self.port}
        (self.root / "cyrus.conf").write_text(SERVICES.format(**places))
        (self.root / "imapd.conf").write_text(SETTINGS.format(root=self.root, modern="yes" if modern else "no"))
        for folder in ("mail", "state/db", "state/socket"):
            (self.root / folder).mkdir(parents=True)
        for path in (self.root, *self.root.rglob("*")):
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def __enter__(self):
        files = ["-C", self.root / "imapd.conf", "-M", self.root / "cyrus.conf", "-p", self.root / "master.pid"]
        owner = {"CYRUS_USER": self._owner.pw_name, "CYRUS_GROUP": grp.getgrgid(self._owner.pw_gid).gr_name}
        with open(self.root / "log", "ab") as log:
            self._process = subprocess.Popen(
                [TOOLS / "master", "-D", *files],
                cwd=self.root,
                env=os.environ | owner,
                user=self._owner.pw_uid,
                group=self._owner.pw_gid,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if not greets(self._process, self.port):
            log = (self.root / "log").read_text(errors="replace")
            self.__exit__()
            raise RuntimeError(f"Cyrus did not start:\n{log}")
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self.root, ignore_errors=True)

    def add_user(self, name):
        program, (local, _, domain) = shutil.which("saslpasswd2", path=SEARCH_PATH), name.partition("@")
        command = [program, "-c", "-p", "-f", self.root / "passwords", "-u", domain, local]
        subprocess.run(command, input=self.password.encode(), user=self._owner.pw_uid, check=True, timeout=60)

    def reset_uidvalidity(self, user, folder="INBOX"):
        """Deletes the account and puts its mail back, as a restore does. Every folder is renumbered."""
        saved = {}
        with self._logged_in(user) as client:
            for _, _, name in client.list_folders():
                client.select_folder(name, readonly=True)
                saved[name] = client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS", "INTERNALDATE"]).values()
        self.add_user("admin@example.org")
        with self._logged_in("admin@example.org") as admin:
            account = f"user{self.separator}{user.partition('@')[0]}"
            admin.setacl(account, "admin", "lrswipkxtea")
            admin.delete_folder(account)
        with self._logged_in(user) as client:
            for name, messages in saved.items():
                if name != "INBOX":
                    client.create_folder(name)
                for data in messages:
                    client.append(name, data[b"BODY[]"], set(data[b"FLAGS"]) - {b"\\Recent"}, data[b"INTERNALDATE"])

    @contextlib.contextmanager
    def _logged_in(self, user):
        with IMAPClient(self.host, self.port, ssl=False, timeout=60) as client:
            client.login(user, self.password)
            yield client
