"""What is left of a stream's posts once its edits, reposts and deletes are applied."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import polars as pl
from msgspec import DecodeError, ValidationError

from eventlens.read.columns import find, literal, recognise
from eventlens.read.limits import TOO_DEEP
from eventlens.read.model import COMMAS, DELETED, REPOSTS, BadLine, RawTable
from eventlens.read.streams import deletes
from eventlens.read.streams.deletes import FOREVER
from eventlens.read.values import text_table

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Post(NamedTuple):
    id: str
    user: str | None
    taken: int  # Microseconds since 1970, as are `arrived` and `edited`.
    title: str
    description: str
    tags: str
    url: str | None  # Of the first picture.
    link: str | None
    network: str
    reposts: int = 0  # As the server counts them.
    arrived: int | None = None
    edited: int = 0
    reply_to: str | None = None  # An item's id, as is `quote_of`.
    quote_of: str | None = None
    links: str | None = None
    lat: str | None = None
    lon: str | None = None
    lang: str | None = None  # As its author states it. Several are joined by commas.


_NUMBERS = ("taken", "reposts", "arrived", "edited")
_CELLS = {name: pl.Int64 if name in _NUMBERS else pl.String for name in Post._fields}

Fields = Mapping[str, Any]
"""What a post has beside its `Post`, to be carried as columns."""


def microseconds(time: str | datetime) -> int:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def paragraphs(texts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, texts))


def tag_list(tags: Iterable[str]) -> str:
    return ",".join(dict.fromkeys([tag.lstrip("#").replace(",", " ") for tag in tags if tag]))


def link_list(urls: Iterable[str | None]) -> str | None:
    links = (url.strip() for url in urls if url and url.startswith(("https://", "http://")))
    return " ".join(dict.fromkeys("%20".join(link.split()) for link in links)) or None


class Ledger:
    """Takes a stream's records in order. `line` is the one being read."""

    def __init__(self, keeps_private: bool, mapping: Mapping[str, str]) -> None:
        self.line = 0
        self.bad_lines: list[BadLine] = []
        # The fields of a record that --column names.
        self.asked = {path.partition(".")[0] for path in mapping.values()}
        # The names of users whom some records only number.
        self.names: dict[str, str] = {}
        self._keeps_private = keeps_private
        self._others: Counter[str] = Counter()
        self._posts: dict[str, tuple[Post, int]] = {}
        self._fields: dict[str, Fields] = {}
        self._reposts: dict[str, tuple[str, str]] = {}
        self._deleted: list[tuple[str | None, str | None, int]] = []

    def reject(self, text: str, error: Exception) -> None:
        is_syntax = isinstance(error, DecodeError) and not isinstance(error, ValidationError)
        cause = f"not valid JSON: {error}" if is_syntax else str(error)
        cause = TOO_DEEP if isinstance(error, RecursionError) else cause
        self.bad_lines.append(BadLine(self.line, text, cause))

    @contextmanager
    def reading(self, record: str | Fields) -> Iterator[None]:
        """One of several records on a line. A bad one spares the others."""
        try:
            yield
        except (ValueError, OverflowError) as error:
            self.reject(record if isinstance(record, str) else json.dumps(record), error)

    def skip(self) -> None:
        self._others["skipped"] += 1

    def admits(self, *, public: bool) -> bool:
        admitted = public or self._keeps_private
        self._others["private"] += not admitted
        return admitted

    def post(self, post: Post, fields: Fields | None = None) -> None:
        self._others["superseded"] += post.id in self._posts
        self._keep_latest(post, fields)

    def repost(
        self, id: str, of: str, by: str, original: Post | None = None, fields: Fields | None = None
    ) -> None:
        self._others["reposts"] += 1
        self._reposts[id] = (of, by)
        if original:
            self._keep_latest(original, fields)

    def undo_repost(self, id: str) -> None:
        self._others["deletes"] += 1
        self._reposts.pop(id, None)

    def delete(self, id: str, user: str | None = None, until: int = FOREVER) -> None:
        """Mastodon and Twitter do not say whether `id` was a post or a repost."""
        self.undo_repost(id)
        self.note(id, user, until)

    def delete_user(self, user: str, until: int = FOREVER) -> None:
        self._others["deletes"] += 1
        self.note(None, user, until)

    def turn_private(self, user: str, time: int) -> None:
        if not self._keeps_private:
            self.note(None, user, deletes.POSTS_ONLY + max(time, 0))

    def turn_public(self, user: str, time: int) -> None:
        self.note(deletes.PUBLIC_AGAIN, user, time)

    def note(self, id: str | None, user: str | None, until: int) -> None:
        """Add a row to the deletes without counting a record."""
        self._deleted.append((id, user, until))

    def _keep_latest(self, post: Post, fields: Fields | None) -> None:
        # Saved pages come in any order.
        known = self._posts.get(post.id)
        if known is None or known[0].edited <= post.edited:
            self._posts[post.id] = (post, self.line)
            if fields is not None:
                self._fields[post.id] = fields

    def table(self) -> RawTable:
        posts = list(self._posts.values())
        deleted = pl.DataFrame(self._deleted, DELETED, orient="row")
        reposts = pl.DataFrame(list(self._reposts.values()), REPOSTS, orient="row")
        cells = pl.DataFrame([post for post, _ in posts], _CELLS, orient="row")
        if self.names:
            named = pl.col("user").replace(self.names)
            deleted = pl.concat([deleted, deleted.with_columns(named)]).unique(maintain_order=True)
            reposts = reposts.with_columns(pl.col("by").replace(self.names))
            cells = cells.with_columns(named)
        gone = deletes.deleted_users(deleted).implode()
        reposts = reposts.unique(maintain_order=True).filter(~pl.col("by").is_in(gone))
        seen = Counter(reposts["id"])
        cells = cells.drop("edited").with_columns(
            pl.col("taken").cast(pl.Datetime("us", "UTC")),
            pl.col("arrived").cast(pl.Datetime("us")),
            reposts=pl.max_horizontal(
                "reposts", pl.Series([seen[p.id] for p, _ in posts], dtype=pl.Int64)
            ),
        )
        kept = ~deletes.is_deleted(cells, deleted)
        private = int(deletes.is_private(cells, deleted).sum())
        lost = Counter(private=private, superseded=len(posts) - int(kept.sum()) - private)
        if self._fields:
            cells = _with_fields(cells, [self._fields.get(post.id, {}) for post, _ in posts])
        cells = cells.drop(name for name in ("lat", "lon", "lang") if _is_blank(cells, name))
        is_asked = any(find(cells.columns, name) for name in self.asked)
        return RawTable(
            deletes.without_places(cells, deleted)[0].filter(kept),
            # The columns of a "stream" are ours, so --column does not apply to it.
            "tweets" if self._fields and is_asked else "stream",
            lambda: pl.Series([line for _, line in posts], dtype=pl.Int64).filter(kept),
            self.bad_lines,
            conventions=COMMAS,
            others=dict(self._others + lost),
            deleted=deleted,
            reposts=reposts,
        )


def _with_fields(cells: pl.DataFrame, fields: list[Fields]) -> pl.DataFrame:
    """What a collector added to its posts, such as a `latitude`, counts as it does in a table."""
    given = [column.alias(literal(column.name)) for column in text_table(fields) if column.count()]
    stated = recognise([column.name for column in given], {})
    cells = cells.drop(name for name in stated if _is_blank(cells, name))
    return cells.with_columns(
        column.fill_null(cells[column.name].cast(pl.String)) if column.name in cells else column
        for column in given
    )


def _is_blank(cells: pl.DataFrame, name: str) -> bool:
    return cells.schema.get(name) == pl.String and not (cells[name] != "").any()
