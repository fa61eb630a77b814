"""What the Sent folders tell: who the user is, whom they write to, and which messages are theirs."""

from collections.abc import Iterable, Sequence

from spamfilterd.store.database import Database


class Contacts:
    def __init__(self, db: Database) -> None:
        self.db = db

    def note_sent(self, own: Iterable[str], recipients: Iterable[str], message_ids: Iterable[str]) -> None:
        kinds = {"own": own, "recipient": recipients, "message-id": message_ids}
        rows = [(kind, value) for kind, values in kinds.items() for value in values]
        self.db.executemany("INSERT OR IGNORE INTO contacts VALUES (?, ?)", rows)

    def any(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM contacts LIMIT 1"))

    def is_correspondent(self, address: str) -> bool:
        """The user's own address never is: spam forges it more than any other."""
        rows = self.db.execute("SELECT kind FROM contacts WHERE kind IN ('own', 'recipient') AND value = ?", (address,))
        return rows.fetchall() == [("recipient",)]

    def sent_any(self, message_ids: Sequence[str]) -> bool:
        return bool(self.db.rows_in("SELECT 1 FROM contacts WHERE kind = 'message-id' AND value IN ({})", message_ids))
