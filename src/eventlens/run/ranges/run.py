"""One detection over more items than memory holds: the stages in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.base.errors import InputError
from eventlens.base.items import CAMERAS, Input
from eventlens.base.settings import Settings
from eventlens.detection.pipeline import prior_of
from eventlens.detection.world import lifetime_of, reach_of
from eventlens.event_types.stored import make_type_chooser
from eventlens.read import pieces
from eventlens.read.model import InputRecord
from eventlens.run.ranges import cutting, finishing, shared_ids, spread
from eventlens.run.ranges.detecting import link_ranges
from eventlens.run.ranges.jobs import Jobs
from eventlens.run.ranges.parcels import files_of
from eventlens.run.ranges.placing import Arrangement, arrange, name_events
from eventlens.run.ranges.ranges import Timeline
from eventlens.run.ranges.shares import Share, give_keys, plan_shares
from eventlens.run.ranges.sizes import Sizes
from eventlens.store import removed
from eventlens.store.edits.constraints import apply_labels
from eventlens.store.event_ids import EventIds, assign_ids
from eventlens.store.files import File
from eventlens.store.identity import KEY
from eventlens.store.runs import Counts
from eventlens.store.writer import Found, Writer


@dataclass(frozen=True)
class Load:
    """All rows of a run: the store's, less the keys that are `leaving`, and the new ones."""

    leaving: pl.Series
    fresh: pl.DataFrame
    """Merged already, with their keys and earlier events."""
    tables: Sequence[Input]
    """Still to be read."""


@dataclass(frozen=True)
class Taken:
    """The rows, spread and cut into bursts."""

    shares: list[Share]
    next_key: int
    inputs: list[InputRecord]
    counts: Counts
    reported: list[int]  # The pieces with problems.


