"""The statistics of a whole store, and its import report."""

import re
from dataclasses import asdict
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from eventlens.base.choices import Audience, Reach
from eventlens.base.picture_links import HAS_PICTURE
from eventlens.present.web.models import Overview, Report
from eventlens.query.search.tally import all_events
from eventlens.store.runs import Run
from eventlens.store.snapshot import Snapshot

RUNS, PROBLEMS = 20, 200
PARSED = ("taken", "uploaded", "lat", "lon")
ITEMS = (1, 2, 5, 10, 25, 100, 1000)
USERS = (1, 2, 3, 5, 10, 25, 100)
HOURS = {"under 1 hour": 0, "1–6 hours": 1, "6–24 hours": 6, "1–3 days": 24, "3 days or more": 72}
# The folders of a full path, which may hold spaces, up to its last separator.
_FOLDERS = re.compile(r"""(?<![^\s'"(=])(?:[A-Za-z]:|~)?[\\/]+(?:[^\\/\n]+[\\/])+""")


def overview(store: Snapshot) -> Overview:
    events, runs = all_events(store), store.runs(last=RUNS)
    hours = (events["end"] - events["start"]).dt.total_seconds() / 3600
    counts, weights = runs[-1].counts, events["weight"]

    def count(column: str, value: str | None) -> int:
        return int(weights.filter(events[column].eq_missing(value)).sum())

    return Overview.model_validate(
        {
            **asdict(counts),
            **{kind.value: count("audience", kind.value) for kind in Audience},
            "in_events": (events["items"] * weights).sum(),
            "demo": any(run.demo for run in runs),
            "has_pictures": _has_pictures(store),
            "start": events["start"].min(),
            "end": events["end"].max(),
            "reach": {reach.value: count("reach", reach.value) for reach in Reach}
            | {"unknown": count("reach", None)},
            "items_per_event": _histogram(events["items"], weights, _ranges(ITEMS)),
            "users_per_event": _histogram(
                events["users"], weights, {"unknown": 0} | _ranges(USERS)
            ),
            "duration": _histogram(hours, weights, HOURS),
            "runs": [_run(run) for run in runs if run.id > 0],
            "problems": problems(store, PROBLEMS, 0),
        }
    )


def problems(store: Snapshot, limit: int, offset: int) -> Report:
    path = store.last_import().report
    if path is None or not path.exists():
        return Report(total=0, rows=[])
    report = pl.scan_csv(path, infer_schema=False, glob=False)
    total = report.select(pl.len()).collect().item()
    rows = report.slice(min(offset, total), limit).collect().to_dicts()
    for row in rows:
        row["file"] = row["file"] and _file_name(row["file"])
        # A bad date or number is shown as it was written, slashes and all.
        texts = ("cause",) if row["field"] in PARSED else ("value", "cause")
        row |= {name: without_folders(row[name]) for name in texts if row[name]}
    return Report.model_validate({"total": total, "rows": rows})


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def _has_pictures(store: Snapshot) -> bool:
    """A large store has no page of all photos to offer."""
    return store.fits_memory and any(
        store.block(file.items).select(HAS_PICTURE.any()).item() for file in store.files()
    )


def _ranges(starts: tuple[int, ...]) -> dict[str, int]:
    labels = [f"{a}" if b == a + 1 else f"{a}–{b - 1}" for a, b in pairwise(starts)]
    return dict(zip([*labels, f"{starts[-1]:,}+"], starts, strict=True))


def _histogram(
    values: pl.Series, weights: pl.Series, starts: dict[str, int]
) -> list[dict[str, Any]]:
    ranges = pairwise([*starts.values(), float("inf")])
    counts = (weights.filter(values.is_between(low, high, "left")).sum() for low, high in ranges)
    bars = zip(starts, counts, strict=True)
    return [{"label": label, "count": n} for label, n in bars if n or label != "unknown"]


def _run(run: Run) -> dict[str, Any]:
    inputs = [{**read, "source": _file_name(read["source"])} for read in run.inputs]
    return {"id": run.id, "finished": run.finished, "inputs": inputs, "counts": asdict(run.counts)}


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name  # It knows both separators.
