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

    def sent_among(self, message_ids: Sequence[str]) -> set[str]:
        query = "SELECT value FROM contacts WHERE kind = 'message-id' AND value IN ({})"
        return {message_id for (message_id,) in self.db.rows_in(query, message_ids)}

    def cited_by_spam(self) -> set[str]:
        """The Message-IDs from Sent that were cited by what the user called spam."""
        return {message_id for (message_id,) in self.db.execute("SELECT message_id FROM spam_citations")}
