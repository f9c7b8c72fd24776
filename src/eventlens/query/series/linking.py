"""Which subjects are series. A shared name is not enough: a landmark has one too."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import polars as pl

from eventlens.base.distances import km_between
from eventlens.query.series.false_series import FalseSeries, at_one_venue, is_one_person
from eventlens.query.series.nodes import Node
from eventlens.query.series.pairs import SOON_DAYS, group_alike
from eventlens.query.series.periods import SHARE, find_period
from eventlens.query.series.regrouping import refine
from eventlens.query.series.subjects import Subject, find_subjects, list_mentions, list_words

LOCAL_KM = 100
FEW_LOCALITIES, MOST_LOCALITIES = 3, 40
LONGEST_DAYS, DRIFT_DAYS = 21, 60
# Events so many days apart are one occurrence.
PAUSE_DAYS = 1
CHANCE = 0.01

Occurrence = list[Node]


@dataclass
class Chain:
    period: str | None
    occurrences: list[Occurrence]

    @property
    def nodes(self) -> list[Node]:
        return list(chain(*self.occurrences))


def link_events(events: pl.DataFrame) -> list[Chain]:
    """The series among the events of `read_events`. An event is in one at most."""
    events = events.filter(pl.col("last") - pl.col("first") <= LONGEST_DAYS)
    if events.is_empty():
        return []
    # A few wrong clocks must not stretch the time in which things can coincide.
    day = events["day"]
    span = max((day[len(day) * 19 // 20] - day[len(day) // 20]) / 0.9, 30)
    nodes = {node.id: node for node in map(Node._make, events.select(Node._fields).iter_rows())}
    mentions = list_mentions(events)
    words = list_words(events, mentions)
    subjects = find_subjects(events, mentions, nodes)
    named = [found for subject in subjects for found in _by_name(subject, span)]
    named.sort(key=lambda one: (not one.period, -_people(one.nodes)))
    members = refine(group_alike(events, words), events, words)
    groups = members.sort("group", "id").group_by("group", maintain_order=True).agg("id")["id"]
    grouped = [_as_occurrences([nodes[id] for id in ids]) for ids in groups.to_list()]
    alike = [_classify(occurrences, span) for occurrences in grouped if len(occurrences) > 1]
    false_series = FalseSeries(
        nodes.values(), words, [node for one in (*named, *alike) for node in one.nodes]
    )
    named = [one for one in named if not false_series.covers_named(_main_events(one.occurrences))]
    alike = [
        one
        for one in alike
        if not (_is_drift(one) or false_series.covers(_main_events(one.occurrences)))
    ]
    candidates = [one for one in (*named, *alike) if _comes_back(one)]
    return [one for one in _reconcile(candidates, span) if _comes_back(one)]


def _comes_back(found: Chain) -> bool:
    """A tour or a strike just goes on, and a story is told once however long it lasts."""
    gaps = [later[0].first - earlier[0].last for earlier, later in pairwise(found.occurrences)]
    stories = {node.story for node in _main_events(found.occurrences)}
    return bool(found.period) or (max(gaps, default=0) >= SOON_DAYS and len(stories) > 1)


def _is_drift(found: Chain) -> bool:
    """With no period and no crowds, likeness leads from one event to the next without end."""
    main_events = _main_events(found.occurrences)
    if found.period or 3 * sum(node.users > 1 for node in main_events) >= len(main_events):
        return False
    return len(main_events) > 2 and (
        is_one_person(main_events) or main_events[-1].first - main_events[0].last > DRIFT_DAYS
    )


def _main_events(occurrences: list[Occurrence]) -> list[Node]:
    return [nodes[0] for nodes in occurrences]


def _reconcile(candidates: list[Chain], span: float) -> list[Chain]:
    """The first candidate for an event has it. A later one may add events to that series."""
    chains: list[Chain] = []
    taken: dict[int, int] = {}
    for candidate in candidates:
        free = [node for node in candidate.nodes if node.id not in taken]
        known = Counter(taken[node.id] for node in candidate.nodes if node.id in taken)
        number, overlap = known.most_common(1)[0] if known else (len(chains), 0)
        if 3 * overlap >= len(candidate.occurrences):
            chains[number] = _extended(chains[number], free, span)
        else:
            number = len(chains)
            chains.append(_classify(_as_occurrences(free), span) if known else candidate)
        taken.update((node.id, number) for node in chains[number].nodes)
    return chains


def _extended(known: Chain, free: list[Node], span: float) -> Chain:
    if not free:
        return known
    ids = {node.id for node in known.nodes}
    wider = _classify(_as_occurrences(known.nodes + free), span)
    keeps_period = known.period in (None, wider.period) and ids <= {node.id for node in wider.nodes}
    return wider if keeps_period else known


def _classify(occurrences: list[Occurrence], span: float) -> Chain:
    """What events that belong together amount to."""
    return _periodic(occurrences, span, math.inf) or Chain(None, occurrences)


def _periodic(occurrences: list[Occurrence], span: float, chance: float) -> Chain | None:
    if len(occurrences) < 3:
        return None
    people = [_people(nodes) for nodes in occurrences]
    run = find_period([nodes[0].day for nodes in occurrences], people, span)
    if run and run.chance < chance:
        return Chain(run.period.name, [occurrences[at] for at in run.kept])
    return None


def _people(nodes: Iterable[Node]) -> int:
    """One person's many small events count once, and those with no user may be that person's."""
    nodes = list(nodes)
    alone = {node.owner for node in nodes if node.users == 1}
    return max(len(alone) + sum(node.users for node in nodes if node.users > 1), 1)


def _by_name(subject: Subject, span: float) -> Iterator[Chain]:
    for nodes in _localities(subject):
        could_be = len(nodes) > 2 or all(node.users > 1 for node in nodes)
        if could_be and len(occurrences := _as_occurrences(nodes)) > 1:
            found = _periodic(occurrences, span, CHANCE) or _recurring_crowds(
                occurrences, subject, span
            )
            if found and _is_named_after(subject, found):
                yield found


def _is_named_after(subject: Subject, found: Chain) -> bool:
    """A tag that the events merely carry is a theme or a habit."""
    named = sum(nodes[0].id in subject.named for nodes in found.occurrences)
    return named >= len(found.occurrences) * (0.3 if subject.words > 1 else 0.75)


def _localities(subject: Subject) -> list[list[Node]]:
    """The events near each other. Those with no place may belong to any."""
    places: dict[tuple[float, float], list[Node]] = {}
    nowhere = []
    for node in subject.nodes:
        if node.lat is None or node.lon is None:
            nowhere.append(node)
            continue
        here = node.lat, node.lon
        centre = next((place for place in places if km_between(*place, *here) < LOCAL_KM), here)
        places.setdefault(centre, []).append(node)
        if len(places) > MOST_LOCALITIES:  # An everyday word.
            return []
    named = [near for near in places.values() if any(node.id in subject.named for node in near)]
    if len(named) > FEW_LOCALITIES:  # A name from all over cannot place an event.
        nowhere = []
    return [sorted(near + nowhere) for near in named] or [sorted(chain(nowhere, *places.values()))]


def _as_occurrences(nodes: list[Node]) -> list[Occurrence]:
    """Each event, the largest first, starts an occurrence or joins one that is going on."""
    occurrences: list[Occurrence] = []
    on_day: dict[int, Occurrence] = {}
    for node in sorted(nodes, key=lambda node: -node.users):
        days = range(node.first - PAUSE_DAYS, node.last + PAUSE_DAYS + 1)
        if current := next((on_day[day] for day in days if day in on_day), None):
            current.append(node)
        else:
            occurrences.append([node])
            on_day.update(dict.fromkeys(range(node.first, node.last + 1), occurrences[-1]))
    return sorted(occurrences)


def _recurring_crowds(occurrences: list[Occurrence], subject: Subject, span: float) -> Chain | None:
    """With no period, the name has to draw a crowd at one venue most times that it is used."""
    crowds = [nodes for nodes in occurrences if nodes[0].users > 1 and nodes[0].id in subject.named]
    if len(crowds) < max(2, SHARE * len(occurrences)) or not at_one_venue(_main_events(crowds)):
        return None
    return _classify(crowds, span)
