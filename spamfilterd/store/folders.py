"""The folders of each account, by number. A folder that becomes Junk, or stops being Junk, gets another number."""

from spamfilterd.store.database import Database


class Folders:
    def __init__(self, db: Database) -> None:
        self.db = db

    def of(self, account: str) -> dict[tuple[str, bool], int]:
        """Numbers by name and by whether the folder is Junk. Those that have vanished are among them."""
        rows = self.db.execute("SELECT name, junk, id FROM folders WHERE account = ?", (account,))
        return {(name, bool(junk)): number for name, junk, number in rows}

    def add(self, account: str, name: str, junk: bool) -> int:
        query = "INSERT INTO folders (account, name, junk) VALUES (?, ?, ?)"
        return self.db.execute(query, (account, name, junk)).lastrowid or 0

    def is_listed(self, folder: int) -> bool:
        """Whether its earlier contents are known, so that an unknown key is an arrival."""
        return bool(self.db.value("SELECT listed FROM folders WHERE id = ?", folder))

    def set_listed(self, folder: int, listed: bool = True) -> None:
        self.db.execute("UPDATE folders SET listed = ? WHERE id = ?", (listed, folder))
