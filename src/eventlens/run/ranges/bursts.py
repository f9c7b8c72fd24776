"""Cut each bucket's bursts, and keep them on disk so that any span of time can be read alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.base.people import assign_people
from eventlens.base.settings import Settings
from eventlens.base.text.distinct import number_hashes
from eventlens.base.text.words import index_words
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts
from eventlens.detection.declared import find_declared
from eventlens.detection.habits import BurstWords, find_habits, take_spans
from eventlens.detection.statistics import count_visits
from eventlens.detection.tracks import sort_by
from eventlens.detection.witnesses import WITNESSED, witnessed
from eventlens.detection.world import Material, place_bursts, prepare
from eventlens.run.ranges.jobs import Work
from eventlens.run.ranges.reading import WAS, Bucket, evidence_of
from eventlens.store.identity import KEY
from eventlens.store.shown import SHIFT

BURST = np.dtype(
    [("facts", "<f8", f.COLUMNS), ("repair", "<f8"), ("name", "<u8"), ("uses", "<i8", 2)]
)
USE = np.dtype([("print", "<u8"), ("novelty", "<f4"), ("presence", "<f4"), ("tagged", "?")])
# What tells a shot from others, even once its time zone is settled.
_SHOT = pl.struct(
    "user", "device", pl.col("taken") - pl.duration(minutes=pl.col("utc_offset").fill_null(0))
).alias("shot")


def check_dates(work: Work, _: int, pieces: list[int]) -> None:
    """List the real dates near factory dates, for which users of any bucket may vouch."""
    near = pl.concat(work.table(f"near-{piece}") for piece in pieces)
    work.put_table("witnessed", near.filter(witnessed(near)).select(_SHOT).unique())


class CutTask(NamedTuple):
    bucket: Bucket
    settings: Settings
    instants: bool  # Whether every dated item of the collection has a known instant.
    checked: bool  # Whether `check_dates` has run.
    reach: float
    first_new: int  # The lowest key of an added item.


def cut(work: Work, number: int, task: CutTask) -> dict[str, int]:
    rows, settings = task.bucket.rows(work, fields_only=True), task.settings
    evidence = evidence_of(rows, settings)
    items = evidence.items
    if task.checked:
        is_real = _SHOT.is_in(work.table("witnessed")["shot"].implode())
        items = items.with_columns(is_real.fill_null(False).alias(WITNESSED))
    material = prepare(items, index_words(items), settings.machine_tags, task.instants)
    bursts = material.bursts
    write_bursts(work, str(number), material)

    burst = pl.Series(bursts.of_item).replace(-1, None)
    # All members files of a run have the same columns.
    shift = [pl.lit(None, pl.Int64).alias(SHIFT)] if settings.clocks else []
    members = rows.select(KEY, WAS, *shift, burst=burst, shot=bursts.shot)
    declared = dict(zip(("burst", "tag"), find_declared(material), strict=True))
    tables = {
        "members": members.with_columns(evidence.amendments),
        "times": list_times(bursts),
        "declared": pl.DataFrame(declared),
        "visits": count_visits(material, task.reach),
        "users": items.select(pl.col("user").drop_nulls().unique()),
        "cameras": evidence.cameras,
    }
    if settings.given:
        tables["examples"] = _examples(rows, settings)
    for name, table in tables.items():
        work.put_table(f"{name}-{number}", table)
    return {
        "items": rows.height,
        "added": int((rows[KEY] >= task.first_new).sum()),
        "undated": burst.null_count(),
    }


def list_times(bursts: Bursts) -> pl.DataFrame:
    """The little that the driver holds of every burst. `start` is from trusted clocks alone."""
    facts = bursts.facts
    times = {"start": facts[:, f.START], "guess": facts[:, f.GUESS_START], "repair": bursts.repair}
    return pl.DataFrame(times | {"name": bursts.name, "items": facts[:, f.ITEMS].astype(np.int32)})


def _examples(rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Enough rows to show that a name given with --person or --clock matches something."""
    rows = rows.select(KEY, *SCHEMA)
    camera = pl.struct("user", "device", pl.col("taken").is_null())
    matches = (assign_people(rows, {name: ""})[0] for name in settings.people)
    is_first = [camera.is_first_distinct(), *(pl.lit(m.is_first_distinct()) for m in matches)]
    return rows.filter(pl.any_horizontal(is_first))


def in_time(guess: np.ndarray, name: np.ndarray) -> np.ndarray:
    """The order that bursts of several buckets would have had, had they been cut together."""
    return sort_by(guess, name, np.arange(len(name), dtype=np.int32))


class Span(NamedTuple):
    """Consecutive bursts of those written under a name."""

    name: str
    start: int
    end: int


def files_of(name: str) -> tuple[str, str]:
    return f"bursts-{name}", f"uses-{name}"


def write_bursts(work: Work, name: str, material: Material) -> None:
    bursts, words = material.bursts, material.words
    heads, uses = np.empty(len(bursts.owner), BURST), np.empty(len(words.presence), USE)
    heads["facts"], heads["repair"], heads["name"] = bursts.facts, bursts.repair, bursts.name
    heads["uses"] = np.column_stack([words.uses.starts[:-1], words.uses.starts[1:]])
    uses["print"], uses["novelty"] = material.prints[words.uses.keys], words.uses.novelty
    uses["presence"], uses["tagged"] = words.presence, words.tagged
    for file, array in zip(files_of(name), (heads, uses), strict=True):
        work.put_array(file, array)


def read_bursts(work: Work, spans: Sequence[Span]) -> Material:
    """Merged by time. The words are known by their fingerprints alone."""
    all_heads, all_uses = [], []
    for name, start, end in spans:
        if start < end:
            bursts_file, uses_file = files_of(name)
            all_heads.append(heads := work.array(bursts_file, BURST, start, end))
            all_uses.append(work.array(uses_file, USE, heads["uses"][0, 0], heads["uses"][-1, 1]))
    heads, uses = np.concatenate(all_heads), np.concatenate(all_uses)
    order = in_time(heads["facts"][:, f.GUESS_START], heads["name"])
    starts, at = take_spans(np.append(0, np.cumsum(np.diff(heads["uses"]))), order)
    heads, uses = heads.take(order), uses.take(at)

    # `number_hashes` takes 0 for no value.
    names, none = heads["name"].copy(), np.empty(0, np.int32)
    owner = number_hashes(names | np.uint64(1))[0]
    keys, firsts = number_hashes(np.maximum(uses["print"], 1))
    bursts = Bursts(none, heads["facts"].copy(), owner, heads["repair"].copy(), none, names)
    # Novelty rests on all of an owner's time, which only the bucket saw.
    habits = find_habits(bursts, starts, keys)._replace(novelty=uses["novelty"].copy())
    words = BurstWords(habits, uses["presence"].copy(), uses["tagged"].copy())
    unnamed = pl.Series(dtype=pl.String).clear(len(firsts))
    return Material(unnamed, uses["print"][firsts], bursts, words, *place_bursts(bursts))
