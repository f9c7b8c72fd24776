"""The `Index` of a store's folder: SQLite's full-text index."""

import json
from collections.abc import Iterable

import polars as pl

from eventlens.query.listing import FEW_EVENTS, WORTH_LISTING
from eventlens.query.search.index import AllOf, Term, Words
from eventlens.store.large import is_large
from eventlens.store.snapshot import Snapshot

MATCHES = "SELECT rowid FROM search WHERE search MATCH ?"
STORY_MATCHES = "SELECT rowid FROM story_search WHERE story_search MATCH ?"
LEADING_MATCHES = "SELECT rowid FROM leading WHERE leading MATCH ?"
# An event's top tags and entities, joined by commas.
MARKS = "tags || ',' || substr(terms, 1, instr(terms, ';') - 1)"


class SqliteIndex:
    def __init__(self, store: Snapshot, table: str = "search") -> None:
        """A large store also has the `table` "leading", of its most significant events."""
        self._store, self._db, self._table = store, store.db, table
        self._db.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms "
            f"USING fts5vocab(main, {table}, row)"
        )
        self._matches = f"SELECT rowid FROM {table} WHERE {table} MATCH ?"
        self.events = store.runs(last=1)[0].counts.events

    def types(self) -> list[str]:
        query = f"SELECT DISTINCT type FROM {'digest' if is_large(self._db) else 'events'}"
        return self._store.cached("types", lambda: [name for (name,) in self._db.execute(query)])

    def holds(self, term: str) -> bool:
        return bool(self.ids(Term(term), 1))

    def holding(self, terms: Iterable[str]) -> set[str]:
        return set(filter(self.holds, terms))

    def count(self, words: Words) -> int:
        query = f"SELECT count(*) FROM ({self._matches})"
        return int(self._db.execute(query, [as_fts(words)]).fetchone()[0])

    def ids(self, words: Words, most: int = -1) -> set[int]:
        return {id for (id,) in self._db.execute(f"{self._matches} LIMIT ?", [as_fts(words), most])}

    def marks(self, events: Iterable[int]) -> list[tuple[int, str | None, str]]:
        return self._db.execute(
            f"SELECT id, place, {MARKS} FROM events "
            "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY significance DESC, id",
            [json.dumps(list(events))],
        ).fetchall()

    def foremost(self, words: Words, most: int) -> pl.DataFrame:
        order = f"{WORTH_LISTING} DESC, significance DESC, id"
        read = FEW_EVENTS if is_large(self._db) else -1
        clauses = f"WHERE id IN ({self._matches} LIMIT {read}) ORDER BY {order} LIMIT ?"
        table = "digest" if self._table == "leading" else "events"
        return self._store.events(clauses, [as_fts(words), most], table)

    def completions(self, prefix: str, most: int) -> list[str]:
        rows = self._db.execute(
            f"SELECT term FROM {self._table}_terms WHERE term >= ? AND term < ? "
            "ORDER BY doc DESC, term LIMIT ?",
            [prefix, prefix + "\U0010ffff", most],
        )
        return [term for (term,) in rows]


def as_fts(words: Words) -> str:
    """In the syntax of FTS5. In quotes, no word is an operator."""
    if isinstance(words, Term):
        return '"' + words.text.replace('"', '""') + '"' + "*" * words.prefix
    joiner = " AND " if isinstance(words, AllOf) else " OR "
    return f"({joiner.join(map(as_fts, words.parts))})"
