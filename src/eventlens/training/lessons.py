"""A lesson: a collection that is ready for the detector, with what is known of its events."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.text.words import index_words
from eventlens.detection.world import Material, prepare

SIMULATED = "simulated"


@dataclass(frozen=True)
class Lesson:
    source: str
    """The real set that it was made of, or SIMULATED."""
    material: Material
    event: np.ndarray | None
    """Each burst's true event, -1 where unknown. A lesson without teaches through its decoys."""
    story: np.ndarray
    """Bursts of different stories are of different events."""
    weight: float = 1.0
    stories_only: bool = False
    """Its events are drawn out over weeks, and teach only what a story is."""


def make_lesson(source: str, items: pl.DataFrame, weight: float = 1.0) -> Lesson:
    """The labels are in the columns `event` and, if it differs, `story`."""
    evidence = items.drop("event", "story", strict=False)
    material = prepare(evidence, index_words(evidence), machine_tags=False)

    def of_bursts(labels: pl.Series) -> np.ndarray:
        rows = pl.DataFrame({"burst": material.bursts.of_item, "label": labels.rank("dense")})
        votes = rows.drop_nulls().filter(pl.col("burst") >= 0).group_by(rows.columns).len()
        votes = votes.sort("len", "label")
        label = np.full(len(material.bursts.owner), -1, np.int64)
        label[votes["burst"]] = votes["label"]
        return label

    if "event" not in items.columns:
        return Lesson(source, material, None, np.empty(0, np.int64), weight)
    event = of_bursts(items["event"])
    story = of_bursts(items["story"]) if "story" in items.columns else event
    return Lesson(source, material, event, story, weight)
