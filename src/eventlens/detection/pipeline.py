"""The detector's stages, in order."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.detection import facts as f
from eventlens.detection.calibration import calibrate
from eventlens.detection.model import Model, load_model
from eventlens.detection.rounds import run_rounds
from eventlens.detection.world import Material, build_world, prepare
from eventlens.errors import InputError
from eventlens.progress import Progress, silent
from eventlens.text.words import Words

METHODS = ("auto",)


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    machine_tags: bool = True
    calibrate: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}; choose from {', '.join(METHODS)}.")


@dataclass(frozen=True)
class Detection:
    members: pl.DataFrame
    """A row for each item, null if it is undated: `event`, from 0 in order of start; `burst`; and
    `time`, the local time taken or, for a wrong clock, its repair."""
    calibration: dict[str, Any] = field(default_factory=dict)


def find_events(
    items: pl.DataFrame,
    words: Words,
    settings: Settings = Settings(),  # noqa: B008
    progress: Progress = silent,
    prior: Model | None = None,
) -> Detection:
    progress("cutting bursts")
    material = prepare(items, words, settings.machine_tags)
    event, record = np.empty(len(material.bursts.owner), np.int32), {}
    if len(event):
        # The work is already spread over threads.
        with threadpool_limits(1, "blas"):
            model = prior or load_model()
            if settings.calibrate:
                progress("calibrating on decoys")
                model, record = calibrate(material, model)
            progress("linking bursts")
            world = build_world(material, np.zeros(len(event)))
            event[world.burst] = deque(run_rounds(world, model), maxlen=1)[0].joined
    return Detection(_members(material, event), record)


def _members(material: Material, event: np.ndarray) -> pl.DataFrame:
    bursts = material.bursts
    facts = bursts.facts
    events = f.pool_facts(facts[:, f.TIMES].copy(), event, int(event.max(initial=-1)) + 1)
    # A burst with no clock of its own takes its time from the rest of its event.
    borrowed = np.isnan(facts[:, f.START]) & ~np.isnan(events[event, f.START])
    shift = np.nan_to_num(bursts.repair)
    shift += np.where(borrowed, events[event, f.START] - facts[:, f.GUESS_START], 0)
    number = np.empty(len(events), np.int32)
    number[np.argsort(f.span(events)[0], kind="stable")] = np.arange(len(events))
    burst = pl.Series(bursts.of_item).replace(-1, None)
    seconds = pl.Series(bursts.shot) + pl.Series(shift.astype(np.int64)).gather(burst)
    time = (seconds * 1_000_000).cast(pl.Datetime("us"))
    return pl.DataFrame(
        {"event": pl.Series(number[event]).gather(burst), "burst": burst, "time": time}
    )
