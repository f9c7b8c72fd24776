"""The paper's query expansion: pairs of the tags and entities that the best hits share."""

from typing import NamedTuple

from eventlens.search.index import Index
from eventlens.search.ranking import Hit
from eventlens.store.snapshot import Snapshot


class Pair(NamedTuple):
    shown: tuple[str, str]
    expression: str
    added: frozenset[int]


def find_pairs(
    store: Snapshot, index: Index, tokens: list[str], direct: str, leading: list[Hit]
) -> list[Pair]:
    return []
