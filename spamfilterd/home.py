"""Where a user's files live. The fast path of `classify` imports this, so it uses `os` alone."""

import os

SITE_FILE = "site"  # in the home of a user of `serve`, it names the folder of all those homes


class Home:
    """The config and data folders.

    They are found from HOME alone: procmail and Sieve drop the XDG variables, which would split one model in two.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("SPAMFILTERD_HOME")
        self.folder = os.fspath(chosen) if chosen else None  # as given by --home
        self.config_folder = os.path.abspath(os.path.expanduser(chosen or "~/.config/spamfilterd"))
        self.data_folder = os.path.abspath(os.path.expanduser(chosen or "~/.local/state/spamfilterd"))
        self.config = os.path.join(self.config_folder, "config.toml")
        self.rules = os.path.join(self.config_folder, "rules.toml")

    @property
    def database(self) -> str:
        return self.data("mail.sqlite")

    @property
    def socket(self) -> str:
        return self.data("spamd.sock")

    def data(self, name: str) -> str:
        return os.path.join(self.data_folder, name)


def site_of(config_folder: str) -> Home | None:
    """The home whose config and rules lie beneath those in this folder, if it has one."""
    try:
        with open(os.path.join(config_folder, SITE_FILE), "rb") as file:
            return Home(os.fsdecode(file.read().removesuffix(b"\n")) or config_folder)
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        return None


def file_stamp(path: str) -> int:
    """Changes whenever the file does. 0 if there is none."""
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return 0
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def bundled(name: str) -> str:
    """A file from models/, rules/ or systemd/: inside the package in a wheel, beside it in a checkout."""
    package = os.path.dirname(__file__)
    installed = os.path.join(package, "bundled", name)
    return installed if os.path.exists(installed) else os.path.join(os.path.dirname(package), name)
