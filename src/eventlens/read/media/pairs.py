"""Files that are one shot: copies, a RAW and its JPEG, a Live Photo's still and video."""

import re

import polars as pl

from eventlens.base.suffixes import RAWS, STILLS, VIDEOS

_TIME = ["taken", "precision", "utc_offset", "in_utc"]
_FILLED = ["lat", "lon", "title", "description", "device", "serial", "owner", "artist", "gps_time"]
_FILLED += ["user", "uploaded", "url", "licence"]
_LISTS = ["folder", "tags", "people"]
_SAME_SHOT_SECONDS = 5
# A RAW and its JPEG may each lie in a folder of its kind.
_KIND_FOLDER = r"(^|/)(raws?|jpe?gs?)/([^/]*)$"


def shot_of(path: str) -> str:
    """What the paths of one shot's files have in common."""
    stem = re.sub(r"\.[^./]*$", "", path.replace("\\", "/").lower())
    return re.sub(_KIND_FOLDER, r"\1\3", stem)


def pair_up(rows: pl.DataFrame) -> pl.DataFrame:
    """A RAW takes its JPEG's id, and a Live Photo's video what its still knows."""
    shot = pl.col("stem").str.to_lowercase().str.replace(_KIND_FOLDER, "$1$3")
    rows = rows.with_columns(shot=shot)
    stills = rows.filter(pl.col("suffix").is_in(STILLS)).sort("path")
    stills = stills.unique("shot", keep="first")
    both = rows.join(stills, "shot", "left", suffix="_still", maintain_order="left")

    # Counters come round again, so a name alone is no proof. One of the two may be in UTC.
    gap = (pl.col("taken") - pl.col("taken_still")).dt.total_seconds().abs()
    zones = (gap / 900).round() * 900
    in_other_zone = (pl.col("in_utc") | pl.col("in_utc_still")) & (zones <= 14 * 3600)
    close = (gap - pl.when(in_other_zone).then(zones).otherwise(0)).abs() <= _SAME_SHOT_SECONDS
    paired = pl.col("id_still").is_not_null() & close.fill_null(True)
    live = paired & pl.col("suffix").is_in(VIDEOS)

    def of_still(name: str, where: pl.Expr) -> pl.Expr:
        return pl.when(where).then(f"{name}_still").otherwise(name).alias(name)

    return both.with_columns(
        of_still("id", paired & pl.col("suffix").is_in(RAWS)),
        *(of_still(name, live & pl.col("taken_still").is_not_null()) for name in _TIME),
        *(of_still(name, live & pl.col(name).is_null()) for name in [*_FILLED, *_LISTS]),
    ).select(rows.columns)


def live_partners(items: pl.DataFrame) -> pl.DataFrame:
    """The row numbers of each Live Photo's `still` and `video` in an item table."""
    if "kind" not in items.columns:
        return pl.DataFrame(schema={"still": pl.UInt32, "video": pl.UInt32})
    path = pl.col("path").str.to_lowercase().str.replace_all("\\", "/", literal=True)
    files = items.select("kind", "taken", shot=path.str.replace(r"\.[^./]*$", "")).with_row_index()
    stills, videos = (files.filter(pl.col("kind") == kind) for kind in ("photo", "video"))
    # `pair_up` has given the video its still's time.
    gap = (pl.col("taken") - pl.col("taken_right")).dt.total_seconds().abs()
    pairs = stills.join(videos, "shot").filter((gap <= _SAME_SHOT_SECONDS).fill_null(True))
    return pairs.select(still="index", video="index_right").sort("still", "video")


def fold_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """One row per id: that of the best informed file, with what the others add."""
    repeated = rows["id"].is_duplicated()
    if not repeated.any():
        return rows
    best_first = [pl.col("suffix").is_in(RAWS), ~pl.col("has_sidecar"), "path"]
    dated = pl.col("taken").is_not_null().arg_true().first().fill_null(0)
    words = pl.col(_LISTS).str.split(",").explode().drop_nulls().unique(maintain_order=True)
    folded = (
        rows.filter(repeated)
        .sort(best_first)
        .group_by("id")
        .agg(
            pl.exclude(*_TIME, *_FILLED, *_LISTS, "favourite").first(),
            pl.col(_TIME).get(dated),
            pl.col(_FILLED).first(ignore_nulls=True),
            pl.col("favourite").max(),
            words.str.join(","),
        )
        .with_columns(pl.col(_LISTS).replace("", None))
    )
    return pl.concat([rows.filter(~repeated), folded.select(rows.columns)])
