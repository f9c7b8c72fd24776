"""Clock repair, end to end: python -m benchmarks.clocks [--data FOLDER]"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

import eventlens
from benchmarks.report import note, print_table
from eventlens.base.items import SCHEMA
from eventlens.detection.clocks import repair_clocks
from eventlens.evaluate.simulator import simulate_trip
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.looks import Looks

SIZE = (320, 240)


def shapes(scene: int, view: int, size: tuple[int, int]) -> Image.Image:
    dice = np.random.default_rng(scene)
    moved = np.random.default_rng([scene, view]).normal(0, 0.04, 2)
    picture = Image.new("RGB", size, tuple(dice.integers(256, size=3).tolist()))
    for _ in range(8):
        centre, colour = (dice.random(2) + moved) * size, dice.integers(256, size=3)
        ImageDraw.Draw(picture).circle(tuple(centre), dice.uniform(15, 60), tuple(colour.tolist()))
    return picture


def cropped(photos: list[Path], scene: int, view: int, size: tuple[int, int]) -> Image.Image:
    dice = np.random.default_rng([scene, view])
    photo = Image.open(photos[scene % len(photos)]).convert("RGB")
    share = dice.uniform(0.7, 0.92)
    corner = dice.uniform(0, 1 - share, 2)
    crop = photo.resize(size, box=(*corner * photo.size, *(corner + share) * photo.size))
    return Image.fromarray((crop * dice.uniform(0.88, 1.12, 3)).clip(0, 255).astype(np.uint8))


def run_trip(seed: int, **options) -> tuple[pl.DataFrame, bool]:
    """Each camera's worst remaining error, and whether the events are the occasions."""
    with tempfile.TemporaryDirectory() as folder:
        truth = simulate_trip(Path(folder), seed, size=SIZE, **options).photos
        found = eventlens.detect(folder, vision="basic").items
    name = pl.col("path").str.extract(r"(IMG_\d+)")
    both = truth.with_columns(name).join(found.select(name, "event", "taken"), "path")
    left = (pl.col("taken") - pl.col("time")).dt.total_seconds().abs().max()
    counts = {both.n_unique(key) for key in ("event", "occasion", ["event", "occasion"])}
    cameras = both.group_by("device").agg(left=left, wrong=pl.col("error").first() != 0)
    return cameras, len(counts) == 1 and both.height == truth.height


def trips(name: str, seeds: range, **options) -> list[str]:
    note(name)
    results = [run_trip(seed, **options) for seed in seeds]
    cameras = pl.concat(result[0] for result in results)
    wrong, right = (cameras.filter(wrong=flag)["left"] for flag in (True, False))
    return [
        name,
        f"{sum(result[1] for result in results)}/{len(seeds)}",
        f"{(wrong <= 120).sum()}/{len(wrong)}",
        f"{wrong.max() or 0} s",
        f"{(right == 0).sum()}/{len(right)}",
    ]


def library(count: int, cameras: int = 300) -> list[str]:
    """Parties of four cameras on many outings, with made-up vectors; one camera in four is off."""
    dice = np.random.default_rng(0)
    scene = np.arange(count) // 8
    outing = scene // 10
    camera = outing % (cameras // 4) * 4 + dice.integers(4, size=count)
    error = (camera % 4 == 3) * dice.integers(600, 10**7, cameras)[camera]
    seconds = 1.5e9 + outing * 20_000 + scene % 10 * 600 + dice.normal(0, 40, count) + error
    vectors = dice.standard_normal((scene[-1] + 1, 256), np.float32)[scene]
    vectors = unit(vectors + 0.3 * dice.standard_normal(vectors.shape, np.float32))
    table = pl.DataFrame({"device": camera.astype(str), "taken": (seconds * 1e6).astype(np.int64)})
    items = pl.concat([SCHEMA.to_frame(), table.cast({"taken": SCHEMA["taken"]})], how="diagonal")
    looks = Looks(np.ones(count, bool), np.arange(count), vectors.__getitem__, vectors.__getitem__)
    start = time.process_time()
    shift = repair_clocks(items, looks, {}).shift.fill_null(0).to_numpy()
    spent = time.process_time() - start
    repaired, changed = np.abs(shift + error)[error > 0] <= 120, shift[error == 0] != 0
    return [f"{count:,}", f"{spent:.1f} s", f"{repaired.mean():.1%}", f"{changed.mean():.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds albums/")
    parser.add_argument("--trips", type=int, default=5)
    given = parser.parse_args()
    variants = {
        "Painted scenes": {},
        "No GPS": {"gps": False},
        "Two occasions": {"occasions": 2},
        "Shots 3 minutes apart": {"lag": 180},
        "All clocks right": {"wrong_clocks": False},
        "Plain shapes, no GPS": {"painter": shapes, "gps": False},
    }
    if given.data:
        photos = sorted(given.data.glob("albums/*/*.jpg"))
        variants["Real photos, cropped and tinted"] = {"painter": partial(cropped, photos)}
    rows = [
        trips(name, range(1000 * number, 1000 * number + given.trips), **options)
        for number, (name, options) in enumerate(variants.items(), 1)
    ]
    print_table(["Trips", "Events right", "Within 2 min", "Worst", "Right clocks kept"], rows)
    sizes = [library(count) for count in (25_000, 100_000)]
    print_table(["Pictures", "CPU time", "Wrong times repaired", "Right times changed"], sizes)


if __name__ == "__main__":
    main()
