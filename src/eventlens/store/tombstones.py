"""What streams deleted, as hashes alone, so that reading a post again does not bring it back."""

import json
import sqlite3
from collections.abc import Iterable
from hashlib import blake2b

import polars as pl

from eventlens.read.model import DELETED
from eventlens.read.streams.deletes import ACCOUNT_MARKS, POSTS_ONLY

# Kept apart from the account's delete, which stands when its privacy ends.
_PRIVATE = "!private"


def record(db: sqlite3.Connection, deleted: pl.DataFrame, run: int) -> None:
    """Only the delete of a single post notes its `run`. What holds for an account never expires."""
    rows = [
        (
            _hash(_PRIVATE if id is None and until >= POSTS_ONLY else id, user),
            until,
            None if id is None or id in ACCOUNT_MARKS else run,
        )
        for id, user, until in deleted.rows()
    ]
    if rows:
        db.executemany(
            "INSERT INTO tombstones VALUES (?, ?, ?) ON CONFLICT (hash) "
            "DO UPDATE SET until = max(until, excluded.until), run = excluded.run",
            rows,
        )


def forget_posts(db: sqlite3.Connection, run: int) -> None:
    """Drop the deletes of single posts that came before this `run`."""
    db.execute("DELETE FROM tombstones WHERE run < ?", [run])


def recall(db: sqlite3.Connection, posts: pl.DataFrame, users: Iterable[str]) -> pl.DataFrame:
    """The deletes on record that name any of these posts, their authors or these `users`."""
    if not db.execute("SELECT 1 FROM tombstones LIMIT 1").fetchone():
        return DELETED.to_frame()
    names = {(None, user) for user in users} | {
        name
        for id, user in posts.select("id", "user").rows()
        for name in ((id, user), (id, None), (None, user))
    }
    accounts = {user for _, user in names if user}
    hashed = {_hash(*name): name for name in names}
    hashed |= {_hash(_PRIVATE, user): (None, user) for user in accounts}
    hashed |= {_hash(mark, user): (mark, user) for user in accounts for mark in ACCOUNT_MARKS}
    query = "SELECT hash, until FROM tombstones WHERE hash IN (SELECT value FROM json_each(?))"
    found = db.execute(query, [json.dumps(list(hashed))])
    return pl.DataFrame([(*hashed[hash], until) for hash, until in found], DELETED, orient="row")


def _hash(id: str | None, user: str | None) -> int:
    digest = blake2b(f"{id or ''}\0{user or ''}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