@dataclass(frozen=True)
class LargeRun:
    jobs: Jobs
    writer: Writer
    settings: Settings
    sizes: Sizes

    def take_in(self, load: Load) -> Taken:
        notes = self._spread(load)
        first_key = max([self.writer.next_key, *(load.fresh[KEY].top_k(1) + 1)])
        next_key = give_keys(notes, first_key)
        settled = shared_ids.settle(self.jobs, notes, first_key, self.writer.run)
        self.jobs.work.discard(*(f"ids-{number}" for number in range(len(notes))))
        shares = plan_shares(settled)
        times = np.sort([time for note in notes for time in note["times"]] or [0])
        instants = not any(note["local"] for note in notes)
        common = self.settings.machine_tags, instants, reach_of(lifetime_of(times)), first_key
        tasks = (cutting.Cutting(share, *common) for share in shares)
        cut = list(self.jobs.run("cut", cutting.cut, tasks, len(shares)))
        counts = replace(
            Counts.zero(),
            bad_fields=sum(note["bad_fields"] for note in notes),
            updated=sum(note.get("updated", 0) for note in settled),
            **{
                name: sum(note[name] for note in cut)
                for name in ("items", "added", "users", "undated")
            },
        )
        inputs = pieces.total(
            [InputRecord(**record) for note in notes for record in note["inputs"]]
        )
        reported = [number for number, note in enumerate(notes) if note["problems"]]
        return Taken(shares, next_key, inputs, counts, reported)

    def problems(self, taken: Taken) -> Iterator[pl.DataFrame]:
        return (self.jobs.work.table(f"problems-{number}") for number in taken.reported)

    def detect(self, taken: Taken) -> Found:
        """Writes the files and the events, which the caller has only to publish."""
        work, writer, shares = self.jobs.work, self.writer, range(len(taken.shares))
        if not shares:
            none = pl.Series(dtype=pl.Int64)
            return self._write(assign_ids(none, none, writer.next_event), [], {})
        timings = [work.table(f"timing-{share}") for share in shares]
        share_starts = np.cumsum([0, *(timing.height for timing in timings)])
        timing = pl.concat(timings, rechunk=True)
        timeline = Timeline(timing["guess"].to_numpy(), share_starts)
        prior = prior_of(self.settings)
        del timings
        with threadpool_limits(1, "blas"):
            start = timing["start"].to_numpy()
            event, calibration = link_ranges(self.jobs, timeline, start, taken.counts.users, prior)
        work.discard(*chain.from_iterable(files_of(str(share)) for share in shares))
        found, sizes = arrange(work, writer.db, timeline, timing, event)
        del timeline, timing, start, event
        ids = name_events(work, found, len(sizes), writer.next_event)
        dealt = self._deal(taken, found, ids, sizes)
        del found
        writer.next_key = taken.next_key
        return self._write(ids, self._describe(dealt), calibration)

    def _write(
        self, ids: EventIds, events: Iterable[pl.DataFrame], calibration: dict[str, Any]
    ) -> Found:
        self.writer.write_events(ids, events, None, apply_labels)
        none = pl.DataFrame()
        return Found(none, none, ids, CAMERAS.to_frame(), calibration, is_written=True)

    def _spread(self, load: Load) -> list[dict[str, Any]]:
        work, sizes = self.jobs.work, self.sizes
        if work.has("spread.json"):
            return work.note("spread.json")
        barred, adds = removed.marks(self.writer.db), bool(self.writer.files())
        common = sizes.buckets, sizes.every, barred, adds, sizes.fits
        tasks = (spread.Spreading(one, *common) for one in self._pieces(load))
        expected = len(self.writer.files()) + sizes.pieces
        try:
            notes = list(self.jobs.run("spread", spread.spread, tasks, expected))
        except InputError:
            if not self.settings.cluster:  # Bad input is not worth resuming, unlike a lost cluster.
                work.remove()
            raise
        return work.put_note("spread.json", notes)

    def _pieces(self, load: Load) -> Iterator[pieces.Piece | spread.Stored | pl.DataFrame]:
        for file in self.writer.files():
            items, members = (
                (self.writer.folder / name).read_bytes() for name in (file.items, file.members)
            )
            yield spread.Stored(items, members, load.leaving)
        yield from [load.fresh] if load.fresh.height else []
        yield from pieces.cut(load.tables, self.settings, self.sizes.piece_bytes)

    def _deal(
        self, taken: Taken, found: Arrangement, ids: EventIds, sizes: np.ndarray
    ) -> list[list[str]]:
        """The files of each lot. Lots hold about as many items each, in order of time."""
        lots = self.sizes.buckets
        lot = (np.cumsum(sizes) - sizes) * lots // max(int(sizes.sum()), 1)
        placings = found.placings(pl.DataFrame({"event": ids.ids, "lot": lot}))
        tasks = (
            finishing.Dealing(*pair, lots) for pair in zip(taken.shares, placings, strict=True)
        )
        dealt: list[list[str]] = [[] for _ in range(lots)]
        notes = self.jobs.run("deal", finishing.deal, tasks, len(taken.shares))
        for number, reached in enumerate(notes):
            for at in reached:
                dealt[at].append(f"dealt-{at}-{number}")
            if (share := taken.shares[number]).division == share.divisions - 1:
                self.jobs.work.discard(*(part.name for part in share.parts))
        return [names for names in dealt if names]

    def _describe(self, dealt: list[list[str]]) -> Iterator[pl.DataFrame]:
        work, type_chooser = self.jobs.work, make_type_chooser(self.settings.type_model)
        tasks = (finishing.Describing(names, type_chooser) for names in dealt)
        notes = self.jobs.run("describe", finishing.describe, tasks, len(dealt))
        for lot, written in enumerate(notes):
            work.discard(*dealt[lot])
            for number, file in enumerate(written):
                self.writer.adopt(
                    File(*file), *(work.root / name for name in finishing.files_of(lot, number))
                )
            yield work.table(f"events-{lot}")
