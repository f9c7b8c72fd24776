"""How well an event fits the rest of a group, which knows more than any one of its events."""

import polars as pl

from eventlens.base.distances import km_to
from eventlens.query.series.network import as_features, log_odds
from eventlens.query.series.pairs import (
    HOURS_APART,
    SOON_DAYS,
    TELLING_GAPS,
    distances,
    keeps_day,
)

COMMON_EVENTS = 60
SPOT_DEGREES, SLOT_DEGREES = 0.005, 0.03
WORD, OWNER, SPOT, SLOT = range(4)
FEWEST_SHARED = 0.07


def refine(members: pl.DataFrame, events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Each `id` moves to the `group` that it fits best, or to none."""
    fits = weigh(members, events, words)
    return (
        fits.select("id", "group", odds=log_odds("groups", fits.drop("id", "group")))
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
        .agg(pl.first("size", "kind"), held=pl.len())
    )
    inside = pl.col("group").eq_missing(pl.col("now")).cast(pl.UInt32)
    own, usual, is_word = held / (uses - 1), held / pl.col("size"), kind == WORD
    shared = (
        profiles.lazy()
        .filter((held > 1) | (pl.col("size") < 4) | ~is_word)
        .join(traits.lazy(), "word")
        .join(members.lazy().rename({"group": "now"}), "id", "left")
        .with_columns(pl.col("held", "size") - inside)
        .filter(held > 0)
        .with_columns(
            own=own * is_word,
            both=own * usual * is_word,
            stressed=own * usual * pl.col("stress"),
            usual=usual**2 * is_word,
            phrase=own * usual * pl.col("phrase"),
            regular=own * (kind == OWNER),
            spot=own * (kind == SPOT),
            slot=own * (kind == SLOT),
            inside=inside,
            elsewhere=pl.col("now").is_not_null() & (inside == 0),
        )
        .group_by("id", "group")
        .agg(
            pl.sum("own", "both", "stressed", "usual", "regular", "spot", "slot"),
            pl.max("inside", "elsewhere", "phrase"),
            best=pl.max("both"),
        )
        .filter(pl.sum_horizontal("own", "regular", "spot", "slot").round(6) > FEWEST_SHARED)
        .collect()
    )
    facts = events.select("id", "day", "hour", "users", "items", "lat", "lon")
    after, km = pl.col("day") - pl.col("day_right"), km_to(pl.col("lat_right"), pl.col("lon_right"))
    gap = pl.col("gap")
    # Whether the group itself keeps a weekday, and moves about.
    others = members.join(facts, "id").with_columns(
        steady=pl.len().over("group", pl.col("day") % 7) / pl.len().over("group"),
        touring=(pl.col("lat").max() - pl.col("lat").min()).over("group") > 1,
    )
    timing = (
        shared.lazy()
        .select("id", "group")
        .join(facts.lazy(), "id")
        .join(others.lazy(), "group")
        .with_columns(gap=after.abs(), after=after)
        .filter(gap > 1)
        .with_columns(
            telling=gap.is_in(TELLING_GAPS),
            weekday=keeps_day(gap),
            hours=HOURS_APART,
            km=km,
            uneven=(pl.col("users").clip(1) / pl.col("users_right").clip(1)).log(),
        )
        .group_by("id", "group")
        .agg(
            pl.first("users", "items", "touring"),
            pl.min("gap", "km"),
            pl.mean("weekday", "uneven", "steady", "hours"),
            pl.col("telling").any(),
            size=pl.len(),
            nearest_hour=pl.min("hours"),
            farthest=pl.max("gap"),
            between=(pl.min("after") < 0) & (pl.max("after") > 0),
        )
        .filter("telling")
        .collect()
    )
    features = {
        **{name: pl.col(name).cast(pl.Float64).sqrt() for name in shared.columns[2:]},
        **{name: pl.col(name) for name in ("weekday", "steady", "touring", "between")},
        **distances(pl.col("km")),
        "size": pl.col("size").clip(1, 5).log(),
        "soon": gap < SOON_DAYS,
        "gap": gap.clip(1, 365).log(),
        "pace": (pl.col("farthest") / pl.col("size")).clip(1, 365).log(),
        "hours_apart": pl.col("hours").clip(1, 6),
        "nearest_hour": pl.col("nearest_hour").clip(1, 6),
        "uneven": pl.col("uneven").clip(-2, 2),
        "crowd": pl.col("users") > 1,
        "items": pl.col("items").clip(1, 20).log(),
    }
    return shared.join(timing, ["id", "group"]).select("id", "group", **as_features(features))


def _traits(events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The words, and as further words an event's one user, spot, and district on its weekday."""
    spot, district = (
        pl.col("lat") // degrees * 1e6 + pl.col("lon") // degrees
        for degrees in (SPOT_DEGREES, SLOT_DEGREES)
    )
    kinds = {OWNER: pl.col("owner"), SPOT: spot, SLOT: district * 7 + pl.col("day") % 7}
    others = [
        events.filter(value.is_not_null())
        .select("id", word=value.hash(kind))
        .with_columns(uses=pl.len().over("word"), kind=pl.lit(kind))
        for kind, value in kinds.items()
    ]
    traits = pl.concat([words.with_columns(kind=WORD), *others], how="diagonal")
    return traits.filter(pl.col("uses").is_between(2, COMMON_EVENTS))
