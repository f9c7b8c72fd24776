"""Decide which rows are the same item, and fold them into one.

Only rows with the same id are compared. They are one item when their content says so (the same
user and time) or when they come from the same source and are not plainly unrelated. In doubt, both
are kept. Rows without ids of their own are also looked for among those that left their file.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs

from eventlens.base.items import are_distinct, stack
from eventlens.read.ids import is_counter
from eventlens.store.corrections import find_corrections
from eventlens.store.likeness import are_alike, is_text_remapped, is_time_reread

KEY = "_key"
"""An item's number in order of arrival: unique in a store, and never changed or reused."""
ALSO = "_also"
"""The other sources that an item was seen in. Absent until some item has any."""
COPIES = "_copies"
"""JSON of what each copy of a file said. Null unless there are several."""
# Our own columns, and the names that polars takes for patterns.
RESERVED = re.compile(
    r"event|_(key|also|copies|row|seen|was|burst|time|user|shift|stack|further)|\*|\^.*\$",
    re.DOTALL,
)

TEXT_FIELDS = ("title", "description", "tags", "path", "url")
TIMES = ("taken", "instant", "uploaded")
SAME_PLACE_DEGREES, OTHER_PLACE_DEGREES = 0.001, 0.02
# A clock or a zone is put right by up to so many hours. A day later is another occasion.
CLOCK_HOURS = 14


@dataclass(frozen=True)
class Merge:
    items: pl.DataFrame  # The stored rows where they were, then the new ones.
    changed: pl.Series  # The stored rows that must be written again.
    added: int
    updated: int
    # The stored rows that are left out of `items`, so that later ones moved up.
    removed: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))
    # The keys of a new item and of a stored one that shows the same shot.
    twins: Sequence[tuple[int, int]] = ()


def in_arrival_order(items: pl.DataFrame) -> pl.DataFrame:
    """The items as users see them: in the order that they came, without our own columns."""
    return items.sort(KEY).drop(KEY, ALSO, COPIES, strict=False)


def merge(
    stored: pl.DataFrame | None,
    incoming: pl.DataFrame,
    *,
    next_key: int = 1,
    run: int = 1,
    appended: bool = False,
) -> Merge:
    """Add `incoming`, whose ids are unique within each source, to the stored items.

    `appended` rows follow those read before, so none of them corrects a row with a made id.
    """
    incoming = storable(incoming).with_columns(
        pl.int_range(next_key, next_key + pl.len()).alias(KEY)
    )
    nothing = pl.Series(dtype=pl.UInt32)
    if stored is None and (incoming["source"].rle().len() <= 1 or are_distinct(incoming["id"])):
        return Merge(incoming.rechunk(), nothing, incoming.height, 0)

    if stored is not None and incoming.is_empty():
        return Merge(stored, nothing, 0, 0)

    held = 0 if stored is None else stored.height
    rows = incoming if stored is None else stack([stored, incoming])
    hashes = rows.drop(KEY, ALSO, strict=False).hash_rows()
    if stored is not None and hashes[held:].is_in(hashes[:held].implode()).all():
        return Merge(stored, nothing, 0, 0)

    rows = rows.rechunk()  # Picking rows from many chunks is several times slower.
    if ALSO not in rows.columns:
        rows = rows.with_columns(pl.lit(None, pl.List(pl.String)).alias(ALSO))
    copies = _find_copies(rows, held)
    if held and not appended and copies.height < incoming.height:
        copies = pl.concat([copies, find_corrections(rows, held, copies)]).sort("row")
    rows = rows.with_row_index("_row")
    folded = _fold(rows, copies)
    differs = _differ(folded, rows[folded["_row"]], ignore=[ALSO])
    updated = (differs & (folded["_row"] < held)).sum()

    rows = rows.filter(~pl.col("_row").is_in(copies["row"].implode()))
    if folded.height:
        others = rows.filter(~pl.col("_row").is_in(folded["_row"].implode()))
        rows = others.merge_sorted(folded.sort("_row"), key="_row")
    rows, displaced = _rename_displaced(rows, held, run)
    changed = pl.concat([folded["_row"], displaced])
    return Merge(
        rows.drop("_row").rechunk(), changed.filter(changed < held), len(rows) - held, int(updated)
    )


def storable(items: pl.DataFrame) -> pl.DataFrame:
    """Give an input's other columns names that are free, and types that every export holds."""
    for name in filter(RESERVED.fullmatch, items.columns):
        free = name
        while free in items.columns:
            free = f"input_{free}"
        items = items.rename({name: free})
    return items.with_columns(cs.binary().bin.encode("hex"), cs.duration().dt.to_string())


