"""Tweet-like posts: stories told in many wordings, among chatter."""

import numpy as np
import polars as pl

from eventlens.base.units import DAY, HOUR
from eventlens.evaluate.simulator import lexicon
from eventlens.evaluate.simulator.accounts import with_accounts
from eventlens.evaluate.simulator.dice import Dice, join_words, numbered, repeat, shuffled
from eventlens.evaluate.simulator.knobs import PostKnobs, Simulation, as_time, require_size

_DEFAULT = PostKnobs()
_KEYWORDS = 10


def simulate_posts(
    items: int, *, seed: int = 0, days: int = 7, knobs: PostKnobs = _DEFAULT
) -> Simulation:
    """Generate exactly `items` posts over `days` days. Each piece of chatter is its own event."""
    require_size(items, days)
    rng = np.random.default_rng(seed)
    vocabulary = lexicon.vocabulary(Dice(rng, 0))
    told = items - round(items * knobs.chatter)
    stories = _stories(rng, told, days, vocabulary, knobs)
    posts = pl.concat(
        [
            _story_posts(rng, stories, told, vocabulary, knobs),
            _chatter(Dice(rng, items - told), stories, days, vocabulary),
        ],
        how="vertical_relaxed",
    )
    dice = Dice(rng, items)
    author = numbered("user", pl.lit(dice.rank(items, 1 + items / 50)))
    posts = posts.with_columns(
        user=dice.maybe(1 - knobs.no_user, author), told=pl.col("event") < stories.height
    )
    posts = with_accounts(rng, posts, days, vocabulary, knobs)
    return shuffled(
        rng,
        posts.select(
            "event",
            "user",
            as_time(pl.col("second")).dt.replace_time_zone("UTC").alias("created_at"),
            "text",
            pl.selectors.by_name("lat", "lon", require_all=False),
        ),
    )


def _stories(
    rng: np.random.Generator, posts: int, days: int, vocabulary: pl.Series, knobs: PostKnobs
) -> pl.DataFrame:
    """Enough stories for that many posts, and at least one."""
    sizes = Dice(rng, posts + 1).skewed(knobs.story_size, 1).clip(2, 5000).cast(pl.Int64)
    sizes = sizes.filter(sizes.cum_sum() - sizes <= posts)
    dice = Dice(rng, len(sizes))
    name = join_words(
        lexicon.proper_name(dice, 0.05), dice.maybe(0.6, lexicon.proper_name(dice, 0))
    )
    length = dice.maybe(knobs.trickle, dice.uniform(3, 25) * DAY).fill_null(
        dice.skewed(3 * HOUR, 0.9)
    )
    stories = pl.DataFrame({"size": sizes}).with_columns(
        event=pl.int_range(pl.len()),
        name=name,
        place=lexicon.proper_name(dice, 0.1),
        theme=dice.whole(0, len(lexicon.THEMES) - 1),
        keywords=pl.concat_list(dice.zipf(vocabulary, 100) for _ in range(_KEYWORDS)),
        length=length.clip(0, 0.9 * days * DAY),
    )
    hashtag = join_words(
        dice.maybe(0.6, "place").fill_null(pl.col("name").str.replace(" ", "")),
        dice.maybe(0.7, pl.col("keywords").list.first().str.to_titlecase()),
        separator="",
    )
    return stories.with_columns(
        start=(days * DAY - pl.col("length")) * dice.uniform(),
        name=dice.maybe(knobs.related, pl.col("name").shift()).fill_null(pl.col("name")),
    ).with_columns(hashtag="#" + hashtag)


def _story_posts(
    rng: np.random.Generator,
    stories: pl.DataFrame,
    count: int,
    vocabulary: pl.Series,
    knobs: PostKnobs,
) -> pl.DataFrame:
    posts = repeat(stories, stories["size"], "nth").head(count)
    dice, noise = Dice(rng, count), knobs.word_noise

    def keyword(share: float) -> pl.Expr:
        return dice.maybe(share, pl.col("keywords").list.get(pl.lit(dice.rank(_KEYWORDS, 1))))

    def aside() -> list[pl.Expr]:
        return [
            dice.maybe(0.8, dice.zipf(lexicon.FILLER)),
            dice.maybe(0.5 * noise, dice.zipf(lexicon.FILLER)),
            dice.maybe(0.4 * noise, dice.zipf(vocabulary)),
        ]

    name = dice.maybe(0.7, "name").fill_null(pl.col("name").str.extract(r"(\S+)$"))
    name = dice.maybe(0.75, name).fill_null(name.str.to_lowercase())
    named = dice.chance(0.85)
    paraphrase = join_words(
        *aside(),
        pl.when(named).then(name),
        keyword(1),
        *aside(),
        dice.maybe(0.5, lexicon.theme_word(dice)),
        keyword(0.7),
        *aside(),
        keyword(0.5),
        pl.when(~named | dice.chance(0.35)).then("place"),
        *aside(),
    )
    headline = join_words(
        "name", pl.col("keywords").list.head(5).list.join(" "), "in " + pl.col("place")
    )
    posts = posts.with_columns(
        # Interest is highest as a story breaks, and fades.
        second=pl.col("start") + pl.col("length") * dice.uniform() ** 2.5,
        text=join_words(
            dice.maybe(0.12, headline).fill_null(paraphrase),
            dice.maybe(knobs.hashtags, "hashtag"),
            _link(dice),
        ),
    ).sort("event", "second")
    # A retweet quotes an earlier post of its story, most often one of the first.
    nth = pl.int_range(pl.len()).over("event")
    original = pl.int_range(pl.len()) - nth + (nth * dice.uniform() ** 3).cast(pl.Int64)
    retweet = numbered("RT @user", original) + ": " + pl.col("text").gather(original)
    return posts.select(
        "event",
        "second",
        text=pl.when((nth > 0) & dice.chance(knobs.retweets)).then(retweet).otherwise("text"),
    )


def _chatter(dice: Dice, stories: pl.DataFrame, days: int, vocabulary: pl.Series) -> pl.DataFrame:
    """Posts about nothing. Some drop a story's name, and some come from an app's template."""
    words = [
        dice.maybe(share, dice.zipf(pool))
        for _ in range(5)
        for share, pool in ((0.8, lexicon.FILLER), (0.4, lexicon.FILLER), (0.6, vocabulary))
    ]
    remark = join_words(
        dice.maybe(0.25, numbered("@user", pl.lit(dice.rank(10_000, 100)))),
        dice.zipf(lexicon.FILLER),
        dice.maybe(0.04, dice.pick(stories["name"])),
        *words,
        dice.maybe(0.15, "#" + dice.zipf(vocabulary)),
    )
    automatic = pl.lit(dice.pick(lexicon.APP_POSTS)).str.replace(
        "{}", pl.lit(dice.whole(2, 99)).cast(pl.String), literal=True
    )
    return pl.DataFrame({"second": dice.uniform(0, days * DAY)}).select(
        event=stories.height + pl.int_range(pl.len()),
        second="second",
        text=join_words(dice.maybe(0.02, automatic).fill_null(remark), _link(dice)),
    )


def _link(dice: Dice) -> pl.Expr:
    return dice.maybe(0.3, "https://example.org/" + dice.whole(10**7, 10**8).cast(pl.String))
