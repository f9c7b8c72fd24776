"""The real sets that the model is trained and judged on, read so that no label is evidence."""

from pathlib import Path

import polars as pl

from eventlens.read import read, read_table
from eventlens.read.relations import with_relations

_WITH_TRUTH = (
    "posts/english", "posts/french", "posts/headlines", "posts/dutch", "posts/crises",
    "posts/replies", "libraries/captioned", "libraries/outings", "libraries/flickr-albums",
)  # fmt: skip
# Name: the file of its items, and that of its labels.
LABELLED = {
    "lyon/all": ("lyon/all.csv.gz", "lyon/truth.csv"),
    "sed2013": ("sed2013/sample.xml", "sed2013/truth.csv"),
    "tweets/day": ("tweets/day.csv.gz", "tweets/truth.csv"),
    "tweets/sparse": ("tweets/sparse.csv.gz", "tweets/sparse-truth.csv"),
    **{name: (f"{name}/items.csv.gz", f"{name}/truth.csv") for name in _WITH_TRUTH},
}
UNLABELLED = {
    **{name: f"{name}.csv.gz" for name in ("lyon/with-users", "lyon/with-titles")},
    **{
        name: f"{name}/items.csv.gz"
        for name in ("cities/dresden", "cities/washington", "posts/dutch-stream")
    },
}


def load_items(source: Path | pl.DataFrame) -> pl.DataFrame:
    """The item fields and relations, without machine tags, in random order."""
    items = with_relations(read([source]).items)
    tags = pl.col("tags").str.replace_all(r"[^,:=]+:[^,=]+=[^,]*,?", "").str.strip_chars_end(",")
    return items.with_columns(tags.replace("", None)).sample(fraction=1, shuffle=True, seed=0)


def load_set(data: Path, name: str) -> pl.DataFrame:
    return load_items(data / (LABELLED[name][0] if name in LABELLED else UNLABELLED[name]))


def load_truth(data: Path, name: str) -> pl.DataFrame:
    """The `id` and `event` of the labelled rows."""
    truth = read_table(data / LABELLED[name][1])
    truth = truth.rename({"cluster": "event", "document_id": "id"}, strict=False)
    return truth.select("id", "event").drop_nulls()
