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

    def forget(self, addresses: Iterable[str]) -> None:
        """They are never correspondents again, whatever is found in Sent."""
        with self.db.transaction():
            self.db.executemany("INSERT OR IGNORE INTO contacts VALUES ('forgotten', ?)", zip(addresses))

    def clear(self) -> None:
        """Drops what Sent has told. Those who were forgotten stay so."""
        self.db.execute("DELETE FROM contacts WHERE kind != 'forgotten'")

    def own(self) -> set[str]:
        return self._of_kind("own")

    def correspondents(self) -> set[str]:
        return self._of_kind("recipient") - self.own() - self._of_kind("forgotten")

    def _of_kind(self, kind: str) -> set[str]:
        return {value for (value,) in self.db.execute("SELECT value FROM contacts WHERE kind = ?", (kind,))}

    def is_forgotten(self, address: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM contacts WHERE kind = 'forgotten' AND value = ?", address))

    def any(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM contacts LIMIT 1"))

    def is_correspondent(self, address: str) -> bool:
        """The user's own address never is: spam forges it more than any other."""
        query = "SELECT kind FROM contacts WHERE kind IN ('own', 'recipient', 'forgotten') AND value = ?"
        return self.db.execute(query, (address,)).fetchall() == [("recipient",)]

    def sent_among(self, message_ids: Sequence[str]) -> set[str]:
        query = "SELECT value FROM contacts WHERE kind = 'message-id' AND value IN ({})"
        return {message_id for (message_id,) in self.db.rows_in(query, message_ids)}

    def cited_by_spam(self) -> set[str]:
        """The Message-IDs from Sent that were cited by what the user called spam."""
        return {message_id for (message_id,) in self.db.execute("SELECT message_id FROM spam_citations")}
