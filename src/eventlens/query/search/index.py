"""The store's full-text index, as the rest of the search sees it."""

import json
import math
from collections.abc import Iterable

import polars as pl

from eventlens.query.listing import FEW_EVENTS, WORTH_LISTING
from eventlens.store.large import is_large
from eventlens.store.snapshot import Snapshot

MATCHES = "SELECT rowid FROM search WHERE search MATCH ?"
LEADING_MATCHES = "SELECT rowid FROM leading WHERE leading MATCH ?"
# An event's top tags and entities, joined by commas.
MARKS = "tags || ',' || substr(terms, 1, instr(terms, ';') - 1)"


class Index:
    """Queries, expansion and suggestions ask only this, so that a server can stand in."""

    def __init__(self, store: Snapshot, table: str = "search") -> None:
        """A large store also has the `table` "leading", of its most significant events."""
        self._store, self._db, self._table = store, store.db, table
        self._db.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms "
            f"USING fts5vocab(main, {table}, row)"
        )
        self._matches = f"SELECT rowid FROM {table} WHERE {table} MATCH ?"
        self.events = store.runs(last=1)[0].counts.events

    def holds(self, term: str) -> bool:
        return self._db.execute(f"{self._matches} LIMIT 1", [quote(term)]).fetchone() is not None

    def holding(self, terms: Iterable[str]) -> set[str]:
        return set(filter(self.holds, terms))

    def count(self, expression: str) -> int:
        return int(
            self._db.execute(f"SELECT count(*) FROM ({self._matches})", [expression]).fetchone()[0]
        )

    def ids(self, expression: str, most: int = -1) -> set[int]:
        return {id for (id,) in self._db.execute(f"{self._matches} LIMIT ?", [expression, most])}

    def marks(self, events: Iterable[int]) -> list[tuple[int, str | None, str]]:
        """The id, place and `MARKS` of these events, the most significant first."""
        return self._db.execute(
            f"SELECT id, place, {MARKS} FROM events "
            "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY significance DESC, id",
            [json.dumps(list(events))],
        ).fetchall()

    def foremost(self, expression: str, most: int) -> pl.DataFrame:
        """Events that match: those worth listing first, then by significance."""
        order = f"{WORTH_LISTING} DESC, significance DESC, id"
        read = FEW_EVENTS if is_large(self._db) else -1
        clauses = f"WHERE id IN ({self._matches} LIMIT {read}) ORDER BY {order} LIMIT ?"
        table = "digest" if self._table == "leading" else "events"
        return self._store.events(clauses, [expression, most], table)

    def rarity(self, count: int) -> float:
        """The inverse document frequency of what `count` events hold."""
        return math.log((self.events + 1) / (count + 0.5))

    def completions(self, prefix: str, most: int) -> list[str]:
        """The commonest terms that begin with `prefix`."""
        rows = self._db.execute(
            f"SELECT term FROM {self._table}_terms WHERE term >= ? AND term < ? "
            "ORDER BY doc DESC, term LIMIT ?",
            [prefix, prefix + "\U0010ffff", most],
        )
        return [term for (term,) in rows]


def quote(term: str) -> str:
    """Terms are letters, marks and digits, and in quotes none of them is an operator."""
    return f'"{term}"'


def all_of(expressions: Iterable[str]) -> str:
    return f"({' AND '.join(dict.fromkeys(expressions))})"


def any_of(expressions: Iterable[str]) -> str:
    return f"({' OR '.join(dict.fromkeys(expressions))})"
