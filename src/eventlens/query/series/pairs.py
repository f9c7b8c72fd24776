"""Links between events whose names differ: rare words in common, at a telling interval."""

from collections import defaultdict
from math import ceil, floor

import polars as pl

from eventlens.base.distances import km_to
from eventlens.query.series.network import as_features, log_odds
from eventlens.query.series.periods import MOST_MISSED, PERIODS

# What goes on with shorter pauses than this is a story, and has not come back.
SOON_DAYS = 7
HOURS_APART = ((pl.col("hour_right") - pl.col("hour") + 12) % 24 - 12).abs()
# The days that could part two occurrences of a series.
TELLING_GAPS = [*range(2, SOON_DAYS)] + [
    gap
    for _, days, slack in PERIODS
    for steps in range(1, MOST_MISSED + 2)
    for gap in range(ceil(steps * days - slack), floor(steps * days + slack) + 1)
]
FORTNIGHT, SEASON_DAYS, YEAR = 14, 42, 365.25
# Candidates: for each rare word, the next few events that have it, if enough speaks for them.
RARE_EVENTS, USUAL_EVENTS, NEXT_EVENTS = 60, 150, 8
FEWEST_VOTES, CLOSE_VOTES = 0.1, 8
LARGEST_GROUP = 400
# Lenient, as each event is then weighed against its whole group.
LINK_CHANCE = 0.3
# Two groups need links of so much chance for each further event of the smaller, up to a few.
SUPPORT, SUPPORTERS = 0.6, 4


