"""Detect over the bursts of all shares, range by range, as one detection over all would."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from eventlens.base.units import DAY
from eventlens.detection.calibration import fit_trials, has_decoys, restore
from eventlens.detection.declared import join_declared
from eventlens.detection.decoys import busy_weeks, choose_slabs
from eventlens.detection.model import Model
from eventlens.detection.world import lifetime_of, reach_of
from eventlens.run.ranges import linking
from eventlens.run.ranges.jobs import Jobs
from eventlens.run.ranges.parcels import Stretch
from eventlens.run.ranges.ranges import Timeline
from eventlens.run.ranges.stitch import stitch
from eventlens.run.ranges.totals import Totals, sum_by_print

# Candidates reach this far back. Ahead, a range needs only the rest of its last events.
BEFORE, AFTER = 30 * DAY, 14 * DAY


def link_ranges(
    jobs: Jobs, timeline: Timeline, start: np.ndarray, users: int, prior: Model
) -> tuple[np.ndarray, dict[str, Any]]:
    """Each burst's event, and the calibration. `start` is from trusted clocks alone."""
    work, shares = jobs.work, len(timeline.share_starts) - 1
    record = fit_trials([], prior)[1]
    if not len(start):
        return np.empty(0, np.int32), record
    totals, weeks = Totals.add_up(work, shares, lifetime_of(timeline.times)), busy_weeks(start)
    slabs = choose_slabs(timeline.times, weeks) if has_decoys(users, weeks) else None

    ranges = timeline.ranges(*[reach_of(totals.lifetime)] * 2)
    counting = (linking.Counting(one, totals, slabs) for one in ranges)
    needed = [Stretch(*note) for note in jobs.run("count", linking.count, counting, len(ranges))]
    spikes = sum_by_print(work.table(f"spikes-{number}") for number in range(len(ranges)))
    work.put_table("spikes", spikes.select("print", pl.col("spike") / pl.col("uses").clip(1)))
    totals = replace(totals, has_spikes=True)
    if slabs:
        task = linking.Calibrating(needed, totals, slabs, prior)
        [record] = jobs.run("calibrate", linking.calibrate, [task], 1)

    ranges, model = timeline.ranges(BEFORE, AFTER), restore(prior, record)[0]
    tasks = (linking.Linking(one, totals, model) for one in ranges)
    notes = jobs.run("link", linking.link, tasks, len(ranges))
    clusters = [work.array(f"clusters-{n}", linking.CLUSTER) for n, _ in enumerate(notes)]
    declared = pl.concat(
        work.table(f"declared-{share}").with_columns(pl.col("burst") + first)
        for share, first in enumerate(timeline.share_starts[:-1].tolist())
    )
    event = stitch(ranges, clusters)[timeline.place]
    return join_declared(declared["burst"].to_numpy(), declared["tag"].to_numpy(), event), record