def _find_copies(rows: pl.DataFrame, held: int) -> pl.DataFrame:
    """Each incoming `row` that repeats an item, with the item's first row as `original`."""
    facts = rows.select(
        *("id", "source", "user", "taken", "precision", "uploaded", "lat", "lon", *TEXT_FIELDS),
        instant=pl.col("taken") - pl.duration(minutes="utc_offset"),
        counts=is_counter(rows),
    ).with_row_index("row")
    # The reader numbers the rows of a file that share an id: `name`, `name#2` and so on.
    files = {source: re.sub(r"#\d+$", "", source) for source in facts["source"].unique()}
    facts = facts.with_columns(file=pl.col("source").replace(files))
    incoming = facts.slice(held)

    own = facts.head(held).select("id", "source", original="row")
    also = own.with_columns(source=rows[ALSO].head(held)).drop_nulls().explode("source")
    pairs = incoming.select("row", "id", "source").join(pl.concat([own, also]), ["id", "source"])
    by_source = _same_in_source(_compare(facts, pairs), rows)

    settled = by_source.filter("same_content")
    unsettled = incoming.filter(~pl.col("row").is_in(settled["row"].implode()))
    # Rows that one file holds side by side are different items, whatever they have in common.
    copies = (
        pl.concat([settled, _same_in_content(facts, unsettled, held), by_source])
        .unique("row", keep="first", maintain_order=True)
        .unique(["original", "file"], keep="first")
        .select("row", "original")
    )
    while True:  # A copy's original may be a copy itself.
        first = copies["original"].replace(copies["row"], copies["original"])
        if first.equals(copies["original"]):
            return copies.sort("row")
        copies = copies.with_columns(original=first)