def group_alike(events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The `id` and `group` of the events that links connect."""
    pairs = compare(events, words)
    odds = log_odds("pairs", pairs.drop("id", "id_right"))
    links = (
        pairs.select("id", "id_right", chance=1 / (1 + (-odds).exp()))
        .filter(pl.col("chance") > LINK_CHANCE)
        .sort("chance", "id", "id_right", descending=True)
    )
    neighbours = defaultdict(list)
    for one, other, chance in links.iter_rows():
        neighbours[one].append((other, chance))
        neighbours[other].append((one, chance))
    groups = {id: [id] for id in neighbours}
    for one, other, _ in links.iter_rows():
        small, large = sorted((groups[one], groups[other]), key=len)
        if small is large:
            continue
        # One chance link does not make one series of two.
        support = sum(p for id in small for near, p in neighbours[id] if groups[near] is large)
        if support > SUPPORT * (min(len(small), SUPPORTERS) - 1):
            large += small
            groups.update(dict.fromkeys(small, large))
    rows = [(id, group[0]) for id, group in groups.items() if len(group) <= LARGEST_GROUP]
    return pl.DataFrame(rows, {"id": pl.Int64, "group": pl.Int64}, orient="row")


def compare(events: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The features of each candidate pair. `words` are those of `list_words`."""
    uses, weight = pl.col("uses"), pl.col("weight")
    words = words.with_columns(weight=(events.height / uses).log())
    sizes = words.group_by("id").agg(size=weight.sum())
    day = events["day"]  # In order.
    around = day.search_sorted(day + SEASON_DAYS) - day.search_sorted(day - SEASON_DAYS)
    facts = events.select(
        *("id", "day", "hour", "users", "owner", "lat", "lon", "items"),
        season=around / events.height,
        outings=pl.when(pl.col("owner").is_not_null()).then(pl.len().over("owner")),
    ).join(sizes, "id")
    words = with_timing(words.filter(uses <= USUAL_EVENTS), events)
    stress = weight * pl.col("stress") * pl.col("stress_right")
    theirs = words.lazy().select("word", "stress", "name", id_right="id")
    shared = (
        _candidates(words)
        .lazy()
        .join(words.lazy(), "id")
        .join(theirs, ["id_right", "word"])
        .with_columns(
            stress=stress,
            rare=1 / uses,
            phrase=pl.col("phrase") / uses.sqrt(),
            named=weight * (pl.col("name") | pl.col("name_right")),
            both_named=weight * (pl.col("name") & pl.col("name_right")),
        )
        .group_by("id", "id_right")
        .agg(
            pl.sum("weight", "rare", "stress", "weekly", "brief", "seasonal", "yearly"),
            pl.max("phrase", "named", "both_named"),
            pl.max("stress", "weekly", "brief", "seasonal", "yearly", "rare").name.prefix("most_"),
        )
        .collect()
    )
    pairs = shared.join(facts, "id").join(facts, left_on="id_right", right_on="id")
    gap, km = pl.col("day_right") - pl.col("day"), km_to(pl.col("lat_right"), pl.col("lon_right"))
    fewer = pl.min_horizontal("users", "users_right")
    one_person = pl.col("owner") == pl.col("owner_right")
    features = {
        **{name: pl.col(name).log1p() for name in shared.columns[2:]},
        "overlap": weight / (pl.col("size") * pl.col("size_right")).sqrt(),
        "fewest_words": pl.min_horizontal("size", "size_right").log1p(),
        "most_words": pl.max_horizontal("size", "size_right").log1p(),
        "season": pl.col("season"),
        "same_day": keeps_day(gap),
        "soon": gap < SOON_DAYS,
        "next_year": gap > 300,
        "gap": gap.clip(1, 365).log(),
        "hours_apart": HOURS_APART.clip(1, 6),
        **distances(km),
        "one_person": one_person,
        "outings": one_person * pl.col("outings").clip(1, 50).log(),
        "nobody": fewer == 0,
        "crowd": fewer.clip(1, 4).log(),
        "uneven": (pl.col("users").clip(1) / pl.col("users_right").clip(1)).log().abs(),
        "items": pl.min_horizontal("items", "items_right").clip(1, 20).log(),
    }
    return pairs.select("id", "id_right", **as_features(features))


def keeps_day(gap: pl.Expr) -> pl.Expr:
    """Whether so many days lead to the same weekday, or to the same date of another year."""
    return (gap % 7 == 0) | ((gap + 1) % YEAR < 2) & (gap > 300)


def distances(km: pl.Expr) -> dict[str, pl.Expr]:
    return {"placed": km.is_not_null(), "near": 1 / (1 + km), "far": km > 100}


def with_timing(words: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """The share of a word's other uses that falls in the weeks around, on this weekday of those
    weeks, in the days around, and near this date in other years. In order of `word` and `day`."""
    day = pl.col("day")
    words = words.join(events.select("id", "day"), "id").sort("word", "day", "id")
    # Each word has a stretch of one line to itself, and each of its weekdays a part of that.
    line = pl.col("word").rle_id().cast(pl.Int64) * 10**8 + day

    def within(days: int, at: pl.Expr) -> pl.Expr:
        ordered = at.sort()
        count = ordered.search_sorted(at + days, "right") - ordered.search_sorted(at - days)
        return (count - 1) / pl.col("uses")

    words, line = words.with_columns(line=line), pl.col("line")
    dates = line - day + (day % YEAR).cast(pl.Int64)
    return words.with_columns(
        yearly=(within(FORTNIGHT, dates) - within(FORTNIGHT, line)).clip(0),
        seasonal=within(SEASON_DAYS, line),
        weekly=within(SEASON_DAYS, line + day % 7 * 10**7),
        brief=within(SOON_DAYS, line),
    )


def _candidates(words: pl.DataFrame) -> pl.DataFrame:
    """The pairs that rare and stressed words speak for."""
    rare = words.filter(pl.col("uses") <= RARE_EVENTS).select(
        "id", "word", "day", vote=pl.col("stress") / pl.col("uses").sqrt()
    )
    pairs = []
    for step in range(1, NEXT_EVENTS + 1):
        gap = pl.col("day").shift(-step) - pl.col("day")
        later = rare.with_columns(
            id_right=pl.col("id").shift(-step),
            vote=pl.col("vote") * pl.col("vote").shift(-step),
            gap=gap,
        )
        pairs.append(later.filter(pl.col("word") == pl.col("word").shift(-step)))
    gap = pl.col("gap")
    # Few pairs are days or whole weeks apart by chance.
    odds = pl.when((gap <= SOON_DAYS) | keeps_day(gap)).then(CLOSE_VOTES).otherwise(1)
    return (
        pl.concat(pairs)
        .filter(gap.is_in(TELLING_GAPS))
        .group_by("id", "id_right", "gap")
        .agg(pl.sum("vote"))
        .filter((pl.col("vote") * odds).round(6) >= FEWEST_VOTES)
        .select("id", "id_right")
    )
