"""Links between events whose names differ: rare words in common, at a telling interval."""

import polars as pl

from eventlens.series.cadence import MOST_MISSED, PERIODS
from eventlens.series.nodes import km_apart

EVOLVING_DAYS = 7
HOURS_APART = ((pl.col("hour_right") - pl.col("hour") + 12) % 24 - 12).abs()
# Candidates: for each of an event's rarest words, the next few events that have it.
RAREST, RARE_EVENTS, NEXT_EVENTS = 8, 40, 6
LARGEST_GROUP = 400
# Lenient, as each event is then weighed against its whole group.
LINK_ODDS = -1

# Log-odds that two events share a series, from `python -m benchmarks.series --fit`.
WEIGHTS = {
    "bias": -5.56,
    "overlap": -1.94,
    "shared": 0.82,
    "rare": 1.36,
    "fewest": 0.84,
    "named": 0.15,
    "both_named": 0.7,
    "crowds_named_apart": -2.67,
    "same_weekday": 0.16,
    "weekly_word": 8.73,
    "brief_words": 3.68,
    "soon": 0.72,
    "hours_apart": -0.74,
    "same_spot": 0.28,
    "moved": -2.06,
    "far": -2.6,
    "one_person": 0.72,
    "one_person_soon": -2.26,
    "one_person_overlap": -0.5,
    "crowd": 2.88,
    "uneven": -0.98,
}


def group_alike(events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The `id` and `group` of the events that links connect."""
    links = compare(events, words).filter(log_odds(WEIGHTS) > LINK_ODDS).sort("id", "id_right")
    groups: dict[int, list[int]] = {}
    for pair in links.select("id", "id_right").iter_rows():
        small, large = sorted((groups.setdefault(id, [id]) for id in pair), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    rows = [(id, group[0]) for id, group in groups.items() if len(group) <= LARGEST_GROUP]
    return pl.DataFrame(rows, {"id": pl.Int64, "group": pl.Int64}, orient="row")


def as_features(values: dict[str, pl.Expr]) -> dict[str, pl.Expr]:
    numbers = {name: value.cast(pl.Float64).fill_null(0) for name, value in values.items()}
    return {"bias": pl.lit(1.0), **numbers}


def log_odds(weights: dict[str, float]) -> pl.Expr:
    # Rounded, as the order of a sum must not decide between equals.
    return pl.sum_horizontal(pl.col(name) * weight for name, weight in weights.items()).round(6)


def is_telling(gap: pl.Expr) -> pl.Expr:
    """Whether so many days could part two occurrences of a series."""
    telling = gap.is_between(2, EVOLVING_DAYS)
    for period in PERIODS:
        beats = (gap / period.days).round().clip(1, MOST_MISSED + 1)
        telling |= (gap - beats * period.days).abs() <= period.slack
    return telling


def compare(events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The features of each candidate pair. `words` are those of `list_words`."""
    day, uses = pl.col("first"), pl.col("uses")
    words = words.join(events.select("id", "first"), "id").with_columns(
        weight=(events.height / uses).log(),
        # How much of a word's use falls on this weekday, and in one fortnight.
        weekly=(pl.len().over("word", day % 7) - 1) / uses,
        brief=((day - day.median().over("word")).abs() <= EVOLVING_DAYS).sum().over("word") / uses,
    )
    sizes = words.group_by("id").agg(size=pl.col("weight").sum())
    facts = events.select("id", "first", "hour", "users", "owner", "lat", "lon").join(sizes, "id")
    pairs = _candidates(words)
    shared = (
        pairs.lazy()
        .join(words.lazy(), "id")
        .join(words.lazy().select("word", id_right="id", other="name"), ["id_right", "word"])
        .group_by("id", "id_right")
        .agg(
            shared=pl.sum("weight"),
            fewest=uses.min(),
            rare=(1 / uses).sum(),
            weekly=pl.max("weekly"),
            brief=(pl.col("brief") ** 2).sum(),
            named=(pl.col("weight") * (pl.col("name") | pl.col("other"))).max(),
            both_named=(pl.col("name") & pl.col("other")).any(),
        )
        .collect()
    )
    pairs = shared.join(facts, "id").join(facts, left_on="id_right", right_on="id")
    gap, km = pl.col("first_right") - pl.col("first"), km_apart("lat_right", "lon_right")
    soon, same_weekday = gap < EVOLVING_DAYS, gap % 7 == 0
    fewer = pl.min_horizontal("users", "users_right")
    one_person = (pl.col("owner") == pl.col("owner_right")) | (fewer == 0)  # Or it may be.
    overlap = pl.col("shared") / (pl.col("size") * pl.col("size_right")).sqrt()
    features = {
        "overlap": overlap,
        "shared": pl.col("shared").log1p(),
        "rare": pl.col("rare").log(),
        "fewest": pl.col("fewest").log(),
        "named": pl.col("named"),
        "both_named": pl.col("both_named"),
        "crowds_named_apart": (fewer > 1) & (pl.col("named") == 0),
        "same_weekday": same_weekday,
        "weekly_word": same_weekday * pl.col("weekly"),
        "brief_words": soon * pl.col("brief").log1p(),
        "soon": soon,
        "hours_apart": HOURS_APART.clip(2, 6),
        "same_spot": km < 0.5,
        "moved": (km > 1.5) & ~soon,
        "far": (km > 100) & ~soon,
        "one_person": one_person,
        "one_person_soon": one_person & soon,
        "one_person_overlap": one_person * overlap,
        "crowd": fewer.clip(1, 4).log(),
        "uneven": (pl.col("users").clip(1) / pl.col("users_right").clip(1)).log().abs(),
    }
    return pairs.select("id", "id_right", **as_features(features))


def _candidates(words: pl.DataFrame) -> pl.DataFrame:
    rare = (
        words.filter(pl.col("uses") <= RARE_EVENTS)
        .sort("id", "uses", "word")
        .filter(pl.col("id").shift(RAREST).ne_missing(pl.col("id")))
        .sort("word", "first", "id")
    )
    pairs = []
    for step in range(1, NEXT_EVENTS + 1):
        gap = pl.col("first").shift(-step) - pl.col("first")
        same_word = pl.col("word") == pl.col("word").shift(-step)
        later = rare.with_columns(id_right=pl.col("id").shift(-step))
        pairs.append(later.filter(same_word, is_telling(gap)).select("id", "id_right"))
    return pl.concat(pairs).unique()
