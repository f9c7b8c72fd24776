"""Decide which runs go out of core, and carry those out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from eventlens.base.errors import InputError
from eventlens.base.items import Input
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.read.pieces import is_plain_table, text_bytes
from eventlens.read.sources import holds_pictures
from eventlens.run.ranges.sizes import Sizes
from eventlens.run.windows.outcome import Outcome, with_rows
from eventlens.store.runs import Counts, Run
from eventlens.store.writer import Writer

if TYPE_CHECKING:
    from eventlens.run.ranges.run import Load


def can_spill(settings: Settings, previous: Run | None, sources: Sequence[Input]) -> bool:
    """Pictures, too, are judged over all items at once."""
    possible = not (
        settings.needs_all_items
        or settings.attaches
        or (previous and previous.settings.descriptor)
        or any(isinstance(source, Path) and holds_pictures(source) for source in sources)
    )
    if settings.out_of_core and not possible:
        raise InputError(
            "--out-of-core is for tables and the auto method: not for pictures, --person or --clock"
        )
    return possible


def split_inputs(
    settings: Settings, previous: Run | None, sources: Sequence[Input]
) -> tuple[list[Input], list[Input]]:
    """The tables to be read in pieces, and the inputs to be read whole."""
    if not can_spill(settings, previous, sources):
        check_memory(settings, sources, previous.counts.items if previous else 0)
        return [], list(sources)
    if (
        not (settings.out_of_core or (settings.cluster and not previous))
        and Sizes.of(sources, 0).fits
    ):
        return [], list(sources)
    tables = [source for source in sources if is_plain_table(source)]
    return tables, [source for source in sources if not any(source is one for one in tables)]


def check_memory(settings: Settings, sources: Sequence[Input], stored_items: int = 0) -> None:
    """Refuse a run in memory that this machine plainly cannot hold."""
    tables = [one for one in sources if not (isinstance(one, Path) and holds_pictures(one))]
    sizes = [text_bytes(table) for table in tables]
    # Inputs are filtered one by one, and little may be left of each.
    is_filtered = settings.since or settings.until or settings.bbox
    size = Sizes(max(sizes, default=0) if is_filtered else sum(sizes), stored_items)
    if size.fits:
        return
    import psutil

    held = psutil.virtual_memory().total + psutil.swap_memory().total
    if size.least_memory > held:
        raise InputError(
            f"this run needs over {size.least_memory / 2**30:.0f} GiB of memory, and the machine "
            f"has {held / 2**30:.0f}. Only tables that go into a store by the auto method, with no "
            "pictures, --person or --clock, can be of any size. Leave those out, or give less."
        )


def detect_out_of_core(
    writer: Writer,
    settings: Settings,
    load: "Load",
    counts: Counts,
    is_current: bool,
    progress: Progress,
) -> Outcome:
    """`counts` tells of the rows that are merged already.

    The store `is_current` if only the tables can give it cause to detect again.
    """
    from eventlens.run.ranges.setup import large_run

    with large_run(writer, settings, load, Sizes.of(load.tables, counts.items), progress) as run:
        taken = run.take_in(load)
        new = taken.counts
        counts = with_rows(counts, taken.inputs, new.added, new.updated, new.bad_fields)
        outcome = Outcome(None, counts, inputs=taken.inputs, problems=run.problems(taken))
        if is_current and not (new.added or new.updated):
            return outcome
        found = run.detect(taken)
    events, shared = writer.db.execute("SELECT count(*), total(users > 1) FROM events").fetchone()
    held = {name: getattr(new, name) for name in ("items", "undated", "users")}
    counts = replace(counts, recomputed=new.items, events=events, shared_events=int(shared), **held)
    return replace(outcome, found=found, counts=counts)
