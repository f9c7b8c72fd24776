"""OpenSearch's two indexes: their fields, and the documents that go into them."""

import polars as pl
import polars.selectors as cs

from eventlens.base.choices import LISTED_ITEMS, LISTED_USERS
from eventlens.present.servers.connection import Document
from eventlens.query.search.ranking import WEIGHT_POWER
from eventlens.store.shown import TIME, USER

# What the store's own index takes for a term.
TERM = r"[0-9A-Za-z[^\x00-\x7F]]+"
# Lucene refuses a term of over 32,766 bytes, and a character takes up to 4.
LONGEST_TERM = 8000

_ANALYSIS = {
    "tokenizer": {"terms": {"type": "pattern", "pattern": TERM, "group": 0}},
    "filter": {"short": {"type": "length", "max": LONGEST_TERM}},
    "analyzer": {"terms": {"tokenizer": "terms", "filter": ["lowercase", "short"]}},
}
_KEYWORD = {"type": "keyword", "ignore_above": LONGEST_TERM}
_COMMON = {
    **{name: {"type": "long"} for name in ("id", "digest")},
    "location": {"type": "geo_point"},
}
FIELDS: dict[str, Document] = {
    "events": {
        **{name: {"type": "long"} for name in ("earliest", "start", "end", "items", "users")},
        **{name: {"type": "double"} for name in ("lat", "lon", "significance", "weight")},
        **{name: {"type": "boolean"} for name in ("listed", "active")},
        **dict.fromkeys(("reach", "audience", "type"), _KEYWORD),
        "name": {"type": "text", "index": False},
        "terms": {"type": "text", "analyzer": "terms"},
        "words": _KEYWORD,  # Each term once, to count completions by.
    },
    "items": {
        "event": {"type": "long"},
        "user": _KEYWORD,
        "time": {"type": "date", "format": "strict_date_optional_time||epoch_millis"},
        **{name: {"type": "text"} for name in ("title", "description", "tags")},
    },
}


def definition(kind: str, owner: Document) -> Document:
    return {
        "settings": {"analysis": _ANALYSIS, "auto_expand_replicas": "0-1"},
        "mappings": {"_meta": owner, "dynamic": "strict", "properties": _COMMON | FIELDS[kind]},
    }


def indexed(kind: str, rows: pl.DataFrame) -> pl.DataFrame:
    lat, lon = pl.col("lat"), pl.col("lon")
    location = pl.when(lat.is_not_null() & lon.is_not_null()).then(pl.struct(lat, lon))
    if kind == "events":
        words = pl.col("terms").str.to_lowercase().str.extract_all(TERM)
        rows = rows.with_columns(
            weight=(1 + pl.col("significance")) ** WEIGHT_POWER,
            listed=(pl.col("items") >= LISTED_ITEMS) | (pl.col("users") >= LISTED_USERS),
            words=words.list.unique(),
        )
    else:
        time = pl.col(TIME).cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S")
        rows = rows.with_columns(user=USER if USER in rows.columns else "user", time=time)
    return rows.select(cs.by_name(*FIELDS[kind]), "digest", id="_id", location=location)
