"""From items as they are stored to items as the detector reads them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import polars as pl

from eventlens.base.cameras import unite_cameras
from eventlens.base.errors import InputError
from eventlens.base.items import CAMERAS, SCHEMA
from eventlens.base.people import assign_people, camera_name
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.relations import relation_columns, with_relations
from eventlens.store.identity import KEY
from eventlens.store.shown import SHIFT, STACK, USER, amended

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks


@dataclass(frozen=True)
class Evidence:
    """It is gathered over all items, so that a window of them is judged as in a whole run."""

    keys: pl.Series
    items: pl.DataFrame  # As `for_detector` gives them.
    looks: "Looks | None"
    amendments: list[pl.Series]  # Those of USER, SHIFT and STACK that say anything.
    cameras: pl.DataFrame

    def of(self, keys: pl.Series) -> "Evidence":
        """That of these items, in this order. Keys that are gone are skipped."""
        numbered = self.keys.to_frame(KEY).with_row_index("row")
        rows = keys.to_frame(KEY).join(numbered, KEY, maintain_order="left")["row"]
        looks = self.looks and self.looks.take(rows.to_numpy())
        amendments = [column.gather(rows) for column in self.amendments]
        return Evidence(self.keys.gather(rows), self.items[rows], looks, amendments, self.cameras)

    def affected(self, before: pl.DataFrame, keys: pl.Series) -> pl.Series | None:
        """The changed `keys`, and those of the items that must be judged again with them.

        `before` holds the stored items with their amendments. None calls for a whole run, as
        a picture without a time may belong to any event.
        """
        if STACK not in before.columns:
            before = before.with_columns(pl.lit(None, pl.Int32).alias(STACK))
        then = for_detector(before).select("user", "taken", "tags", *before[KEY, STACK])
        stacks = next((one for one in self.amendments if one.name == STACK), None)
        now = self.items.with_columns(self.keys, pl.lit(stacks, pl.Int32).alias(STACK))
        changed = now.join(then, then.columns, "anti", nulls_equal=True)[KEY]
        is_changed = pl.col(KEY).is_in(pl.concat([keys, changed]).implode())
        is_copy = pl.col(STACK).is_in(pl.col(STACK).filter(is_changed).implode())
        affected = now.filter(is_changed | is_copy)
        is_picture = pl.coalesce("picture", "kind").is_not_null()
        if affected.filter(is_picture, pl.coalesce("taken", "uploaded").is_null()).height:
            return None
        return pl.concat([keys, affected[KEY]]).unique().sort()


def has_evidence(items: pl.DataFrame, settings: Settings) -> bool:
    """Whether `gather` can add anything to these items."""
    media = (name for name in ("picture", "kind", "folder") if name in items.columns)
    return bool(settings.people or settings.clocks) or any(items[name].count() for name in media)


def gather(
    stored: pl.DataFrame, pictures: Pictures, settings: Settings, progress: Progress
) -> Evidence:
    """Name the people, load the looks and repair the clocks."""
    items, keys = stored.select(*SCHEMA, *relation_columns(stored.columns)), stored[KEY]
    users, unused = assign_people(items, settings.people, unite_cameras(items, settings.clocks))
    for name in settings.given.intersection(unused):
        raise InputError(
            f"--person: no camera, user or folder is called {name!r}. "
            "`eventlens cameras` lists a store's cameras."
        )
    is_renamed = settings.people or not users.equals(items["user"])
    amendments = [users.alias(USER)] if is_renamed else []
    looks = looks_of(items, pictures, settings, progress, is_whole=True)
    if looks:
        from eventlens.describe.seen_documents import with_seen_documents

        items = with_seen_documents(items, pictures)
        # A stack goes by its first item, so that new pictures change no other's number.
        stacks = keys.to_frame().with_columns(pl.Series(STACK, looks.stack))
        first = pl.when(pl.col(STACK) >= 0).then(pl.min(KEY).over(STACK)).cast(pl.Int32)
        amendments.append(stacks.select(first).to_series().alias(STACK))
    cameras = CAMERAS.to_frame()
    if looks or settings.clocks or items["kind"].count():
        from eventlens.detection.clocks import repair_clocks

        named = items.with_columns(users)
        repairs = repair_clocks(named, looks, _manual_clocks(items, named, settings), progress)
        cameras = repairs.cameras.select(CAMERAS.names()).cast(CAMERAS)
        shift = repairs.shift.cast(pl.Int64).replace(0, None).alias(SHIFT)
        amendments += [shift] if shift.count() else []
    return Evidence(keys, for_detector(items.hstack(amendments)), looks, amendments, cameras)


def looks_of(
    items: pl.DataFrame,
    pictures: Pictures,
    settings: Settings,
    progress: Progress,
    is_whole: bool = False,
) -> "Looks | None":
    if not items["picture"].count():
        return None
    from eventlens.read.pictures.looks import load_looks

    return load_looks(items, pictures, settings.vision, progress, is_whole=is_whole)


def for_detector(items: pl.DataFrame) -> pl.DataFrame:
    """With amendments and relations, and the folders that may stand for an occasion as tags."""
    items = with_relations(amended(items))
    if not items["folder"].count():
        return items
    name, days = pl.col("name"), pl.col("taken").dt.date().n_unique()
    folders = (
        items.with_row_index("row")
        .select("row", "device", "taken", name=pl.col("folder").str.split(","))
        .with_columns(of_device=pl.len().over("device"))
        .explode("name")
    )
    # A folder that holds all of a camera's pictures, is about its owner. One of several days is a
    # person's or a trip's, and would make one event of them all.
    whole = pl.len().over("device", name) >= 0.9 * pl.col("of_device")
    telling = folders.filter(~whole, days.over(name) <= 2).group_by("row").agg(name.str.join(","))
    words = pl.repeat(None, items.height, dtype=pl.String, eager=True)
    words.scatter(telling["row"], telling["name"])
    tags = pl.concat_str("tags", words, separator=",", ignore_nulls=True)
    return items.with_columns(tags=tags.replace("", None))


def _manual_clocks(
    raw: pl.DataFrame, named: pl.DataFrame, settings: Settings
) -> dict[str, timedelta]:
    """The offsets set by hand, under the names that their cameras go by now.

    A camera that --person renamed keeps its offset. That of one that was pruned lies idle.
    """
    from eventlens.detection.clocks.manual import manual_offsets

    cameras = raw.with_columns(person=named["user"]).drop_nulls("taken")
    cameras = cameras.unique(["user", "device", "person"])
    offsets: dict[str, timedelta] = {}
    for name, seconds in settings.clocks.items():
        offset = {name: timedelta(seconds=seconds)}
        try:
            manual_offsets(named, offset)
        except InputError as unknown:
            try:
                renamed = cameras.filter(manual_offsets(cameras, offset).is_not_null())
            except InputError:
                if name in settings.given:
                    raise unknown from None
                continue
            names = (camera_name(*row) for row in renamed.select("person", "device").rows())
            offset = dict.fromkeys(names, offset[name])
        offsets |= offset
    return offsets
