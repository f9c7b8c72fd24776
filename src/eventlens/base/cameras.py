"""One camera is one user in all its folders, unless its photos prove that there are two."""

from collections.abc import Collection

import polars as pl

# Two cameras count their files apart, so in order of time the numbers run backwards. Files with
# no number can only take turns within minutes, which is weaker proof.
BACKWARDS_HOURS, TURN_MINUTES = 24, 10
BACKWARDS, TURN, PROOF = 2, 1, 4
_NUMBER = r"(?:^|[/\\])[A-Za-z_][A-Za-z0-9_]{3}(\d{4})\.\w+$"


def unite_cameras(items: pl.DataFrame, kept: Collection[str] = ()) -> pl.Series:
    """Each item's user. A reader names a camera after its folder, as in `Pixel 7 (Rome)`.

    Those names that start one of the `kept` stay as they are.
    """
    if not items["kind"].count():
        return items["user"]
    user, device, home = pl.col("user"), pl.col("device"), pl.col("home")
    in_folder = user.str.starts_with(device + " (") & user.str.ends_with(")")
    shots = items.filter(pl.col("kind").is_not_null(), in_folder | (user == device))
    shots = shots.select("user", "device", "taken", "precision", "path")
    names = shots.select("user", "device").unique("user")
    is_kept = (pl.lit(name.lower()).str.starts_with(user.str.to_lowercase()) for name in kept)
    names = names.filter(~pl.any_horizontal(False, *is_kept) | (user == device))
    names = names.with_columns(home=user.str.extract(r"^.*(?:/| \()([^/]*)\)$"))
    # A person's folder is theirs in every holiday, once it has been proved in one.
    is_person = user.is_in(_proven(shots).implode()).any().over(device, home)
    names = names.with_columns(united=pl.when(is_person).then(device + " (" + home + ")"))
    names = names.with_columns(pl.col("united").fill_null(device))
    names = names.filter(pl.col("united").is_duplicated())
    return items["user"].replace(names["user"], names["united"])


def _proven(shots: pl.DataFrame) -> pl.Series:
    """The users who were shooting while another with the same model was."""
    user, gap = pl.col("user"), pl.col("taken").diff()
    number = pl.col("path").str.extract(_NUMBER).cast(pl.Int32)
    step = number.diff()
    weight = (
        pl.when(step.is_null())
        .then(TURN * (gap <= pl.duration(minutes=TURN_MINUTES)))
        .otherwise(BACKWARDS * ((step <= 0) & (gap <= pl.duration(hours=BACKWARDS_HOURS))))
    )
    turns = (
        shots.filter(pl.col("precision") == "time")
        .drop_nulls("taken")
        .sort("device", "taken", number, "user")
        .with_columns(other=user.shift(), weight=weight)
        .filter(user != pl.col("other"), pl.col("device") == pl.col("device").shift())
    )
    sides = pl.min_horizontal(user, "other"), pl.max_horizontal("other", user)
    pairs = turns.group_by(sides).agg(pl.sum("weight")).filter(pl.col("weight") >= PROOF)
    return pl.concat([pairs["user"], pairs["other"]])
