"""The words that a search looks for, and what it asks of a full-text index."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import polars as pl


@dataclass(frozen=True)
class Term:
    """A folded word, or several that follow each other."""

    text: str
    prefix: bool = False  # Whether any word that begins so will do.


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Words", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Words", ...]


Words = Term | AllOf | AnyOf


def all_of(parts: Iterable[Words]) -> AllOf:
    return AllOf(tuple(dict.fromkeys(parts)))


def any_of(parts: Iterable[Words]) -> AnyOf:
    return AnyOf(tuple(dict.fromkeys(parts)))


class Index(Protocol):
    """Parsing, expansion and suggestions ask only this, of SQLite or of OpenSearch."""

    @property
    def events(self) -> int: ...
    def types(self) -> list[str]: ...
    def holds(self, term: str) -> bool: ...
    def holding(self, terms: Iterable[str]) -> set[str]:
        """Those of the terms that some event has."""

    def count(self, words: Words) -> int: ...
    def ids(self, words: Words, most: int = -1) -> set[int]: ...
    def marks(self, events: Iterable[int]) -> list[tuple[int, str | None, str]]:
        """Each id, place, and top tags and entities joined by commas, by significance."""

    def foremost(self, words: Words, most: int) -> pl.DataFrame:
        """Events that match: those worth listing first, then by significance."""

    def completions(self, prefix: str, most: int) -> list[str]:
        """The commonest terms that begin with `prefix`."""


def rarity(index: Index, count: int) -> float:
    """The inverse document frequency of what `count` events hold."""
    return math.log((index.events + 1) / (count + 0.5))
