"""Fields that sit inside nested values, as in tweets, Flickr replies and GeoJSON."""

from collections.abc import Mapping

import polars as pl

from eventlens.read.columns import key
from eventlens.read.values import starts_with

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
    "lat": "geometry.coordinates[1] coordinates.coordinates[1] geo.coordinates.coordinates[1]"
    " location.latitude location.lat geo.latitude geo.lat gps.latitude gps.lat",
    "lon": "geometry.coordinates[0] coordinates.coordinates[0] geo.coordinates.coordinates[0]"
    " location.longitude location.lon location.lng geo.longitude geo.lon geo.lng gps.longitude"
    " gps.lon gps.lng",
}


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
    return cells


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
