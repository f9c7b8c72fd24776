"""From items to a shift for each of them, and an account of it for each camera."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import polars as pl

from eventlens.base.items import CAMERAS
from eventlens.base.offsets import format_offset
from eventlens.base.people import camera_name
from eventlens.base.progress import Progress, silent
from eventlens.detection.clocks.manual import manual_offsets

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks


@dataclass(frozen=True)
class Repairs:
    shift: pl.Series  # Seconds to add to `taken`, row-aligned; null for none.
    # A row for each correction, so a camera that was reset has several. One that is only possible
    # has null `seconds`.
    cameras: pl.DataFrame


def repair_clocks(
    items: pl.DataFrame,
    looks: "Looks | None",
    manual: Mapping[str, timedelta],
    progress: Progress = silent,
) -> Repairs:
    """Find the offsets of wrong clocks. `manual` maps a device, user or "user/device" to one."""
    shift = manual_offsets(items, manual)
    if looks is None and not manual and items["gps_time"].null_count() == items.height:
        return Repairs(shift, CAMERAS.to_frame())
    # Imported late, so that a plain table does not wait for them.
    from eventlens.detection.clocks.shots import list_shots
    from eventlens.detection.clocks.timeline import estimate_offsets

    progress("checking clocks")
    by_hand = shift.is_not_null()
    evidence = pl.repeat("set by hand", items.height, eager=True)
    possible = shift.clear(items.height)
    shots = list_shots(items)
    if not shots.is_empty():
        found = estimate_offsets(shots.with_columns(seconds=shift.gather(shots["row"])), looks)
        found = found.with_columns(shots["row"])
        found = found.with_columns(pl.col("seconds").replace(0, None)).filter(
            pl.coalesce("seconds", "possible").is_not_null(), ~by_hand.gather(shots["row"])
        )
        shift.scatter(found["row"], found["seconds"])
        possible.scatter(found["row"], found["possible"])
        evidence.scatter(found["row"], found["evidence"])
    changes = items.select(
        "user", "device", seconds=shift, possible=possible, evidence=evidence, manual=by_hand
    )
    return Repairs(shift, _account(changes))


def _account(changes: pl.DataFrame) -> pl.DataFrame:
    changes = changes.filter(pl.coalesce("seconds", "possible").is_not_null())
    cameras = changes.group_by(changes.columns).len("items")
    names = [camera_name(*row) for row in cameras.select("user", "device").rows()]
    evidence = map(_with_advice, cameras["evidence"], names, cameras["possible"])
    cameras = cameras.with_columns(
        camera=pl.Series(names, dtype=pl.String), evidence=pl.Series(evidence, dtype=pl.String)
    )
    return cameras.select(CAMERAS.names()).cast(CAMERAS).sort("camera", "seconds", "evidence")


def _with_advice(evidence: str, camera: str, possible: int | None) -> str:
    if possible is None:
        return evidence
    offset = format_offset(possible)
    option = shlex.quote(f"{camera}={offset}")
    return f"possible {offset}, not applied: {evidence}. To apply it: --clock {option}"
