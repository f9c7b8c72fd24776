"""Which of an item's folders may name its event."""

from datetime import timedelta

import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.run.scope import Scope
from eventlens.store.identity import KEY

# An occasion's folder may fall into several events, but seldom over more time than this.
_LONGEST_OCCASION = timedelta(days=31)


def for_describing(scope: Scope, events: pl.Series) -> pl.DataFrame:
    """The items with the folders that may name an event, as judged over the whole library."""
    if not scope.items["folder"].count():
        return scope.evidence.items
    if not (whole := scope.whole):
        return for_naming(scope.items, scope.evidence.items, events)
    numbered = whole.items.select(KEY).with_row_index("row")
    rows = scope.items.select(KEY).join(numbered, KEY, maintain_order="left")["row"]
    events = whole.before.clone().scatter(rows, events.fill_null(scope.before))
    return for_naming(whole.items, whole.evidence.items, events)[rows]


def for_naming(stored: pl.DataFrame, items: pl.DataFrame, event: pl.Series) -> pl.DataFrame:
    """The detector's `items`, without the words of people's folders and of the library's own."""
    as_read = stored.select("title", "tags", camera="user")
    items = _tell_homes(items.with_columns(*as_read, event=event))
    paths = items["folder"].drop_nulls().unique()
    shared = set.intersection(*(set(path.split(",")) for path in paths))
    kinds = items.select("folder", "person").drop_nulls("folder").unique()
    telling = [_telling(folder.split(","), person, shared) for folder, person in kinds.rows()]
    kinds = kinds.with_columns(telling=pl.Series(telling, dtype=pl.String))
    items = items.join(kinds, ["folder", "person"], "left", nulls_equal=True, maintain_order="left")
    tags = pl.concat_str("tags", "telling", "people", separator=",", ignore_nulls=True)
    return items.with_columns(
        title=pl.coalesce("title", pl.col("telling").str.split(",").list.last()),
        tags=tags.replace("", None),
    ).select(SCHEMA.names())


def _telling(folders: list[str], person: str | None, shared: set[str]) -> str | None:
    folders = [name for name in folders if name != person]
    return ",".join([name for name in folders if name not in shared] or folders[-1:]) or None


def _tell_homes(items: pl.DataFrame) -> pl.DataFrame:
    """Add `person`: the folder in a camera's name, if it meets others' or spans many events.

    No event is named after its user, so an occasion's folder is taken out of the camera's name.
    """
    user, camera, home = pl.col("user"), pl.col("camera"), pl.col("home")
    named = pl.when(camera.str.starts_with(pl.col("device") + " (")).then(camera)
    items = items.with_columns(home=named.str.extract(r"^.*(?:/| \()([^/]*)\)$"))
    items = items.with_columns(meets=home.drop_nulls().n_unique().over("event") > 1)
    lasts = (pl.max("taken") - pl.min("taken") > _LONGEST_OCCASION).fill_null(False)
    is_person = ((pl.col("meets").mean() > 0.5) | lasts).over("camera")
    nameless = "#" + user.hash().cast(pl.String)
    return items.with_columns(
        person=pl.when(is_person).then(home),
        user=pl.when(home.is_not_null(), ~is_person, user == camera).then(nameless).otherwise(user),
    )
