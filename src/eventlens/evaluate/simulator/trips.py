"""A holiday as four cameras saw it, written as a folder of JPEGs."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from PIL import ExifTags, Image

from eventlens.evaluate.simulator.pictures import paint

Painter = Callable[[int, int, tuple[int, int]], Image.Image]

_DEVICES = [("Google", "Pixel 7"), ("Canon", "EOS 80D"), ("Sony", "ILCE-6000"), ("Nikon", "D3300")]
_UTC_OFFSET = timedelta(hours=9)  # Of the places below, all year.
_AROUND = (35.0, 135.8)


@dataclass(frozen=True)
class Trip:
    photos: pl.DataFrame  # path, device, occasion, scene, time (the true one), error (seconds).
    errors: dict[str, timedelta]  # How far ahead each device's clock is.


def simulate_trip(
    folder: Path,
    seed: int = 0,
    *,
    occasions: int = 6,
    gps: bool = True,
    wrong_clocks: bool = True,
    lag: float = 40,
    painter: Painter = paint,
    size: tuple[int, int] = (480, 360),
) -> Trip:
    """Write a trip of two occasions a day, with a subfolder for each camera.

    The phone is right, and has positions if `gps` is set. The others are off by minutes, by hours
    and by years. People shoot a scene about `lag` seconds from its moment, and miss some.
    """
    dice = np.random.default_rng(seed)
    ahead = [
        0,
        dice.choice([-1, 1]) * dice.uniform(5, 25) * 60,
        dice.choice([-1, 1]) * dice.uniform(2, 11) * 3600,
        -dice.uniform(1, 9) * 365 * 86_400,
    ]
    errors = [timedelta(seconds=round(error) * wrong_clocks) for error in ahead]
    first_day = datetime(2023, 1, 1) + timedelta(days=int(dice.integers(700)))
    rows: list[tuple] = []
    for occasion in range(occasions):
        hours = 24 * (occasion // 2) + (9, 18)[occasion % 2] + dice.uniform(0, 2)
        moment = first_day + timedelta(hours=hours)
        place = dice.normal(_AROUND, 0.1)
        for scene in dice.integers(2**31, size=dice.integers(3, 7)).tolist():
            moment += timedelta(minutes=dice.uniform(4, 16))
            for camera, (_, device) in enumerate(_DEVICES):
                for _ in range(dice.choice(4, p=[0.25, 0.4, 0.25, 0.1])):
                    time = (moment + timedelta(seconds=dice.normal(0, lag))).replace(microsecond=0)
                    path = folder / device / f"IMG_{len(rows):04}.jpg"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    exif = _exif(*_DEVICES[camera], time + errors[camera])
                    if gps and camera == 0:
                        exif[ExifTags.IFD.GPSInfo] = _fix(dice.normal(place, 2e-4), time)
                    painter(scene, len(rows), size).save(path, quality=85, exif=exif)
                    error = int(errors[camera].total_seconds())
                    rows.append((str(path), device, occasion, scene, time, error))
    photos = pl.DataFrame(
        rows, ["path", "device", "occasion", "scene", "time", "error"], orient="row"
    )
    return Trip(
        photos, {device: error for (_, device), error in zip(_DEVICES, errors, strict=True)}
    )


def _exif(make: str, model: str, taken: datetime) -> Image.Exif:
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = make, model
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
    return exif


def _fix(place: np.ndarray, local: datetime) -> dict[int, object]:
    utc, tag = local - _UTC_OFFSET, ExifTags.GPS
    lat, lon = ((int(part), int(part * 60 % 60), float(part * 3600 % 60)) for part in place)
    return {
        tag.GPSLatitudeRef: "N",
        tag.GPSLatitude: lat,
        tag.GPSLongitudeRef: "E",
        tag.GPSLongitude: lon,
        tag.GPSDateStamp: f"{utc:%Y:%m:%d}",
        tag.GPSTimeStamp: (utc.hour, utc.minute, utc.second),
    }
