"""Names and tags that complete what a user has begun to type."""

import polars as pl

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.plain_names import PLAIN_NAMES
from eventlens.base.text.tokens import fold, squash
from eventlens.query.search.index import Index, Term, Words, all_of, any_of
from eventlens.query.search.parsing import JOINERS, split_words
from eventlens.query.search.sqlite_index import SqliteIndex
from eventlens.store.large import is_large
from eventlens.store.snapshot import Snapshot

COMPLETIONS, EVENTS_READ = 24, 150
# A name says more than a tag does.
NAME_WORTH = 3


def suggest(store: Snapshot, prefix: str, limit: int = 8) -> list[str]:
    """Those that begin with `prefix` at any word, the most significant events' first."""
    found = complete(SqliteIndex(store, "leading"), prefix, limit) if is_large(store.db) else []
    return found or complete(SqliteIndex(store), prefix, limit)


def complete(index: Index, prefix: str, limit: int) -> list[str]:
    if not (tokens := split_words(prefix)):
        return []
    *whole, begun = tokens
    ways: list[Words] = [Term(term) for term in index.completions("".join(tokens), COMPLETIONS)]
    if whole:
        words = [Term(token) for token in whole if token not in JOINERS]
        ways.append(all_of([*words, Term(begun, prefix=True)]))
    if not ways:
        return []
    events = index.foremost(any_of(ways), EVENTS_READ)
    text, worth = pl.col("text"), pl.col("significance") + 0.01
    parts = pl.col("name").str.split(SEPARATOR)
    named = events.filter(~parts.list.first().is_in(PLAIN_NAMES))
    texts = pl.concat(
        [
            named.select(text=parts.list.first().str.strip_suffix("…"), worth=worth * NAME_WORTH),
            events.select(text="place", worth=worth),
            events.select(text="tags", worth=worth).explode("text"),
        ]
    )
    typed = pl.select(squash(pl.lit(prefix.encode(errors="replace").decode()))).item()
    # People leave out spaces and marks, and tags do too.
    gap = r"[[:punct:]\s’“”«»–—]"
    opening = "" if not typed.isascii() and len(tokens[0]) <= 2 else f"(?:^|{gap})"
    fitting = texts.filter(fold(text).str.contains(opening + f"{gap}*".join(typed)))
    spellings = fitting.group_by("text").agg(pl.sum("worth"))
    # Of one thing's spellings, that with the most spaces is the easiest to read.
    readable = text.sort_by(text.str.count_matches(" "), "worth", text, descending=True).first()
    things = spellings.group_by(key=squash(text)).agg(readable, pl.sum("worth"))
    best = things.sort(pl.col("key").str.starts_with(typed), "worth", "key", descending=True)
    return best["text"].head(max(limit, 0)).to_list()
