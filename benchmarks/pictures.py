"""Stacks, descriptors and decoding: python -m benchmarks.pictures DATA [--vision NAME ...]."""

import argparse
import csv
import io
import time
import timeit
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from eventlens.read.pictures.decode import content_id, decode, open_image
from eventlens.read.pictures.looks import load_looks
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.pictures.stacks import find_stacks

Random = np.random.Generator


def jpeg(image: Image.Image, quality: int = 85, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality, **options)
    return file.getvalue()


def crop(image: Image.Image, random: Random) -> Image.Image:
    left, top, right, bottom = random.uniform(0, 0.08, 4) * (image.size * 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


def caption(image: Image.Image, random: Random) -> Image.Image:
    """Words on a bar under the picture, or on the picture itself."""
    bar = image.height // 8
    image = ImageOps.expand(image, (0, 0, 0, bar * int(random.integers(2))), "black")
    place = image.width // 10, image.height - bar
    ImageDraw.Draw(image).text(place, "What a day it was!", "white", font_size=0.7 * bar)
    return image


def tint(image: Image.Image, random: Random) -> Image.Image:
    return [
        ImageOps.grayscale(image),
        ImageOps.colorize(image.convert("L"), "#201000", "#fff0d0"),
        ImageEnhance.Color(image).enhance(1.8),
        ImageOps.equalize(image),
        image.filter(ImageFilter.GaussianBlur(2)),
        image.filter(ImageFilter.SHARPEN),
    ][random.integers(6)]


EDITS: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "scaled": lambda image, random: ImageOps.scale(image, random.uniform(0.25, 0.8)),
    "recompressed": lambda image, random: Image.open(
        io.BytesIO(jpeg(image, int(random.integers(15, 50))))
    ),
    "brightness": lambda image, random: ImageEnhance.Brightness(image).enhance(
        random.uniform(0.6, 1.4)
    ),
    "contrast": lambda image, random: ImageEnhance.Contrast(image).enhance(
        random.uniform(0.6, 1.4)
    ),
    "crop": crop,
    "border": lambda image, random: ImageOps.expand(
        image, int(image.width * random.uniform(0.02, 0.1)), str(random.choice(["white", "black"]))
    ),
    "caption": caption,
    "filter": tint,
}


def copies(files: list[Path]) -> list[tuple[int, str, bytes]]:
    """Each photo and two edited copies of it, as its number, the edit and the hash."""
    random = np.random.default_rng(0)
    rows = []
    for number, file in enumerate(files):
        rows.append((number, "original", decode(file, file.name).hash))
        image = open_image(file, file.name, 800)
        for edit in random.choice(list(EDITS), 2, replace=False).tolist():
            rows.append((number, edit, decode(jpeg(EDITS[edit](image, random)), "a.jpg").hash))
    return rows


def score_stacks(rows: list[tuple[int, str, bytes]]) -> dict[str, object]:
    photos, edits, hashes = zip(*rows, strict=True)
    stacks = find_stacks(hashes).tolist()

    def pairs(*labels: object) -> int:
        return sum(n * (n - 1) // 2 for n in Counter(zip(*labels, strict=True)).values())

    originals = [stack for stack, edit in zip(stacks, edits, strict=True) if edit == "original"]
    missed = (e for p, e, s in zip(photos, edits, stacks, strict=True) if s != originals[p])
    return {
        "photos": len(originals),
        "precision": round(pairs(stacks, photos) / pairs(stacks), 4),
        "recall": round(pairs(stacks, photos) / pairs(photos), 4),
        "originals folded": len(originals) - len(set(originals)),
        "missed": dict(Counter(missed)),
    }


def neighbour_accuracy(vectors: np.ndarray, events: np.ndarray) -> float:
    """How often a random fifth's nearest photo among the rest is of the same event."""
    alike = vectors @ vectors.T
    hidden = np.random.default_rng(0).random((100, len(events))) < 0.2
    hits = [events[~out][alike[out][:, ~out].argmax(axis=1)] == events[out] for out in hidden]
    return float(np.concatenate(hits).mean())


def compare_descriptors(title: str, events: dict[Path, str], names: list[str]) -> None:
    pictures, ids = Pictures(None), [content_id(file) for file in events]
    for id, file in zip(ids, events, strict=True):
        pictures.put(id, decode(file, file.name))
    for name in names:
        looks = load_looks(pl.DataFrame({"picture": ids}), pictures, name)
        assert looks
        vectors = looks.best(np.arange(len(ids)))
        print(title, name, f"{neighbour_accuracy(vectors, np.array(list(events.values()))):.3f}")


def compare_decoding(photo: Image.Image) -> None:
    def plain(data: bytes, name: str) -> None:
        image = Image.open(io.BytesIO(data))
        image.thumbnail((400, 400))
        jpeg(image)

    def milliseconds(work: Callable[[bytes, str], object], data: bytes) -> float:
        return 1000 * min(
            timeit.repeat(lambda: work(data, "a.jpg"), timer=time.process_time, number=1)
        )

    for progressive in (False, True):
        data = jpeg(photo, 92, progressive=progressive)
        times = (
            f"Pillow {milliseconds(plain, data):.1f} ms, ours {milliseconds(decode, data):.1f} ms"
        )
        print(f"{len(data) / 1e6:.1f} MB, {progressive=}: {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--vision", nargs="*", default=["basic"])
    options = parser.parse_args()
    data = options.data
    phone = data / "camera-files/exif-samples/heic/mobile/iphone_13_pro_max.HEIC"
    compare_decoding(open_image(phone, phone.name, 4032))
    albums = sorted((data / "albums").iterdir())
    for title, part in (("tuning", albums[::2]), ("held out", albums[1::2])):
        print(title, score_stacks(copies(sorted(f for album in part for f in album.iterdir()))))
    print("all albums", score_stacks(copies(sorted((data / "albums").glob("*/*")))))
    with (data / "meetups/truth.csv").open() as file:
        meetups = {data / "meetups/photos" / r["file"]: r["event"] for r in csv.DictReader(file)}
    print("meetups", score_stacks(copies(list(meetups))))
    compare_descriptors("meetups", meetups, options.vision)
    in_albums = {file: album.name for album in albums for file in sorted(album.iterdir())}
    compare_descriptors("albums", in_albums, options.vision)


if __name__ == "__main__":
    main()
