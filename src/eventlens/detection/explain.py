"""Weigh the link between two items: the model's log-odds, split among its signals."""

from dataclasses import dataclass
from math import factorial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.network import Network
from eventlens.base.settings import Settings
from eventlens.base.spans import span_in_words
from eventlens.base.text.words import Words
from eventlens.base.units import HOUR
from eventlens.detection import facts as f
from eventlens.detection.declared import find_declared, join_declared
from eventlens.detection.features import AT, FEATURES, FLOORS, measure_pairs, scratch
from eventlens.detection.model import IMPOSSIBLE, Model, probability
from eventlens.detection.papers.recipe import PAPERS
from eventlens.detection.pipeline import Known, plan_linking, plan_paper, prior_of, world_of
from eventlens.detection.profiles import TRAIT, Profiles, build_profiles
from eventlens.detection.sight import Sight
from eventlens.detection.usage import WEIGHT
from eventlens.detection.world import prepare

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

SIGNALS = ("time", "place", "words", "people", "upload", "crowd", "size")
SIGNAL_TABLE = {"signal": pl.String(), "evidence": pl.String(), "weight": pl.Float64()}
WORDS_SHOWN = 6
_CHANCE = "the chance that they belong together is {}."
_OTHERWISE = f"Without that, {_CHANCE}"


@dataclass(frozen=True)
class Weighing:
    """What a detector makes of two items, whatever a store holds. Undated ones are not weighed."""

    linked: bool | None
    same_burst: bool
    probability: float | None
    reason: str
    signals: pl.DataFrame
    """`signal`, its `evidence` in words, and its `weight`. The weights add up to the log-odds."""


def weigh_link(
    items: pl.DataFrame,
    words: Words,
    a: int,
    b: int,
    settings: Settings,
    looks: "Looks | None" = None,
    known: Known | None = None,
) -> Weighing:
    """Weigh the groups that held the items of rows `a` and `b` when last they were apart."""
    if settings.method in PAPERS:
        return _weigh_by_paper(items, words, [a, b], settings, looks)
    material = prepare(items, words, settings.machine_tags)
    ends = material.bursts.of_item[[a, b]]
    if ends.min() < 0:
        return _undated()
    linking = plan_linking(material, prior_of(settings), looks, known)
    world, group = linking.world, np.arange(len(linking.world.burst), dtype=np.int32)
    same_burst = linked = bool(ends[0] == ends[1])
    ties, tied = 0.0, None
    if same_burst:
        reason = f"They are of one unbroken run of items, which is kept together. {_OTHERWISE}"
        # A device of its own takes the item out of its burst.
        apart = items.with_columns(items["device"].clone().scatter(b, "\0"))
        material = prepare(apart, words, settings.machine_tags)
        world, ends = world_of(material, known), material.bursts.of_item[[a, b]]
        group = np.arange(len(world.burst), dtype=np.int32)
    else:
        reason = _CHANCE.capitalize()
        for step in linking.rounds():
            if linked := bool(np.ptp(step.group[ends]) == 0):
                reason = "They are of one thread of replies or quotes. " + _OTHERWISE
                break
            group, tied = step.group, step.profiles.traits[:, TRAIT.ties]
            scored = (step.pairs == np.sort(group[ends])[::-1]).all(axis=1)
            ties = float(step.ties[scored][0]) if scored.any() else ties
            if linked := bool(np.ptp(step.joined[ends]) == 0):
                reason = f"Judged with the items around each, {_CHANCE}"
                break
        if not linked and np.ptp(join_declared(*find_declared(material), step.joined)[ends]) == 0:
            linked, reason = True, "They share a machine tag that names an event. " + _OTHERWISE

    tied = np.zeros(group.max() + 1) if tied is None else tied
    profiles = build_profiles(world, group, group[ends], tied)
    signals = _weigh_signals(profiles, group[ends], ties, linking.model, material.vocabulary)
    if looks and looks.has[[a, b]].all():
        odds = np.array([signals["weight"].sum()])
        added = float(Sight(looks, material.bursts).weigh(group, group[ends][None], odds)[0])
        seen = (
            f"how alike they look ({looks.best_name})" if added else "clear without comparing them"
        )
        signals.extend(pl.DataFrame([("pixels", seen, added)], SIGNAL_TABLE, orient="row"))
    chance = float(probability(np.array(signals["weight"].sum())))
    reason = reason.format(f"{chance:.0%}")
    if not same_burst and linked != (chance > 0.5):
        reason += " Their links with other items decided it."
    return Weighing(linked, same_burst, chance, reason, signals)


def _undated() -> Weighing:
    reason = "An undated picture joins the event that it looks like, or else its folder's."
    return Weighing(None, False, None, reason, pl.DataFrame(schema=SIGNAL_TABLE))


