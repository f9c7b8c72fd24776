"""Signs that an event is no occasion: an app's wording, private talk, or the same every day."""

import numpy as np
import polars as pl

from eventlens.base.text.bags import Bags
from eventlens.describe.background import Tally
from eventlens.describe.contributions import Contributions

# Among at least CROWD people, TEMPLATE_WORDS or more words that are all alike come from an app.
CROWD, TEMPLATE_WORDS = 10, 4
# What is lost when all posts are addressed to someone, and when they never let up or keep hours.
TALK, ROUTINE = 0.6, 0.8
# In a collection of fewer hours, an occasion may well fill them all.
FEWEST_HOURS = 24
# The share of the hours in which most posts are written.
WAKING = 0.75


def discount_chatter(
    contributions: Contributions,
    bags: Bags,
    prints: np.ndarray,
    posts: np.ndarray,
    said: pl.DataFrame,
    tally: Tally,
) -> np.ndarray:
    """The share of its significance that each event keeps."""
    kept = _share_in_own_words(contributions, bags, prints)
    sizes = np.diff(contributions.row_starts)
    events = np.flatnonzero(posts & (sizes > 1))
    if not len(events):
        return kept
    rows = contributions.rows[np.repeat(posts & (sizes > 1), sizes)]
    starts = np.cumsum(sizes[events]) - sizes[events]
    addressed = said["title"].str.starts_with("@").fill_null(False).to_numpy()[rows]
    kept[events] *= 1 - TALK * np.add.reduceat(addressed, starts, dtype=np.int64) / sizes[events]
    hour = said["time"].dt.epoch("s").fill_null(0).to_numpy()[rows] // 3600
    timed = pl.DataFrame({"event": np.repeat(events, sizes[events]), "hour": hour})
    hours = max(FEWEST_HOURS, tally.total("post hours", timed["hour"].n_unique()))
    routine = _routine(timed.filter(np.repeat(sizes[events] >= CROWD, sizes[events])), hours)
    kept[routine["event"].to_numpy()] *= 1 - ROUTINE * routine["routine"].to_numpy()
    return kept


def _routine(timed: pl.DataFrame, hours: int) -> pl.DataFrame:
    """From 0 to 1: how evenly an event fills the collection's `hours`, or one hour of each day."""
    counted = timed.group_by("event", "hour").agg(posts=pl.len().cast(pl.Int64))
    posts, hour = pl.col("posts"), pl.col("hour")
    # Whole numbers add up the same in any order.
    angle = hour % 24 * (2 * np.pi / 24)
    east, north = (posts * (1000 * side).cast(pl.Int64) for side in (angle.cos(), angle.sin()))
    # As many equally busy periods would put two posts in the same one as often.
    filled = posts.sum() * (posts.sum() - 1) / (posts * (posts - 1)).sum().clip(1)
    by_hour = counted.group_by("event").agg(
        steady=filled / (WAKING * hours),
        east=east.sum() / posts.sum(),
        north=north.sum() / posts.sum(),
    )
    # An event's days turn twelve hours from its usual hour, so that one night is one day.
    usual = pl.arctan2("north", "east") * (24 / 2 / np.pi)
    by_day = (
        counted.join(by_hour.select("event", turn=usual.round() + 12), "event")
        .group_by("event", day=(hour - pl.col("turn")) // 24)
        .agg(posts.sum())
        .group_by("event")
        .agg(days=filled)
    )
    punctual = (pl.col("east") ** 2 + pl.col("north") ** 2) / 1e6
    daily = punctual * (pl.col("days") - 1).clip(0, 1)
    return by_hour.join(by_day, "event").select(
        "event", routine=pl.max_horizontal(daily, pl.col("steady") ** 2).clip(0, 1)
    )


def _share_in_own_words(contributions: Contributions, bags: Bags, prints: np.ndarray) -> np.ndarray:
    """Each event's distinct wordings per contribution. An app posts the same words for everyone."""
    crowd, size = np.diff(contributions.starts), np.diff(bags.starts)
    event = np.repeat(np.arange(contributions.events), crowd)
    judged = contributions.known & (crowd[event] >= CROWD) & (size >= TEMPLATE_WORDS)
    said = prints[bags.terms[np.repeat(judged, size)]]
    wording = np.add.reduceat(said, np.cumsum(size[judged]) - size[judged])
    first = pl.Series(wording + event[judged].astype(np.uint64)).is_first_distinct().to_numpy()
    return 1 - np.bincount(event[judged][~first], minlength=contributions.events) / crowd
