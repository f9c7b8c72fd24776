"""The detector's stages, in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts
from eventlens.detection.calibration import calibrate, restore
from eventlens.detection.candidates import distinct_pairs, find_candidates
from eventlens.detection.clocks import WEEK
from eventlens.detection.declared import join_declared
from eventlens.detection.model import Model, load_model
from eventlens.detection.rounds import Round, run_rounds
from eventlens.detection.sight import Sight
from eventlens.detection.undated import place_undated
from eventlens.detection.world import Material, World, build_world, prepare
from eventlens.errors import InputError
from eventlens.progress import Progress, silent
from eventlens.text.words import Words
from eventlens.threads import together

if TYPE_CHECKING:
    from eventlens.vision.looks import Looks

METHODS = ("auto",)


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    machine_tags: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}; choose from {', '.join(METHODS)}.")


DEFAULTS = Settings()


@dataclass(frozen=True)
class Detection:
    members: pl.DataFrame
    """A row for each item, null if it is undated: `event`, from 0 in order of start; `burst`; and
    `time`, the local time taken or, for a wrong clock, its repair. An undated picture has an event
    but no burst, and its event's start, if that has one."""
    calibration: dict[str, Any]


@dataclass(frozen=True)
class Linking:
    """A collection's real world, with the model calibrated for it."""

    world: World
    candidates: np.ndarray
    sight: Sight | None
    model: Model
    calibration: dict[str, Any]

    def rounds(self) -> Iterator[Round]:
        return run_rounds(self.world, self.model, self.candidates, self.sight)


def find_events(
    items: pl.DataFrame,
    words: Words,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    prior: Model | None = None,
    looks: "Looks | None" = None,
    calibration: dict[str, Any] | None = None,
) -> Detection:
    """Given the `calibration` of an earlier detection, none is fitted."""
    progress("cutting bursts")
    material = prepare(items, words, settings.machine_tags)
    event = np.empty(0, np.int32)
    if len(material.bursts.owner):
        # The work is already spread over threads.
        with threadpool_limits(1, "blas"):
            progress("calibrating on decoys")
            linking = plan_linking(material, prior or load_model(), looks, calibration)
            progress("linking bursts")
            # Keeping only the groups frees each round's profiles for the next.
            *_, event = map(attrgetter("joined"), linking.rounds())
        event = join_declared(linking.world, material.vocabulary, event)
        calibration = linking.calibration
    members = _members(material.bursts, event)
    if members["event"].has_nulls() and (looks or items["kind"].count()):
        progress("placing undated pictures")
        members = _with_undated(members, items, looks)
    return Detection(members, calibration or {})


def plan_linking(
    material: Material, prior: Model, looks: "Looks | None", fitted: dict[str, Any] | None = None
) -> Linking:
    def survey() -> tuple[World, np.ndarray]:
        world = build_world(material)
        return world, find_candidates(world)

    (world, candidates), calibrated = together(
        survey, lambda: calibrate(material, prior) if fitted is None else restore(prior, fitted)
    )
    sight = Sight(looks, material.bursts) if looks else None
    if sight:
        candidates = distinct_pairs(np.concatenate([candidates, sight.candidates()]))
    return Linking(world, candidates, sight, *calibrated)


def _with_undated(
    members: pl.DataFrame, items: pl.DataFrame, looks: "Looks | None"
) -> pl.DataFrame:
    event = place_undated(items, members["event"].fill_null(-1).to_numpy(), looks)
    members = members.with_columns(event=pl.Series(event).replace(-1, None))
    return members.with_columns(pl.col("time").fill_null(pl.col("time").min().over("event")))


def _members(bursts: Bursts, event: np.ndarray) -> pl.DataFrame:
    facts = bursts.facts
    events = f.pool_facts(facts, event, int(event.max(initial=-1)) + 1)
    # A burst with no clock of its own takes its time from the rest of its event.
    lent = np.nan_to_num(events[event, f.START] - facts[:, f.GUESS_START])
    astray = ~np.isnan(bursts.repair) | (np.abs(lent) > WEEK)
    shift = np.nan_to_num(bursts.repair) + lent * (astray & np.isnan(facts[:, f.START]))
    number = np.empty(len(events), np.int32)
    number[np.argsort(f.span(events)[0], kind="stable")] = np.arange(len(events))
    burst = pl.Series(bursts.of_item).replace(-1, None)
    seconds = pl.Series(bursts.shot) + pl.Series(shift.astype(np.int64)).gather(burst)
    time = (seconds * 1_000_000).cast(pl.Datetime("us"))
    return pl.DataFrame(
        {"event": pl.Series(number[event]).gather(burst), "burst": burst, "time": time}
    )
