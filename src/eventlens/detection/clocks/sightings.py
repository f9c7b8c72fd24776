"""Scenes that two cameras both saw, and what each says about their clocks."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.detection.clocks.matches import alike_pairs, components

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

_ALIKE = 0.5
_BATCH = 4096
_APART_DEGREES = 0.02  # About 2 km.


def find_sightings(shots: pl.DataFrame, looks: "Looks") -> pl.DataFrame:
    """A row for each scene that a `session` shares with an `other`, from either side.

    `offset` is the other's clock less this one's, give or take `noise`. `gaps` holds that
    difference for each matched pair. `row` and `other_row` are the items that look most alike.
    """
    seen = shots.filter(pl.Series(looks.has).gather(shots["row"]))
    rows = seen["row"].to_numpy()
    batches = np.array_split(rows, len(rows) // _BATCH + 1)
    vectors = np.vstack([looks.cheap(batch).astype(np.float16) for batch in batches])
    a, b, similarity = alike_pairs(vectors, seen["camera"].to_numpy(), _ALIKE)
    names = ("row", "session", "occasion", "stretch", "time")
    seen = seen.select(*names, "lat", "lon", "device", stack=looks.stack[rows])
    pairs = seen[a].hstack(seen[b].rename(lambda name: f"other_{name}"))
    pairs = pairs.with_columns(similarity=similarity).filter(~_copies(), ~_far_apart())

    # A scene is a connected set of matches between two sessions.
    ends = [
        pairs.select(pl.col(row).cast(pl.Int64) * shots.height + pl.col(session)).to_series()
        for row, session in (("row", "other_session"), ("other_row", "session"))
    ]
    nodes, index = np.unique(pl.concat(ends).to_numpy(), return_inverse=True)
    left, right = np.split(index, 2)
    pairs = pairs.with_columns(scene=components(len(nodes), left, right)[left])
    swap = {name: f"other_{name}" for name in names} | {f"other_{name}": name for name in names}
    return pl.concat([_summarise(pairs), _summarise(pairs.rename(swap))])


def _copies() -> pl.Expr:
    """Near-duplicates, unless two different devices signed them: those stood side by side."""
    stacked = (pl.col("stack") == pl.col("other_stack")) & (pl.col("stack") >= 0)
    return stacked & (pl.col("device") == pl.col("other_device")).fill_null(True)


def _far_apart() -> pl.Expr:
    north = pl.col("lat") - pl.col("other_lat")
    east = ((pl.col("lon") - pl.col("other_lon") + 180) % 360 - 180) * pl.col("lat").radians().cos()
    return (north**2 + east**2 > _APART_DEGREES**2).fill_null(False)


def _summarise(pairs: pl.DataFrame) -> pl.DataFrame:
    own, other = (pl.col(name).unique() for name in ("time", "other_time"))
    # The pairs between two bursts count once.
    minutes = pl.struct(pl.col("time", "other_time") // 60)
    spread = pl.max_horizontal("own_spread", "other_spread").fill_null(0)
    return (
        pairs.sort("similarity", "time", "other_time", descending=True)
        .group_by("scene", maintain_order=True)
        .agg(
            pl.col("row", "session", "occasion", "stretch", "similarity").first(),
            pl.col("other_row", "other_session", "other_occasion", "other_stretch").first(),
            # The middle of a visit is known better than its mean: errors fall as 1/n.
            time=(own.min() + own.max()) / 2,
            offset=(other.min() + other.max() - own.min() - own.max()) / 2,
            own_spread=own.std(),
            other_spread=other.std(),
            share=sum(6 / ((side.len() + 1.0) * (side.len() + 2.0)) for side in (own, other)),
            gaps=(pl.col("other_time") - pl.col("time")).filter(minutes.is_first_distinct()),
        )
        .with_columns(noise=spread * pl.col("share").sqrt())
        .drop("scene", "own_spread", "other_spread", "share")
    )
