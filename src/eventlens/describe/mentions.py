"""The place that an event's posts name."""

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.place_names import (
    COUNTRY,
    LONGEST_NAME,
    REGION,
    TOWN,
    TRUSTED,
    load_names,
    load_places,
)
from eventlens.base.ranks import Best, gather
from eventlens.base.text.fingerprints import BASE, fingerprint
from eventlens.base.text.words import FIELDS, Words

# A name earns so many times its trust again if another in the event lies in its region or country.
SAME_REGION, SAME_COUNTRY = 15, 2
# A town or country of fewer people may well be a surname or a brand, unless this share of its
# mentions follow a word for "in".
WELL_KNOWN, LEAST_LOCATIVE = 1_000_000, 0.1
LOCATIVES = "in near en a au em na w v u i te bei di sa в у στο στην στη في در"
# A country needs one post, and this share of those read. Any place needs two.
LEAST_SHARE, FEWEST_POSTS = 0.08, 2
# Of the posts that name a place or anything in it, this share must name a part for that to stand
# for it. A smaller share makes the part its centre.
NARROWING, CENTRING = 0.4, 0.1
# The middle of a wider place says too little.
WIDEST_KM = 500
_SPACE = np.uint64(ord(" "))
_MARK_BITS = 22
_SHIFT = np.uint64(64 - _MARK_BITS)


def find_named_places(words: Words, read: Best) -> pl.DataFrame:
    """event, place (a row of `load_places`), lat, lon, and the `share` of posts that name it.

    `read` holds each event's items to read. An event that names no place has no row.
    """
    mentions = _choose_namesakes(_find_mentions(words, read))
    posts = pl.col("post").n_unique()
    level = pl.col("level")

    def leading(among: pl.DataFrame, part: str) -> pl.DataFrame:
        counted = among.drop_nulls(part).group_by("event", part).agg(posts.alias(f"{part}_posts"))
        return counted.sort("event", -pl.col(f"{part}_posts").cast(int), part).unique(
            "event", keep="first"
        )

    found = leading(mentions, "country")
    found = found.with_columns(share=found["country_posts"] / np.diff(read.starts)[found["event"]])
    found = found.filter(pl.col("share") * (1 - 1 / pl.col("country_posts")) >= LEAST_SHARE)
    mentions = mentions.join(found, ["event", "country"], "semi")
    found = found.join(leading(mentions, "region"), "event", "left")
    # A town outside the leading region would contradict it.
    towns = mentions.filter(level == TOWN).join(found, ["event", "region"], "semi")
    found = found.join(leading(towns.rename({"place": "town"}), "town"), "event", "left")

    def reaches(part: str, share: float) -> pl.Expr:
        enough = (share * pl.col("country_posts")).clip(FEWEST_POSTS)
        return pl.when(pl.col(f"{part}_posts") >= enough).then(part)

    place, centre = (
        found.select(pl.coalesce(reaches("town", share), reaches("region", share), "country"))
        for share in (NARROWING, CENTRING)
    )
    centres = load_places().select("lat", "lon", "extent")[centre.to_series()]
    return found.select("event", "share", place=place.to_series()).hstack(
        centres.select(pl.when(pl.col("extent") <= WIDEST_KM).then(pl.col("lat", "lon")))
    )


def _find_mentions(words: Words, read: Best) -> pl.DataFrame:
    """event, post, key and whether a `locative` comes first, for each name of a place."""
    text = words.text[read.entries, FIELDS.index("title")]
    first, last = words.starts[text], words.starts[text + 1]
    keys = load_names()["key"].to_numpy(writable=True)
    # Few runs of words pass this small table, so few pay for the search.
    marks = np.zeros(1 << _MARK_BITS, np.bool_)
    marks[keys * BASE >> _SHIFT] = True
    post, key, before = np.empty((3, int((last - first).sum())), np.int64)
    count = np.zeros(1, np.int64)
    prints = fingerprint(words.vocabulary)
    _match(first, last, words.terms, *prints, marks, keys, post, key, before, count)
    post, key, before = (column[: count[0]] for column in (post, key, before))
    locative = gather(words.vocabulary, before).is_in(LOCATIVES.split()).fill_null(False)
    return pl.DataFrame(
        {"event": read.groups()[post], "post": post, "key": keys[key], "locative": locative}
    )


def _choose_namesakes(mentions: pl.DataFrame) -> pl.DataFrame:
    """Add the place that each name means in its event, and drop names that may mean none."""
    meanings = mentions.group_by("event", "key").agg(pl.mean("locative")).join(load_names(), "key")
    facts = load_places().select("level", "region", "country", "population")
    meanings = meanings.hstack(facts[meanings["place"]])
    meanings = meanings.filter(
        (pl.col("population") >= WELL_KNOWN)
        | (pl.col("level") == REGION)
        | (pl.col("locative") >= LEAST_LOCATIVE)
    )
    odds = pl.col("population") * pl.col("trust")
    sure = ((pl.col("trust") >= TRUSTED) & (odds == odds.max().over("event", "key"))).cast(pl.Int32)

    def backed(level: int, part: str) -> pl.Expr:
        named = sure * (pl.col("level") <= level)
        return (named.sum().over("event", part) > named) & pl.col(part).is_not_null()

    boost = 1 + SAME_REGION * backed(REGION, "region") + SAME_COUNTRY * backed(COUNTRY, "country")
    chosen = (
        meanings.with_columns(boost=boost)
        .filter(pl.col("trust") * pl.col("boost") >= TRUSTED)
        .sort(-odds * pl.col("boost"), "place")
        .unique(["event", "key"], keep="first")
    )
    return mentions.join(chosen, ["event", "key"])


@kernel
def _match(
    first: np.ndarray,
    last: np.ndarray,
    terms: np.ndarray,
    value: np.ndarray,
    shift: np.ndarray,
    marks: np.ndarray,
    keys: np.ndarray,
    post: np.ndarray,
    key: np.ndarray,
    before: np.ndarray,
    count: np.ndarray,
) -> None:
    """The longest name wins, so "New Mexico" does not name Mexico."""
    for text in range(len(first)):
        at = first[text]
        while at < last[text]:
            run, length = value[terms[at]], 0
            for end in range(at, min(at + LONGEST_NAME, last[text])):
                if end > at:
                    run = (run * BASE + _SPACE) * shift[terms[end]] + value[terms[end]]
                if marks[run * BASE >> _SHIFT]:
                    low, high = 0, len(keys) - 1
                    while low < high:
                        middle = (low + high) // 2
                        low, high = (middle + 1, high) if keys[middle] < run else (low, middle)
                    if keys[low] == run:
                        post[count[0]], key[count[0]], length = text, low, end - at + 1
            if length:
                before[count[0]] = terms[at - 1] if at > first[text] else -1
                count[0] += 1
            at += max(length, 1)
