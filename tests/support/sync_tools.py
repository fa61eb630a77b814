"""Real mbsync and offlineimap, keeping a Maildir in step with an ImapUser's account."""

import subprocess

from spamfilterd.config import Account


class Mbsync:
    """`channel` and `near` are lines of config, for the channel and for the Maildir."""

    def __init__(self, user, folder, channel="Patterns *\nCreate Near\nSyncState *", near=""):
        server = user.dovecot
        self.path, self._config = folder / "Mail", folder / "mbsyncrc"
        self.path.mkdir(exist_ok=True)
        self.account = Account(maildir=str(self.path))
        self._config.write_text(
            f'IMAPStore far\nHost {server.host}\nPort {server.port}\nUser {user.name}\nPass "{server.password}"\n'
            "SSLType None\nAuthMechs LOGIN\n\n"
            f"MaildirStore near\nPath {self.path}/\nInbox {self.path}/INBOX\nSubFolders Verbatim\n{near}\n\n"
            f"Channel all\nFar :far:\nNear :near:\nExpunge Both\n{channel}\n"
        )

    def run(self, check=True):
        subprocess.run(["mbsync", "-q", "-c", str(self._config), "all"], check=check, timeout=120)


class Offlineimap:
    """`general` and `remote` are lines of config. It lies in `folder` as .offlineimaprc."""

    def __init__(self, user, folder, general="", remote=""):
        server = user.dovecot
        self.path, self._config = folder / "Mail", folder / ".offlineimaprc"
        self.account = Account(maildir=str(self.path))
        self._config.write_text(
            f"[general]\naccounts = home\n{general}\n"
            "[Account home]\nlocalrepository = near\nremoterepository = far\n"
            f"[Repository near]\ntype = Maildir\nlocalfolders = {self.path}\n"
            f"[Repository far]\ntype = IMAP\nremotehost = {server.host}\nremoteport = {server.port}\n"
            f"remoteuser = {user.name}\nremotepass = {server.password}\nssl = no\nstarttls = no\n{remote}\n"
        )

    def run(self, check=True):
        # Its own warnings are not ours to fail on.
        command = ["env", "PYTHONWARNINGS=", "offlineimap", "-o", "-u", "quiet", "-c", str(self._config)]
        subprocess.run(command, check=check, timeout=120)
