"""OpenSearch's three indexes: their fields, and the documents that go into them."""

import polars as pl
import polars.selectors as cs

from eventlens.base.choices import LISTED_ITEMS, LISTED_USERS
from eventlens.base.event_columns import story_numbers
from eventlens.present.servers.connection import Document
from eventlens.query.search.ranking import WEIGHT_POWER
from eventlens.store.shown import TIME, USER

# What the store's own index takes for a term.
TERM = r"[0-9A-Za-z[^\x00-\x7F]]+"
# Lucene refuses a term of over 32,766 bytes, and a character takes up to 4.
LONGEST_TERM = 8000
# A story's own terms and each of its events', kept apart so that one of them has to match.
TEXTS = "texts"
WEIGHT = (1 + pl.col("significance")) ** WEIGHT_POWER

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
# What a listing asks for. An event has the number, `kind` and count of `events` of its `story`.
_LISTED: Document = {
    **{name: {"type": "long"} for name in ("earliest", "start", "end", "items", "users")},
    **{name: {"type": "long"} for name in ("story", "events")},
    **{name: {"type": "double"} for name in ("lat", "lon", "significance")},
    **dict.fromkeys(("reach", "audience", "type", "kind"), _KEYWORD),
    "listed": {"type": "boolean"},
    "name": {"type": "text", "index": False},
}
# What a search scores.
_SCORED: Document = {
    **{name: {"type": "long"} for name in ("start", "end")},
    "weight": {"type": "double"},
    "terms": {"type": "text", "analyzer": "terms"},
}
FIELDS: dict[str, Document] = {
    "events": {
        **_LISTED,
        **_SCORED,
        "words": _KEYWORD,  # Each term once, to count completions by.
    },
    "stories": {**_LISTED, TEXTS: {"type": "nested", "properties": _SCORED}},
    "items": {
        "event": {"type": "long"},
        "user": _KEYWORD,
        "time": {"type": "date", "format": "strict_date_optional_time||epoch_millis"},
        **{name: {"type": "text"} for name in ("title", "description", "tags")},
    },
}


def definition(kind: str, owner: Document) -> Document:
    return {
        "settings": {
            "analysis": _ANALYSIS,
            "auto_expand_replicas": "0-1",
            "mapping.nested_objects.limit": 2**31 - 1,  # Or a story could have only 10,000 events.
        },
        "mappings": {"_meta": owner, "dynamic": "strict", "properties": _COMMON | FIELDS[kind]},
    }


def indexed(kind: str, rows: pl.DataFrame) -> pl.DataFrame:
    lat, lon = pl.col("lat"), pl.col("lon")
    location = pl.when(lat.is_not_null() & lon.is_not_null()).then(pl.struct(lat, lon))
    listed = (pl.col("items") >= LISTED_ITEMS) | (pl.col("users") >= LISTED_USERS)
    if kind == "events":
        words = pl.col("terms").str.to_lowercase().str.extract_all(TERM).list.unique()
        story = story_numbers(pl.col("story"))
        rows = rows.with_columns(story, weight=WEIGHT, listed=listed, words=words)
    elif kind == "stories":
        rows = rows.with_columns(story="_id", listed=listed)
    else:
        time = pl.col(TIME).cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S")
        rows = rows.with_columns(user=USER if USER in rows.columns else "user", time=time)
    return rows.select(cs.by_name(*FIELDS[kind]), "digest", id="_id", location=location)
