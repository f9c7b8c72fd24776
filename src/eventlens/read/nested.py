"""Fields that sit inside nested values, as in tweets, Flickr replies and GeoJSON."""

import re
from collections.abc import Mapping

import polars as pl

from eventlens.read.columns import given, key, recognise
from eventlens.read.geometry import positions
from eventlens.read.values import as_text, starts_with

# Column to make -> where to look, best first. The first step of a path is a column.
_PATHS = {
    "user": "user.id_str user.id user.screen_name user.username user.name owner.nsid author.id"
    " author.did author.username author.name account.id",
    "title": "title._content",
    "description": "description._content",
    "taken": "dates.taken",
    "uploaded": "dates.posted",
    "datetakengranularity": "dates.takengranularity",
    "datetakenunknown": "dates.takenunknown",
    "text": "extended_tweet.full_text",
}
# The columns to look for a position in first.
_PLACES = ("geometry", "coordinates", "geo", "location", "gps", "position")
# A position in these is a person's home, or another post's.
_ELSEWHERE = re.compile(r"user|author|owner|account|profile|sender|home|retweet|quoted|reply")


def lift_nested(cells: pl.DataFrame, mapping: Mapping[str, str]) -> pl.DataFrame:
    """Add a column for each known nested field, and for each dotted path that the user named."""
    wanted = {path: [path] for path in mapping.values() if path not in cells.columns}
    wanted |= {name: paths.split() for name, paths in _PATHS.items()}
    firsts = {key(path.partition(".")[0]) for paths in wanted.values() for path in paths}
    objects = {
        key(column.name): column
        for column in cells.select(pl.col(pl.String))
        if key(column.name) in firsts and starts_with(column, "{").any()
    }
    for name, paths in wanted.items():
        found = [values for path in paths if (values := _follow(objects, path)) is not None]
        if not found:
            continue
        if cells.schema.get(name) == pl.String:
            # Rows may differ: a user can be a name in one and an object in the next.
            unwrapped = pl.when(~pl.col(name).str.starts_with('{"')).then(name)
            cells = cells.with_columns(pl.coalesce(*found, unwrapped).alias(name))
        elif name not in cells.columns:
            cells = cells.with_columns(pl.coalesce(found).alias(name))
    return _with_position(cells, mapping)


def _with_position(cells: pl.DataFrame, mapping: Mapping[str, str]) -> pl.DataFrame:
    """Rows that have no `lat` and `lon` of their own take them from an object, under any key."""
    texts = {key(column.name): column for column in cells.select(pl.col(pl.String))}
    names = [name for name in texts if not _ELSEWHERE.search(name)]
    names = [name for name in dict.fromkeys([*_PLACES, *names]) if name in texts]
    fields = recognise(cells.columns, mapping)
    named = given(cells.columns, mapping)
    if "position" in named:
        names = [name for name in [key(fields["position"])] if name in texts]
    elif named & {"lat", "lon"}:
        return cells
    found = []
    for name in names:
        is_object = starts_with(texts[name], "{")
        if not is_object.any():
            continue
        objects = pl.select(pl.when(is_object).then(texts[name])).to_series()
        # A tweet's `place` is a whole town, and its `geo` has the latitude first.
        if objects.str.contains("bounding_box", literal=True).any():
            continue
        place = positions(objects)
        if name == "geo" and "coordinates" in map(key, cells.columns):
            place = place.select(lat="lon", lon="lat") if _is_of_tweets(objects) else place
        if place["lon"].count() or objects.str.contains("coordinates", literal=True).any():
            found.append(place)
    if not any(place["lat"].count() for place in found):
        return cells
    lifted = found[0]
    for place in found[1:]:
        lifted = pl.DataFrame(
            [place[axis].zip_with(lifted["lat"].is_null(), lifted[axis]) for axis in ("lat", "lon")]
        )
    return cells.with_columns(
        as_text(cells[fields[axis]]).fill_null(lifted[axis]) if axis in fields else lifted[axis]
        for axis in ("lat", "lon")
    )


def _is_of_tweets(geo: pl.Series) -> bool:
    return bool(geo.str.contains(r"""^\{[^{}]*["']coordinates["']\s*:\s*\[[^{}]*\}$""").any())


def _follow(objects: Mapping[str, pl.Series], path: str) -> pl.Series | None:
    first, _, rest = path.partition(".")
    column = objects.get(key(first))
    # Parsing is dear, so first see whether the last key occurs at all.
    last = rest.rpartition(".")[2].partition("[")[0]
    if column is None or not column.str.contains(f'"{last}"', literal=True).any():
        return None
    try:
        values = column.str.json_path_match(f"$.{rest}")
    except pl.exceptions.PolarsError:
        return None
    return values if values.count() else None
