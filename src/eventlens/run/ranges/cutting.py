"""Cut a share's bursts. Habits and visits belong to one owner, so a share knows all of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.base.text.words import index_words
from eventlens.detection import facts as f
from eventlens.detection.declared import find_declared
from eventlens.detection.usage import count_owners
from eventlens.detection.world import prepare
from eventlens.run.evidence import for_detector
from eventlens.run.ranges.parcels import pack
from eventlens.run.ranges.shares import Share
from eventlens.run.ranges.spread import WAS
from eventlens.run.ranges.totals import keyed
from eventlens.run.ranges.work import Work
from eventlens.store.identity import KEY


class Cutting(NamedTuple):
    share: Share
    machine_tags: bool
    instants: bool  # Whether every dated item of the collection has one.
    reach: float
    first_new: int  # Key.


def cut(work: Work, number: int, task: Cutting) -> dict[str, int]:
    rows = task.share.rows(work, narrow=True)
    items = for_detector(rows.select(SCHEMA.names()))
    material = prepare(items, index_words(items), task.machine_tags, task.instants)
    bursts, facts = material.bursts, material.bursts.facts
    # The names of upload batches rest on this share's numbering of words.
    salt = np.where(facts[:, f.KNOWN] > 0, 0, 2 * number).astype(np.uint64)
    pack(work, str(number), replace(material, bursts=replace(bursts, name=bursts.name ^ salt)))

    burst = pl.Series(bursts.of_item).replace(-1, None)
    work.put_table(f"places-{number}", rows.select(KEY, WAS, burst=burst, shot=bursts.shot))
    timing = {"start": facts[:, f.START], "guess": facts[:, f.GUESS_START], "repair": bursts.repair}
    timing["items"] = facts[:, f.ITEMS].astype(np.int32)
    work.put_table(f"timing-{number}", pl.DataFrame(timing))
    declared = dict(zip(("burst", "tag"), find_declared(material), strict=True))
    work.put_table(f"declared-{number}", pl.DataFrame(declared))

    order, timeline = np.arange(len(facts), dtype=np.int32), facts[:, f.GUESS_START].copy()
    for kind, (uses, prints) in keyed(material).items():
        visits = count_owners(uses, order, timeline, task.reach)[1][: len(prints)]
        table = pl.DataFrame({"print": prints[: len(visits)], "visits": visits.astype(np.float64)})
        work.put_table(f"{kind}-{number}", table.filter(pl.col("visits") > 0))
    return {
        "items": rows.height,
        "added": int((rows[KEY] >= task.first_new).sum()),
        "users": task.share.users(work, rows),
        "undated": burst.null_count(),
    }
