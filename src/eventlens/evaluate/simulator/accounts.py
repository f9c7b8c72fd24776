"""Who posts, when and from where: one-person archives, bots, and people who meet at one place."""

import numpy as np
import polars as pl

from eventlens.base.units import DAY, HOUR, MINUTE
from eventlens.evaluate.simulator.dice import Dice, join_words, numbered
from eventlens.evaluate.simulator.knobs import PostKnobs

_TOWNS = 30


def session_seconds(rng: np.random.Generator, posts: int, days: float, each: float) -> np.ndarray:
    """The times of one person's posts, who writes about `each` of them at a sitting."""
    sitting = rng.integers(int(posts / each) + 1, size=posts)
    starts = rng.uniform(0, days * DAY, sitting.max(initial=0) + 1)
    return starts[sitting] + rng.exponential(each * 4 * MINUTE, posts)


def with_accounts(
    rng: np.random.Generator,
    posts: pl.DataFrame,
    days: int,
    vocabulary: pl.Series,
    knobs: PostKnobs,
) -> pl.DataFrame:
    """`posts` has `event`, `second`, `text`, `user`, and `told`: whether it is of a story."""
    dice, told = Dice(rng, posts.height), pl.col("told")
    if knobs.accounts:
        sittings = session_seconds(rng, posts.height, days, rng.uniform(1, 5))
        posts = posts.with_columns(
            user=numbered("user", pl.lit(dice.rank(knobs.accounts))),
            second=pl.when(told).then("second").otherwise(pl.Series(sittings)),
        )
    if knobs.links:
        page = pl.format("https://example.org/news/{}-{}", "event", pl.lit(dice.rank(8)))
        linked = pl.when(told & dice.chance(knobs.links)).then(page)
        posts = posts.with_columns(text=join_words(linked, "text"))
    is_bot = ~told & dice.chance(knobs.bots)
    if knobs.bots:
        bot = dice.rank(int(posts.height * knobs.bots / 30) + 1)
        template = join_words(*(pl.lit(vocabulary.gather(200 + bot % 7 * 9 + n)) for n in range(6)))
        reading = pl.lit(dice.whole(0, 99)).cast(pl.String)
        posts = posts.with_columns(
            user=pl.when(is_bot).then(numbered("bot", pl.lit(bot))).otherwise("user"),
            text=pl.when(is_bot)
            .then(join_words(template, reading, dice.zipf(vocabulary)))
            .otherwise("text"),
        )
    return _with_places(rng, posts, knobs) if knobs.geotagged else posts


def _with_places(rng: np.random.Generator, posts: pl.DataFrame, knobs: PostKnobs) -> pl.DataFrame:
    """People post from home or around their town, and from the spot of a local story."""
    dice, towns = Dice(rng, posts.height), rng.uniform((50, 3), (53, 7), (_TOWNS, 2))

    def spots(key: np.ndarray) -> np.ndarray:
        count = key.max() + 1
        town = Dice(rng, count).rank(_TOWNS).to_numpy()
        return (towns[town] + rng.normal(0, 0.02, (count, 2)))[key]

    event, user = posts["event"].to_numpy(), posts["user"].rank("dense").fill_null(0).to_numpy()
    local = posts["told"].to_numpy() & (rng.random(event.max() + 1) < knobs.local)[event]
    stroll = rng.normal(0, 0.015, (posts.height, 2)) * (rng.random((posts.height, 1)) < 0.3)
    place = np.where(local[:, None], spots(event), spots(user) + stroll)
    place += rng.normal(0, 4e-4, place.shape)
    # Those who are there need not say where they are, and a meeting lasts hours, not days.
    second, is_local = pl.col("second"), pl.lit(pl.Series(local))
    start = second.min().over("event")
    within = start + (second - start) / ((second.max().over("event") - start) / (4 * HOUR)).clip(1)
    aside = posts["text"].shuffle(int(rng.integers(2**31)))
    placed = is_local | dice.chance(knobs.geotagged)
    return posts.with_columns(
        second=pl.when(is_local).then(within).otherwise(second),
        text=pl.when(is_local & dice.chance(0.4)).then(aside).otherwise("text"),
        lat=pl.when(placed).then(pl.Series(place[:, 0])),
        lon=pl.when(placed).then(pl.Series(place[:, 1])),
    )
