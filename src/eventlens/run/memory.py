"""Which runs fit in memory, and which go in ranges."""

from collections.abc import Sequence
from pathlib import Path

from eventlens.base.errors import InputError
from eventlens.base.items import Input
from eventlens.base.settings import AUTO, Settings
from eventlens.read.pieces import is_plain_table, text_bytes
from eventlens.read.sources import holds_pictures
from eventlens.run.ranges.sizes import Sizes
from eventlens.store.runs import Run


def can_use_ranges(settings: Settings, previous: Run | None, sources: Sequence[Input]) -> bool:
    """Pictures and the papers' methods need all items in memory."""
    possible = not (
        settings.method != AUTO
        or settings.attaches
        or (previous and previous.settings.descriptor)
        or any(isinstance(source, Path) and holds_pictures(source) for source in sources)
    )
    if settings.out_of_core and not possible:
        raise InputError("--out-of-core is for tables and the auto method, and not for pictures")
    return possible


def split_inputs(
    settings: Settings, previous: Run | None, sources: Sequence[Input]
) -> tuple[list[Input], list[Input]]:
    """The tables to be read in pieces, and the inputs to be read whole."""
    if not can_use_ranges(settings, previous, sources):
        check_memory(settings, sources, previous.counts.items if previous else 0)
        return [], list(sources)
    if (
        not (settings.out_of_core or (settings.cluster and not previous))
        and Sizes.of(sources, 0, settings.limits).fits
    ):
        return [], list(sources)
    tables = [source for source in sources if is_plain_table(source)]
    return tables, [source for source in sources if not any(source is one for one in tables)]


def check_memory(settings: Settings, sources: Sequence[Input], stored_items: int = 0) -> None:
    """Refuse a run in memory that this machine plainly cannot hold."""
    tables = [one for one in sources if not (isinstance(one, Path) and holds_pictures(one))]
    sizes = [text_bytes(table) for table in tables]
    # Inputs are filtered one by one, and little may be left of each.
    is_filtered = (
        settings.since
        or settings.until
        or settings.bbox
        or settings.containing
        or settings.languages
    )
    size = Sizes(
        max(sizes, default=0) if is_filtered else sum(sizes), stored_items, settings.limits
    )
    if size.fits:
        return
    import psutil

    held = psutil.virtual_memory().total + psutil.swap_memory().total
    if size.least_memory > held:
        raise InputError(
            f"this run needs over {size.least_memory / 2**30:.0f} GiB of memory, and the machine "
            f"has {held / 2**30:.0f}. Only tables that go into a store by the auto method, with no "
            "pictures, can be of any size. Leave those out, or give less."
        )
