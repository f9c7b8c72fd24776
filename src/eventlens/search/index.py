"""The store's full-text index, as the rest of the search sees it."""

import math
from collections.abc import Iterable

from eventlens.store.snapshot import Snapshot

MATCHES = "SELECT rowid FROM search WHERE search MATCH ?"


class Index:
    def __init__(self, store: Snapshot) -> None:
        self._db = store.db
        self._db.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(main, search, row)"
        )
        self.events: int = self._db.execute("SELECT count(*) FROM search_docsize").fetchone()[0]

    def holds(self, term: str) -> bool:
        return self._db.execute(f"{MATCHES} LIMIT 1", [quote(term)]).fetchone() is not None

    def count(self, expression: str) -> int:
        return int(
            self._db.execute(f"SELECT count(*) FROM ({MATCHES})", [expression]).fetchone()[0]
        )

    def rarity(self, count: int) -> float:
        """The inverse document frequency of what `count` events hold."""
        return math.log((self.events + 1) / (count + 0.5))

    def completions(self, prefix: str, most: int) -> list[str]:
        """The commonest terms that begin with `prefix`."""
        rows = self._db.execute(
            "SELECT term FROM vocabulary WHERE term >= ? AND term < ? "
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
