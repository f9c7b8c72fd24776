"""Find what a user asks to remove, and bar it."""

from collections.abc import Sequence

import polars as pl

from eventlens.read.pictures.pictures import Pictures
from eventlens.store import erasing, removed
from eventlens.store.file_copies import IS_FILE
from eventlens.store.identity import KEY
from eventlens.store.lookup import NotFoundError, candidates, keys_of_user, live_photos, locate
from eventlens.store.rows import Rows
from eventlens.store.snapshot import Snapshot


def bar(
    store: Snapshot, pictures: Pictures, names: Sequence[str], users: Sequence[str]
) -> list[int]:
    """The keys of the items that must go. What was removed before may be named again."""
    db, likely, partners = store.db, candidates(store, names, users), live_photos(store)
    named, keys = {}, set()
    for kind, name in [*(("item", name) for name in names), *(("user", user) for user in users)]:
        try:
            if kind == "user":
                keys.update(keys_of_user(store, likely, name))
            else:
                key = likely[KEY][locate(likely, name)]
                named[name] = [key, *partners.get(key, ())]
                keys.update(named[name])
        except NotFoundError:
            if not removed.entries_of(db, kind, name):
                raise
    items = store.items(where=pl.lit(False)) if not store.files() else _with_keys(store, keys)
    files = items.filter(IS_FILE)
    removed.record(db, items, named, users, pictures.hashes(files["id"]))
    erasing.owe_words(db)
    erasing.drop_reports(db)
    erasing.owe_pictures(db, files["id"], files["path"].drop_nulls())
    return sorted(keys)


def _with_keys(store: Snapshot, keys: set[int]) -> pl.DataFrame:
    rows = Rows(store.folder, store.files())
    places = rows.with_keys(pl.Series(list(keys), dtype=pl.Int64))
    return rows.items(places).hstack(places.select(pl.col("^_user$")).get_columns())
