"""Events that are alike only because of who took them or where, and so form no series."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from eventlens.base.distances import km_between
from eventlens.query.series.nodes import Node

VENUE_KM = 3
MOST = 0.6
# A word is a series' own if the series has this share of its uses; and a series needs some.
OWN, OWN_WORDS = 0.4, 0.1
# One person's events are always alike, and with more days out a year than this fit any period.
BUSY_DAYS = 20


class FalseSeries:
    """Judges a candidate by the main event of each occurrence. Those must be among `judged`."""

    def __init__(self, nodes: Iterable[Node], words: pl.DataFrame, judged: list[Node]) -> None:
        days = defaultdict(set)
        for node in nodes:
            if node.users < 2:
                days[node.owner].add(node.first)
        self._days = {owner: sorted(own) for owner, own in days.items()}
        self._words = defaultdict(list)
        wanted = words.filter(pl.col("id").is_in([node.id for node in judged]))
        named = words.filter("name").select("id", times=pl.len().over("word"))
        self._times_named = dict(named.iter_rows())
        for id, word, uses in wanted.select("id", "word", "uses").iter_rows():
            self._words[id].append((word, uses))

    def covers(self, main_events: list[Node]) -> bool:
        """Whether there is a plainer reason for these events' likeness than a series."""
        busy = sum(node.users < 2 and self._is_busy(node, len(main_events)) for node in main_events)
        # A landmark is the name of many more small events than these.
        visits = sum(
            n.users < 2 and self._times_named.get(n.id, 0) > 3 * len(main_events)
            for n in main_events
        )
        usual = busy >= MOST * len(main_events) or 2 * visits >= len(main_events)
        return usual or self._lack_own_words(main_events) or _is_one_traveller(main_events)

    def covers_named(self, main_events: list[Node]) -> bool:
        """The same for events that share a name and a period, or draw crowds."""
        return _is_one_traveller(main_events) or (
            is_one_person(main_events) and self._lack_own_words(main_events)
        )

    def _is_busy(self, node: Node, occurrences: int) -> bool:
        days = self._days[node.owner]
        that_year = bisect_right(days, node.first + 182) - bisect_left(days, node.first - 182)
        return that_year - occurrences > BUSY_DAYS

    def _lack_own_words(self, main_events: list[Node]) -> bool:
        """The words of a landmark, and a person's usual tags, are on many other events too."""
        held = Counter(word for node in main_events for word in self._words[node.id])
        own = [
            n >= OWN * uses for (_, uses), n in held.items() if n >= max(2, len(main_events) / 3)
        ]
        return sum(own) < max(1, OWN_WORDS * len(own))


def at_one_venue(nodes: list[Node]) -> bool:
    places = [(n.lat, n.lon) for n in nodes if n.lat is not None and n.lon is not None]
    near = sum(km_between(*places[len(places) // 2], *place) < VENUE_KM for place in places)
    return near >= MOST * len(places)


def is_one_person(nodes: list[Node]) -> bool:
    """Events with no user may be that person's too."""
    return all(node.users < 2 for node in nodes) and len({n.owner for n in nodes} - {None}) < 2


def _is_one_traveller(nodes: list[Node]) -> bool:
    """One person who takes the same words wherever they go."""
    return is_one_person(nodes) and not at_one_venue(nodes)