def _weigh_by_paper(
    items: pl.DataFrame, words: Words, rows: list[int], settings: Settings, looks: "Looks | None"
) -> Weighing:
    from eventlens.detection.papers import features, stages

    traits, model, recipe = plan_paper(items, words, settings, looks)
    pair = traits.node[rows]
    if pair.min() < 0:
        return _undated()
    x = features.pair_features(traits, pair[None])[0]
    start, shares = model.shares(x)
    values = (f"{value:,.2f}".removesuffix(".00") for value in x[model.columns])
    signals = [("start", "before any feature", start)]
    signals += zip(features.FEATURES[recipe.method], values, shares, strict=True)
    chance = float(probability(np.array(start + shares.sum())))
    threshold = recipe.threshold or model.threshold
    event = stages.number_events(stages.find_clusters(traits, model, recipe)).label[pair]
    linked = bool(event[0] == event[1])
    reason = (
        f"Their link has a probability of {chance:.1%}, and an edge needs over {threshold:.1%}."
    )
    if linked != (chance > threshold):
        reason += " Events come from clusters of many links, not from one."
    return Weighing(
        linked, False, chance, reason, pl.DataFrame(signals, SIGNAL_TABLE, orient="row")
    )


def _weigh_signals(
    profiles: Profiles, pair: np.ndarray, ties: float, model: Model, vocabulary: pl.Series
) -> pl.DataFrame:
    pair = np.sort(pair)[::-1].copy()  # As detection has it, since the order settles ties.
    x = measure_pairs(profiles, pair[None], np.array([ties], np.float32), scratch(profiles))
    start, shares = _shapley_values(model.network, x[0])
    shared = _shared_words(profiles, pair, vocabulary)
    evidence = _put_in_words(np.exp(x[0]) - FLOORS, shared, profiles, pair)
    rows = [("start", "for any two that are a day apart and share nothing", start)]
    rows += [(name, evidence[name], share) for name, share in zip(SIGNALS, shares, strict=True)]
    learned, limited, calibrated = (
        float(judge.log_odds(x)[0]) for judge in (model.network, model.uncalibrated(), model)
    )
    rule = "no occasion pauses for over six days"
    if limited > learned:
        rule = "a library's cameras were in use in the same minutes"
    elif limited > IMPOSSIBLE:
        rule = "people hours apart need a word in common"
    adjustments = [
        ("rule", rule, limited - learned),
        (
            "calibration",
            "how often unrelated items look alike in this collection",
            calibrated - limited,
        ),
    ]
    rows += [row for row in adjustments if abs(row[2]) > 0.005]
    return pl.DataFrame(rows, schema=SIGNAL_TABLE, orient="row")


def _shapley_values(network: Network, x: np.ndarray) -> tuple[float, list[float]]:
    """The log-odds with no evidence, and each signal's mean effect over all orders of adding.

    So a signal adds to the odds only where the two share something of it.
    """
    neutral = np.where(FLOORS > 0, FLOORS, 1)
    neutral[[AT.gap, AT.middles_apart, AT.joint_hours]] += 24
    count = len(SIGNALS)
    sets = np.arange(2**count)
    signal_of = np.array([(*SIGNALS, "kind").index(one.signal) for one in FEATURES.values()])
    given = (sets[:, None] >> signal_of & 1 == 1) | (signal_of == count)
    odds = network.log_odds(np.where(given, x, np.log(neutral)))
    orders = np.array([factorial(k) * factorial(count - k - 1) for k in range(count)])
    shares = []
    for signal in range(count):
        before = sets[sets >> signal & 1 == 0]
        effect = odds[before | 1 << signal] - odds[before]
        shares.append(float(np.average(effect, weights=orders[np.bitwise_count(before)])))
    return float(odds[0]), shares


def _shared_words(profiles: Profiles, pair: np.ndarray, vocabulary: pl.Series) -> list[str]:
    a, b = (np.arange(profiles.word_starts[g], profiles.word_starts[g + 1]) for g in pair)
    terms, i, j = np.intersect1d(profiles.words[a], profiles.words[b], return_indices=True)
    weight = profiles.weights[a[i], WEIGHT] * profiles.weights[b[j], WEIGHT]
    return vocabulary.gather(terms[np.argsort(-weight)[:WORDS_SHOWN]]).to_list()


def _put_in_words(
    raw: np.ndarray, shared: list[str], profiles: Profiles, pair: np.ndarray
) -> dict[str, str]:
    value = {name: abs(round(float(one), 3)) for name, one in zip(FEATURES, raw, strict=True)}
    facts = profiles.facts[pair]
    placed, uploaded = (not np.isnan(facts[:, at]).any() for at in (f.X, f.FIRST_UPLOAD))
    people = "different users" if value["known"] else "a user is unknown"
    if value["shared_owners"]:
        people = "a user in common" if value["known"] else "an upload batch in common"
    shared = [*shared, "a link"] if value["shared_link"] else shared
    # Of groups, the gap is that between their nearest ends, and not that between the two items.
    whose = "their groups are " if facts[:, f.ITEMS].max() > 1 else ""
    gap = whose + _apart(value["gap"])
    return {
        "time": gap + (", by a clock that may be wrong" if value["blind"] else ""),
        "place": f"{whose}{value['distance']:,.2f} km apart" if placed else "unknown",
        "words": f"shared: {', '.join(shared)}" if shared else "none shared",
        "people": people,
        "upload": f"uploaded {_apart(value['uploaded_apart'])}" if uploaded else "unknown",
        "crowd": f"people active around then: {value['crowd']:,.0f}",
        "size": "they are judged in groups of {:,.0f} and {:,.0f} items".format(
            *sorted(facts[:, f.ITEMS])
        ),
    }


def _apart(hours: float) -> str:
    return f"{span_in_words(hours * HOUR)} apart"
