"""A narrow table of all items that are not hidden, and the way back to their whole rows."""

from collections.abc import Iterator

import polars as pl

from eventlens.base.items import SCHEMA, stack
from eventlens.base.text.tokens import fold
from eventlens.store import files
from eventlens.store.edits import log
from eventlens.store.identity import KEY
from eventlens.store.shown import as_members
from eventlens.store.snapshot import Snapshot

_WORDED = ("title", "description", "tags", "people", "folder")
COLUMNS = pl.Schema(
    {
        **dict.fromkeys((KEY, "event", "file", "row"), pl.Int64()),
        "time": SCHEMA["taken"],
        **dict.fromkeys(("picture", "words"), pl.String()),
    }
)


def catalogue(store: Snapshot) -> pl.DataFrame:
    return store.cached("catalogue", lambda: pl.concat(_parts(store), rechunk=True))


def catalogue_parts(store: Snapshot) -> Iterator[pl.DataFrame]:
    """At once, or file by file if the store is large."""
    return iter([catalogue(store)]) if store.fits_memory else _parts(store)


def _parts(store: Snapshot) -> Iterator[pl.DataFrame]:
    yield COLUMNS.to_frame()
    hidden = log.hidden(store.db)["key"].implode()
    for number, file in enumerate(store.files()):
        items = files.scan(store.folder / file.items)
        held = items.collect_schema()
        words = pl.concat_str([n for n in _WORDED if n in held], separator=" ", ignore_nulls=True)
        own = items.select(
            KEY, picture="picture" if "picture" in held else pl.lit(None), words=fold(words)
        )
        members = files.scan(store.folder / file.members).select("event", "time")
        both = pl.concat([own, members], how="horizontal").with_row_index("row")
        shown = both.with_columns(file=number).filter(~pl.col(KEY).is_in(hidden))
        yield shown.select(COLUMNS.names()).collect().cast(COLUMNS)


def whole_rows(store: Snapshot, found: pl.DataFrame) -> pl.DataFrame:
    """These rows of the catalogue as `Snapshot.members` has them, with `score` and `match`."""
    held, tables = store.files(), []
    size = 1 << 31 if store.fits_memory else files.ROW_GROUP
    for (number, block), some in found.group_by("file", block=pl.col("row") // size):
        names = held[number].items, held[number].members
        items, members = (store.block(name, block, size)[some["row"] % size] for name in names)
        tables.append(items.hstack(members))
    rows = as_members(stack(tables) if tables else store.stored_members([]))
    rows = rows.rename({name: f"input_{name}" for name in ("score", "match")}, strict=False)
    return rows.join(found.select(KEY, "score", "match"), KEY, maintain_order="right")