def _same_in_source(pairs: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the pairs from one source that are an item and its update."""
    pairs = pairs.sort("same_content", "original").unique("row", keep="last")
    if pairs["same_content"].all():
        return pairs
    unsettled = (~pairs["same_content"]).arg_true()
    old, new = (rows[pairs[side][unsettled]] for side in ("original", "row"))
    none = pl.repeat(False, pairs.height, eager=True)
    reread = pl.lit(none.clone().scatter(unsettled, is_time_reread(old, new)))
    remapped = pl.lit(none.clone().scatter(unsettled, is_text_remapped(old, new)))

    moved, same_user = ~pl.col("same_time") & ~reread, pl.col("same_user")
    conflict, unlike, apart, exact = map(pl.col, ("conflict", "unlike", "apart", "exact"))
    unrelated = (
        pl.when(moved)
        .then((~same_user).fill_null(conflict) | (pl.col("counts") & (unlike | apart)))
        .otherwise(~remapped & pl.col("counts") & unlike & (apart | ~same_user.fill_null(True)))
    )
    # Rows that count from 1 meet the same user in any file, so something else must tell.
    words = pl.col("words").str.replace_all(r"\d", "")
    is_own = words.is_not_null() & words.is_unique().over("source")
    is_named = is_own & (is_own.sum().over("source") > 2)
    is_near = words.is_not_null() & (pl.col("hours") <= CLOCK_HOURS).fill_null(False)
    is_told = (
        pl.when(moved)
        .then(pl.col("same_link") | is_named | is_near)
        .otherwise(exact | reread | remapped | (words.is_not_null() & ~apart))
    )
    is_strange = pl.when("counts").then(~is_told).otherwise(moved & conflict)
    pairs = pairs.with_columns(
        unrelated=unrelated, strange=~pl.col("same_content") & (unrelated | is_strange)
    )
    strange, unchanged = (
        pl.col(name).mean().over("source") for name in ("strange", "same_content")
    )
    is_overwritten = (strange > 0.5) & (unchanged < 0.25)
    is_few = ~pl.col("counts") & (pl.col("strange").sum().over("source") <= 2)
    is_update = ~pl.col("unrelated") & (~is_overwritten | is_few)
    return pairs.filter(pl.col("same_content") | is_update).drop("unrelated", "strange")


def _same_in_content(facts: pl.DataFrame, incoming: pl.DataFrame, held: int) -> pl.DataFrame:
    """For each incoming row, the most alike earlier row with its id, user and time."""
    earlier = (
        facts.filter(pl.col("id").is_in(incoming["id"].implode()))
        .filter(pl.col("id").is_duplicated())
        .unique(["id", "user", *TIMES, *TEXT_FIELDS], keep="first")
    )
    undated = pl.coalesce(TIMES).is_null().replace(False, None)
    keys = [pl.col(time).dt.epoch() for time in TIMES] + [undated.cast(pl.Int64)]
    pairs = pl.concat(
        incoming.select("row", "id", key=key)
        .join(earlier.select("id", original="row", key=key), ["id", "key"])
        .filter(pl.col("original") < pl.col("row"))
        for key in keys
    )
    # A row with no user matches anyone's, but must not bring two people's items together.
    user = pl.col("user")
    return (
        _compare(facts, pairs.unique(["row", "original"]))
        .filter("same_content", (pl.col("original") < held) | ~pl.col("same_file"))
        .sort(pl.col("same_user").is_null(), "conflict", "original", "row")
        .unique("row", keep="first", maintain_order=True)
        .filter(user.is_null() | (user == user.drop_nulls().first().over("original")))
    )


def _compare(facts: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Say how each pair's rows agree. `same_user` is null where either has no user."""

    def old(name: str) -> pl.Expr:
        return pl.col(f"old_{name}")

    def same(name: str) -> pl.Expr:
        return pl.col(name) == old(name)

    degrees = [(pl.col(axis) - old(axis)).abs() for axis in ("lat", "lon")]
    details = [*map(same, TEXT_FIELDS), pl.max_horizontal(degrees) < SAME_PLACE_DEGREES]
    conflict = pl.any_horizontal(~detail for detail in details).fill_null(False)
    apart = (pl.max_horizontal(degrees) > OTHER_PLACE_DEGREES).fill_null(False)
    undated = pl.coalesce(*TIMES, *map(old, TIMES)).is_null()
    exact = (pl.col("precision") == "time").fill_null(pl.col("uploaded").is_not_null())
    support = pl.any_horizontal(details).fill_null(False) & exact
    same_time = pl.coalesce(
        same("instant").replace(False, None), same("taken"), same("uploaded"), undated
    )
    table = facts[pairs["row"]].hstack(
        facts[pairs["original"]].select(pl.all().name.prefix("old_"))
    )

    # The first words that both rows have.
    both = {name: same(name).is_not_null() & (same_time | same(name)) for name in TEXT_FIELDS}
    words = table.select(
        new=pl.coalesce(pl.when(both[name]).then(name) for name in TEXT_FIELDS),
        old=pl.coalesce(pl.when(both[name]).then(old(name)) for name in TEXT_FIELDS),
    )
    first_differ = ~pl.coalesce(map(same, TEXT_FIELDS))
    unlike = pl.when(same_time).then(~pl.lit(are_alike(*words))).otherwise(first_differ)
    unlike = unlike.fill_null(False)

    # An id that counts rows, a user and a round time meet by chance, so the rest must not object.
    is_sharp = exact & (pl.coalesce(TIMES).dt.second() > 0)
    objects = pl.col("counts") & ~is_sharp & (unlike | apart)
    vouched = same("user").fill_null(False) & ~undated & ~objects
    borne_out = ~conflict | (support & ~(unlike & apart))
    same_content = same_time & same("user").fill_null(True) & (vouched | borne_out)
    return table.select(
        *("row", "source", "file", "user", "counts"),
        original="old_row",
        same_file=same("file"),
        same_user=same("user"),
        same_time=same_time,
        same_link=(same("url") | same("uploaded")).fill_null(False),
        hours=(pl.col("taken") - old("taken")).dt.total_hours().abs(),
        words=pl.when(~unlike).then(pl.lit(words["new"])),
        exact=exact,
        conflict=conflict,
        unlike=unlike,
        apart=apart,
        same_content=same_content.fill_null(False),
    )


def _fold(rows: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """The new state of each original that its copies change. Later values win."""
    news = _differ(rows[copies["row"]], rows[copies["original"]], ignore=["_row", KEY, ALSO])
    copies = copies.filter(pl.col("original").is_in(copies["original"].filter(news).implode()))
    originals = rows[copies["original"].unique()]
    versions = pl.concat([originals, rows[copies["row"]].with_columns(_row=copies["original"])])

    source, taken = pl.col("source"), pl.col("taken")
    # An item's only source may also clear a field; among several, none erases another's.
    superseded = (
        pl.col("_row").is_first_distinct()
        & pl.col(ALSO).is_null()
        & ((source == source.first()).sum().over("_row") > 1)
    )
    latest_time = taken.eq_missing(taken.last(ignore_nulls=True))
    # A run that does not look for a row's picture does not take it away.
    versions = versions.with_columns(pl.col("picture", "kind").forward_fill().over("_row"))
    fields = (
        versions.filter(~superseded)
        .group_by("_row")
        .agg(
            pl.exclude("source", KEY, ALSO, "precision", "utc_offset").last(ignore_nulls=True),
            pl.col("precision").filter(latest_time).min(),
            pl.col("utc_offset").filter(latest_time).last(ignore_nulls=True),
            _seen=source,
        )
    )
    also = (
        pl.col(ALSO)
        .fill_null([])
        .list.set_union("_seen")
        .list.set_difference(pl.concat_list(source))
    )
    folded = (
        originals.select("_row", "source", KEY, ALSO)
        .join(fields, "_row", maintain_order="left")
        .with_columns(pl.when(also.list.len() > 0).then(also.list.sort()).alias(ALSO))
        .select(rows.columns)
    )
    return folded.filter(_differ(folded, originals, ignore=[]))


def _differ(left: pl.DataFrame, right: pl.DataFrame, ignore: list[str]) -> pl.Series:
    unequal = [left[name].ne_missing(right[name]) for name in left.columns if name not in ignore]
    return pl.DataFrame(unequal).select(pl.any_horizontal(pl.all())).to_series()


def _rename_displaced(rows: pl.DataFrame, held: int, run: int) -> tuple[pl.DataFrame, pl.Series]:
    """Keep ids unique within a source when a file's earlier rows stay beside its new ones."""
    new = rows.slice(held).select("id", "source")
    displaced = (
        rows.head(held).select("_row", "id", "source").join(new, new.columns, "semi")["_row"]
    )
    if displaced.is_empty():
        return rows, displaced
    earlier = pl.col("source") + f" (before run {run})"
    source = pl.when(pl.col("_row").is_in(displaced.implode())).then(earlier).otherwise("source")
    return rows.with_columns(source=source), displaced
