"""What is left of a stream's posts once its edits, reposts and deletes are applied."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from eventlens.read.model import COMMAS, DELETED, REPOSTS, BadLine, RawTable
from eventlens.read.streams.deletes import FOREVER, deleted_users, is_deleted

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Post(NamedTuple):
    id: str
    user: str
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


_NUMBERS = ("taken", "reposts", "arrived", "edited")
_CELLS = {name: pl.Int64 if name in _NUMBERS else pl.String for name in Post._fields}


def microseconds(text: str) -> int:
    time = datetime.fromisoformat(text)
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def paragraphs(texts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, texts))


def tag_list(tags: Iterable[str]) -> str:
    return ",".join(dict.fromkeys([tag.lstrip("#").replace(",", " ") for tag in tags if tag]))


class Ledger:
    """Takes a stream's records in order. `line` is the one being read."""

    def __init__(self, keeps_private: bool) -> None:
        self.line = 0
        self.bad_lines: list[BadLine] = []
        self._keeps_private = keeps_private
        self._others: Counter[str] = Counter()
        self._posts: dict[str, tuple[Post, int]] = {}
        self._reposts: dict[str, tuple[str, str]] = {}
        self._deleted: list[tuple[str | None, str | None, int]] = []

    def skip(self) -> None:
        self._others["skipped"] += 1

    def admits(self, *, public: bool) -> bool:
        admitted = public or self._keeps_private
        self._others["private"] += not admitted
        return admitted

    def post(self, post: Post) -> None:
        self._others["superseded"] += post.id in self._posts
        self._keep_latest(post)

    def repost(self, id: str, of: str, by: str, original: Post | None = None) -> None:
        self._others["reposts"] += 1
        self._reposts[id] = (of, by)
        if original:
            self._keep_latest(original)

    def undo_repost(self, id: str) -> None:
        self._others["deletes"] += 1
        self._reposts.pop(id, None)

    def delete(self, id: str, user: str | None = None, until: int = FOREVER) -> None:
        """Mastodon does not say whether `id` was a post or a repost."""
        self.undo_repost(id)
        self._deleted.append((id, user, until))

    def delete_user(self, user: str, until: int = FOREVER) -> None:
        self._others["deletes"] += 1
        self._deleted.append((None, user, until))

    def _keep_latest(self, post: Post) -> None:
        # Saved pages come in any order.
        known = self._posts.get(post.id)
        if known is None or known[0].edited <= post.edited:
            self._posts[post.id] = (post, self.line)

    def table(self) -> RawTable:
        deleted = pl.DataFrame(self._deleted, DELETED, orient="row")
        gone, posts = set(deleted_users(deleted)), list(self._posts.values())
        pairs = [pair for pair in dict.fromkeys(self._reposts.values()) if pair[1] not in gone]
        seen = Counter(id for id, _ in pairs)
        cells = pl.DataFrame([post for post, _ in posts], _CELLS, orient="row").with_columns(
            pl.col("taken").cast(pl.Datetime("us", "UTC")),
            pl.col("arrived").cast(pl.Datetime("us")),
            reposts=pl.max_horizontal(
                "reposts", pl.Series([seen[p.id] for p, _ in posts], dtype=pl.Int64)
            ),
        )
        kept = ~is_deleted(cells, deleted)
        return RawTable(
            cells.drop("edited").filter(kept),
            "stream",
            lambda: pl.Series([line for _, line in posts], dtype=pl.Int64).filter(kept),
            self.bad_lines,
            habits=COMMAS,
            others=dict(self._others + Counter(superseded=len(posts) - int(kept.sum()))),
            deleted=deleted,
            reposts=pl.DataFrame(pairs, REPOSTS, orient="row"),
        )
