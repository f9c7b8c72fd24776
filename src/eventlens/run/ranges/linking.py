"""The jobs on a range of time: count how words spike, calibrate, and link bursts."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.detection import facts as f
from eventlens.detection.calibration import fit_trials
from eventlens.detection.decoys import Slabs, hold_slab_trials
from eventlens.detection.model import Model
from eventlens.detection.rounds import run_rounds
from eventlens.detection.usage import count_owners, find_spikes
from eventlens.detection.world import build_world, reach_of
from eventlens.run.ranges.parcels import Stretch, pack, unpack
from eventlens.run.ranges.ranges import Range
from eventlens.run.ranges.totals import Totals
from eventlens.run.ranges.work import Work

CLUSTER = np.dtype("<i4")


class Counting(NamedTuple):
    range: Range
    totals: Totals
    slabs: Slabs | None


class Calibrating(NamedTuple):
    needed: list[Stretch]
    totals: Totals
    slabs: Slabs
    prior: Model


class Linking(NamedTuple):
    range: Range
    totals: Totals
    model: Model


def count(work: Work, number: int, task: Counting) -> Stretch:
    """Sums each word's spikes, and sets aside the bursts that the decoy world needs."""
    material, own = unpack(work, task.range.stretches), task.range.own
    usual, uses = task.totals.usual(work, material), material.words.uses
    timeline = material.bursts.facts[:, f.GUESS_START].copy()
    order, reach = np.arange(len(timeline), dtype=np.int32), reach_of(usual.lifetime)
    near, crowd = (count_owners(u, order, timeline, reach)[0] for u in (uses, material.everywhere))
    share = crowd / (np.maximum(usual.visits - crowd, 0) + 1)
    at = slice(uses.starts[own.start], uses.starts[own.stop])
    spike, terms = find_spikes(uses, near, usual.words, share)[0][at], len(material.prints)
    sums = {
        "print": material.prints,
        "spike": np.bincount(uses.keys[at], spike, terms).astype(np.float64),
        "uses": np.bincount(uses.keys[at], minlength=terms),
    }
    work.put_table(f"spikes-{number}", pl.DataFrame(sums).filter(usual.words[:terms] > 1))

    needed = task.slabs.needed(material.bursts) if task.slabs else np.empty(0, np.int64)
    needed = needed[(own.start <= needed) & (needed < own.stop)]
    pack(work, parcel := f"decoys-{number}", material.take(needed))
    return Stretch(parcel, 0, len(needed))


def calibrate(work: Work, _: int, task: Calibrating) -> dict[str, Any]:
    needed = unpack(work, task.needed)
    trials = hold_slab_trials(needed, task.totals.usual(work, needed), task.slabs, task.prior)
    return fit_trials([trials], task.prior)[1]


def link(work: Work, number: int, task: Linking) -> None:
    material = unpack(work, task.range.stretches)
    world = build_world(material, usual=task.totals.usual(work, material))
    del material
    *_, cluster = map(attrgetter("joined"), run_rounds(world, task.model))
    work.put_array(f"clusters-{number}", cluster.astype(CLUSTER))
