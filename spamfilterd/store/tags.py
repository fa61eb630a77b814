"""The messages that `classify` tagged as spam on their way in, and where each was first found afterwards."""

from typing import NamedTuple

from spamfilterd.store.database import Database

KEPT_FOR = 180 * 86400.0  # seconds
RECIPE_UNCHANGED_FOR = 30 * 86400.0


class Tag(NamedTuple):
    at: float
    margin: float  # the score less the spam cut


class Filing(NamedTuple):
    """Where tagged spam was first found, at about the time of one such message."""

    in_junk: int
    beside_it: int  # in its own folder, itself included
    straight: int  # those of them that cannot have been in Junk


class Tags:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, identity: bytes, tag: Tag) -> None:
        self.db.execute("INSERT OR REPLACE INTO tags (identity, at, margin) VALUES (?, ?, ?)", (identity, *tag))
        self.db.execute("DELETE FROM tags WHERE at < ?", (tag.at - KEPT_FOR,))

    def get(self, identity: bytes) -> Tag | None:
        row = self.db.execute("SELECT at, margin FROM tags WHERE identity = ?", (identity,)).fetchone()
        return Tag(*row) if row else None

    def found(self, identity: bytes, folder: int, straight: bool) -> None:
        self.db.execute("UPDATE tags SET folder = ?, straight = ? WHERE identity = ?", (folder, straight, identity))

    def filing(self, identity: bytes) -> Filing:
        query = """
            SELECT total(junk), total(other.folder = own.folder), total(other.folder = own.folder AND other.straight)
            FROM tags AS own JOIN tags AS other ON other.at >= own.at - ? JOIN folders ON folders.id = other.folder
            WHERE own.identity = ?"""
        return Filing(*map(int, self.db.execute(query, (RECIPE_UNCHANGED_FOR, identity)).fetchone()))
