"""Surprise: how many people use a story's words now, against how many usually would."""

import polars as pl

from eventlens.base.text.tokens import strip_markup, tokenize
from eventlens.base.units import HOUR

HOUR_MICROSECONDS = HOUR * 10**6
# A person counts for half once their post is so old.
HALF_LIFE = 10 * 60 * 10**6
# An occasion has several words that its people share, and a greeting one.
SHARED_WORDS = 3
# Before any history, every word is taken to be as common as "the": used by one in so many people.
PRIOR_PEOPLE = 6
# A post with a hashtag and no link counts for less. Such posts mostly go along with a programme or
# a conference, whose tag was agreed beforehand.
COMMENTARY = 0.25
READ_POSTS, READ_LETTERS = 200, 500

_PEOPLE = pl.struct("person", pl.col("time") // HOUR_MICROSECONDS).n_unique()


def weight_at(time: int) -> pl.Expr:
    return 0.5 ** ((time - pl.col("time")).clip(0) / HALF_LIFE)


def words_of(posts: pl.DataFrame) -> pl.DataFrame:
    """A row for each `word` of each post. A picture without words has its spot for one."""
    text = strip_markup(pl.col("text").str.head(READ_LETTERS)).str.replace_all(r"@\w+", " ")
    spot = pl.format("{}x{}", *((pl.col(side) * 100).round().cast(int) for side in ("lat", "lon")))
    tokens = tokenize(posts.select(pl.when(pl.col("text") != "").then(text).otherwise(spot))[:, 0])
    return posts.drop("text", "id", "user")[tokens["row"]].with_columns(word=tokens["token"])


def shared_words(posts: pl.DataFrame) -> pl.DataFrame:
    """Each `word` that several people of a `story` use, with their `weight` and main `event`."""
    weight = pl.col("weight")
    # Of a large story, an even sample stands for all.
    step = (1 + pl.len() // READ_POSTS).over("story")
    text = pl.col("text")
    comments = text.str.contains(r"#\w") & ~text.str.contains("://", literal=True)
    read = posts.with_columns(step=step, worth=pl.when(comments).then(COMMENTARY).otherwise(1))
    read = read.filter(pl.int_range(pl.len()).over("story") % step == 0)
    said = words_of(read).unique(["story", "word", "person"], keep="last")
    return (
        said.group_by("story", "word")
        .agg(
            people=pl.len() * pl.first("step"),
            weight=weight.sum() * pl.first("step"),
            # One person is no news, so the first to speak does not count.
            further=(weight.sum() - weight.max()) * pl.first("step") * pl.mean("worth"),
            event=pl.col("event").mode().min(),
        )
        .filter(pl.col("further") > 0)
    )


def usual_shares(history: pl.DataFrame, words: pl.Series, prior: int) -> pl.DataFrame:
    """The `share` of an hour's people who used each `word`, as if `prior` more had been seen."""
    seen = history.select(_PEOPLE).item() + PRIOR_PEOPLE
    used = words_of(history).filter(pl.col("word").is_in(words.implode()))
    counted = words.to_frame("word").join(used.group_by("word").agg(n=_PEOPLE), "word", "left")
    return counted.select("word", share=(pl.col("n").fill_null(0) + prior) / seen)


def rate_stories(
    shared: pl.DataFrame, crowd: float, earlier: pl.DataFrame, same_hour: pl.DataFrame
) -> pl.DataFrame:
    """Each `story` with its `surprise`, its `words`, and the `event` that has most of them.

    `crowd` is the weight of all people who post now.
    """
    words = shared["word"].unique()
    shares = pl.concat([usual_shares(earlier, words, 1), usual_shares(same_hour, words, 0)])
    times = pl.col("weight") / (crowd * pl.col("share"))
    # The log-likelihood ratio of a Poisson count.
    surprise = pl.col("further") * (times.log() - 1 + 1 / times)
    rated = (
        shared.join(shares.group_by("word").max(), "word")
        .filter(times > 1)
        .with_columns(surprise=surprise.round(6), usual=pl.col("people") / times)
        .sort("surprise", "word", descending=[True, False])
    )
    return (
        rated.group_by("story")
        .agg(
            (pl.col("surprise").head(SHARED_WORDS).sum() / SHARED_WORDS).round(2),
            pl.first("event"),
            pl.first("usual").round(2),
            words=pl.col("word").head(SHARED_WORDS),
        )
        .sort("surprise", "event", descending=[True, False])
    )
