"""How well an event fits the rest of a group, which knows more than any one of its events."""

import polars as pl

from eventlens.series.likeness import EVOLVING_DAYS, HOURS_APART, as_features, is_telling, log_odds
from eventlens.series.nodes import km_apart

COMMON_EVENTS = 60
SPOT_DEGREES = 0.005

# Log-odds that an event belongs, from `python -m benchmarks.series --fit`.
WEIGHTS = {
    "bias": -5.15,
    "inside": 1.28,
    "own_words": 1.32,
    "own_usual_words": 0.57,
    "best_word": 1.78,
    "regular": 1.53,
    "regular_soon": -2.32,
    "spot": 1.44,
    "size": 0.56,
    "same_weekday": 2.51,
    "soon": 1.46,
    "soon_on_tour": 1.08,
    "hours_apart": -0.52,
    "same_spot": 0.54,
    "moved": -1.22,
    "far": -0.78,
    "uneven": -0.66,
    "crowd": 0.45,
}


def refine(members: pl.DataFrame, events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Each `id` moves to the `group` that it fits best, or to none."""
    return (
        weigh(members, events, words)
        .select("id", "group", odds=log_odds(WEIGHTS))
        .filter(pl.col("odds") > 0)
        .sort("odds", "group", descending=True)
        .unique("id", keep="first")
        .filter(pl.len().over("group") > 1)
        .drop("odds")
    )


def weigh(members: pl.DataFrame, events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The features of each `id` against the other events of each `group` that it could be in."""
    kind, held, uses = pl.col("kind"), pl.col("held"), pl.col("uses")
    traits = _traits(events, words)
    profiles = (
        members.with_columns(size=pl.len().over("group"))
        .join(traits, "id")
        .group_by("group", "word")
        .agg(pl.first("size"), held=pl.len())
    )
    inside = pl.col("group").eq_missing(pl.col("now")).cast(pl.UInt32)
    own, usual, is_word = held / (uses - 1), held / pl.col("size"), kind == "word"
    shared = (
        profiles.lazy()
        .join(traits.lazy(), "word")
        .join(members.lazy().rename({"group": "now"}), "id", "left")
        .with_columns(pl.col("held", "size") - inside)
        .filter(held > 0)
        .with_columns(own=own * is_word, both=own * usual * is_word, other=own * ~is_word)
        .group_by("id", "group")
        .agg(
            pl.sum("own", "both"),
            best=pl.max("both"),
            inside=inside.max(),
            regular=(pl.col("other") * (kind == "owner")).sum(),
            spot=(pl.col("other") * (kind == "spot")).sum(),
        )
        .filter(pl.col("own") + pl.col("regular") + pl.col("spot") > 0.15)
        .collect()
    )
    facts = events.select("id", "first", "hour", "users", "lat", "lon")
    gap, km = (pl.col("first_right") - pl.col("first")).abs(), km_apart("lat_right", "lon_right")
    timing = (
        shared.lazy()
        .select("id", "group")
        .join(facts.lazy(), "id")
        .join(members.join(facts, "id").lazy(), "group")
        .filter(gap > 1)
        .group_by("id", "group")
        .agg(
            telling=is_telling(gap).any(),
            size=pl.len(),
            gap=gap.min(),
            weekday=(gap % 7 == 0).mean(),
            hours=HOURS_APART.median(),
            km=km.min(),
            touring=(pl.col("lat_right").max() - pl.col("lat_right").min() > 1).fill_null(False),
            uneven=(pl.col("users").clip(1) / pl.col("users_right").clip(1)).log().mean().abs(),
            users=pl.first("users"),
        )
        .filter("telling")
        .collect()
    )
    km, soon = pl.col("km"), pl.col("gap") < EVOLVING_DAYS
    features = {
        "inside": pl.col("inside"),
        "own_words": pl.col("own").log1p(),
        "own_usual_words": (pl.col("both") + 0.05).log(),
        "best_word": pl.col("best").sqrt(),
        "regular": pl.col("regular").sqrt(),
        "regular_soon": (pl.col("regular") > 0) & soon,
        "spot": pl.col("spot").sqrt(),
        "size": pl.col("size").clip(1, 5).log(),
        "same_weekday": pl.col("weekday"),
        "soon": soon,
        "soon_on_tour": soon & pl.col("touring"),
        "hours_apart": pl.col("hours").clip(2, 6),
        "same_spot": km < 0.5,
        "moved": (km > 1.5) & ~soon,
        "far": (km > 100) & ~soon,
        "uneven": pl.col("uneven"),
        "crowd": pl.col("users") > 1,
    }
    return shared.join(timing, ["id", "group"]).select("id", "group", **as_features(features))


def _traits(events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The words, and an event's one user and its spot as if they were words."""
    cell = pl.col("lat") // SPOT_DEGREES * 1e6 + pl.col("lon") // SPOT_DEGREES
    others = [
        events.filter(value.is_not_null())
        .select("id", word=(kind + value.cast(pl.String)).hash())
        .with_columns(uses=pl.len().over("word"), kind=pl.lit(kind))
        for kind, value in {"owner": pl.col("owner"), "spot": cell}.items()
    ]
    traits = pl.concat([words.select("id", "word", "uses", kind=pl.lit("word")), *others])
    return traits.filter(pl.col("uses").is_between(2, COMMON_EVENTS))
