"""Weigh the link between two items: the model's log-odds, split among its signals."""

from dataclasses import dataclass
from math import factorial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.settings import Settings
from eventlens.base.text.words import Words
from eventlens.detection.declared import find_declared, join_declared
from eventlens.detection.features import COLUMN, FEATURES, FLOORS
from eventlens.detection.model import KINDS, Model, PairNetwork, probability
from eventlens.detection.papers.recipe import PAPERS
from eventlens.detection.pipeline import Known, plan_linking, plan_paper, prior_of, world_of
from eventlens.detection.profiles import Profiles, build_profiles
from eventlens.detection.rounds import pair_features, score_pairs
from eventlens.detection.sight import Sight
from eventlens.detection.usage import WEIGHT
from eventlens.detection.world import prepare

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

SIGNALS = ("time", "place", "words", "people", "upload", "crowd", "size")
SIGNAL_TABLE = {"signal": pl.String(), "evidence": pl.String(), "weight": pl.Float64()}
WORDS_SHOWN = 6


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
    if same_burst:
        reason = "The items are of one burst. Weighed apart, their link has {}."
        # A device of its own takes the item out of its burst.
        apart = items.with_columns(items["device"].clone().scatter(b, "\0"))
        material = prepare(apart, words, settings.machine_tags)
        world, ends = world_of(material, known), material.bursts.of_item[[a, b]]
        group = np.arange(len(world.burst), dtype=np.int32)
    else:
        reason = "A link between the two would have {}."
        for step in linking.rounds():
            if linked := bool(np.ptp(step.joined[ends]) == 0):
                reason = "The link between their groups has {}."
                break
            group = step.joined
        if not linked and np.ptp(join_declared(*find_declared(material), group)[ends]) == 0:
            linked, reason = True, "They share an event's machine tag. Their link alone has {}."

    profiles = build_profiles(world, group, group[ends])
    signals = _weigh_signals(profiles, group[ends], linking.model, material.vocabulary)
    if looks and looks.has[[a, b]].all():
        odds = np.array([signals["weight"].sum()])
        added = float(Sight(looks, material.bursts).weigh(group, group[ends][None], odds)[0])
        seen = (
            f"compared by the {looks.best_name} descriptor" if added else "too clear a case to look"
        )
        signals.extend(pl.DataFrame([("pixels", seen, added)], SIGNAL_TABLE, orient="row"))
    chance = float(probability(np.array(signals["weight"].sum())))
    reason = reason.format(f"a probability of {chance:.0%}")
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
    profiles: Profiles, pair: np.ndarray, model: Model, vocabulary: pl.Series
) -> pl.DataFrame:
    x, posts = pair_features(profiles, pair[None])
    start, shares = _shapley_values(model.networks[KINDS[int(posts[0])]], x[0])
    evidence = _put_in_words(np.exp(x[0]) - FLOORS, _shared_words(profiles, pair, vocabulary))
    rows = [("start", "an average candidate pair", start)]
    rows += [(name, evidence[name], share) for name, share in zip(SIGNALS, shares, strict=True)]
    calibrated = float(model.log_odds(x, posts)[0])
    bounded = float(score_pairs(profiles, pair[None], model)[0])
    rule = "near in time, in one library" if bounded > calibrated else "a long pause, and no link"
    adjustments = [
        ("calibration", "how often decoys look alike here", calibrated - start - sum(shares)),
        ("rule", rule, bounded - calibrated),
    ]
    rows += [row for row in adjustments if abs(row[2]) > 0.005]
    return pl.DataFrame(rows, schema=SIGNAL_TABLE, orient="row")


def _shapley_values(network: PairNetwork, x: np.ndarray) -> tuple[float, list[float]]:
    """The log-odds of the typical pair, and each signal's mean effect over all orders of adding."""
    count = len(SIGNALS)
    sets = np.arange(2**count)
    signal_of = np.array([SIGNALS.index(signal) for signal, _ in FEATURES.values()])
    odds = network.log_odds(np.where(sets[:, None] >> signal_of & 1, x, network.typical))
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


def _put_in_words(raw: np.ndarray, shared: list[str]) -> dict[str, str]:
    value = {name: abs(round(float(raw[column]), 3)) for name, column in COLUMN.items()}

    def sides(trait: str) -> list[float]:
        return [value[f"lesser {trait}"], value[f"greater {trait}"]]

    people = "different users" if min(sides("known")) else "a user is unknown"
    if value["shared owners"]:
        people = "a user in common" if min(sides("known")) else "an upload batch in common"
    return {
        "time": lapse(value["gap"]) + (", by a doubtful clock" if max(sides("blind")) else ""),
        "place": f"{value['distance']:,.2f} km apart" if value["both placed"] else "unknown",
        "words": f"shared: {', '.join(shared)}" if shared else "none shared",
        "people": people,
        "upload": lapse(value["upload gap"]) if value["both uploaded"] else "unknown",
        "crowd": f"{value['crowd']:,.0f} active around then, usually {value['usual crowd']:,.0f}",
        "size": "groups of {:,.0f} and {:,.0f} items".format(*sides("items")),
    }


def lapse(hours: float) -> str:
    if hours < 1 / 60:
        return "at the same time"
    if hours < 1:
        return f"{hours * 60:.0f} min apart"
    return f"{hours:.1f} h apart" if hours < 48 else f"{hours / 24:,.0f} days apart"
