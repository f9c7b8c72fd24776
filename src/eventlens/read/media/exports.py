"""What the JSON sidecars of account exports have in common, and how they meet a file's own data."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import polars as pl

from eventlens.errors import InputError
from eventlens.read.media.files import MediaFile
from eventlens.read.model import PROBLEMS
from eventlens.suffixes import MEDIA

MAX_SIDECAR = 64 << 20
UNMATCHED = "a sidecar without its photo or video; is a part of the export missing?"

Fields = dict[str, Any]

_LISTS = ("tags", "people", "folder")
_SLACK = timedelta(seconds=60)
_ZONE_STEP = timedelta(minutes=15)


@dataclass(frozen=True)
class Sidecars:
    # By file name: item fields for `lay_over`. `in_utc` is true where `taken` is an instant.
    fields: dict[str, Fields] = field(default_factory=dict)
    # The names of the files in the trash.
    left_out: set[str] = field(default_factory=set)
    problems: pl.DataFrame = field(default_factory=PROBLEMS.to_frame)


def lay_over(own: Mapping[str, Any], given: Mapping[str, Any]) -> Fields:
    """A file's own fields under its sidecar's, which hold the owner's later corrections.

    In all three, `in_utc` says that `taken` is an instant whose local time is still to be found.
    """
    merged = {**own, **given}
    for name in _LISTS:
        if own.get(name) and given.get(name):
            merged[name] = joined(f"{given[name]},{own[name]}".split(","))
    if "taken" in given:
        merged |= _time(own, given)
    return merged


def _time(own: Mapping[str, Any], given: Mapping[str, Any]) -> Fields:
    """The sidecar's time, unless the file tells the same one with its local clock."""
    stated = {"precision": "time", "utc_offset": None, "in_utc": given.get("in_utc", False)}
    if own.get("taken") is None or own.get("in_utc"):
        return stated
    ahead, offset = own["taken"] - given["taken"], own.get("utc_offset")
    kept = {"taken": own["taken"], "in_utc": False}
    if not stated["in_utc"]:
        return kept if abs(ahead) <= _SLACK and own.get("precision") != "day" else stated
    if own.get("precision") not in (None, "time"):
        # For a file with no time of its own Google gives the upload; a day in its name is better.
        is_upload = given["taken"] == given.get("uploaded") and ahead < -timedelta(days=2)
        return kept if is_upload else stated
    zone = _ZONE_STEP * round(ahead / _ZONE_STEP) if offset is None else timedelta(minutes=offset)
    if abs(ahead - zone) <= _SLACK and timedelta(hours=-12) <= zone <= timedelta(hours=14):
        return kept | {"utc_offset": zone // timedelta(minutes=1)}
    return stated


def load(file: MediaFile) -> Fields:
    """A JSON file's object; empty for any other value. Raises ValueError with the cause."""
    if file.size > MAX_SIDECAR:
        raise ValueError(f"a sidecar larger than {MAX_SIDECAR >> 20} MiB")
    try:
        return record(json.loads(file.read()))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"a sidecar that cannot be read: {error}") from error


def pictures_among(files: Sequence[MediaFile], sidecars: int, service: str) -> list[MediaFile]:
    pictures = [file for file in files if file.suffix in MEDIA]
    if not pictures:
        raise InputError(
            f"holds {sidecars:,} {service} sidecar{'s' * (sidecars != 1)} but no photo or video;"
            " give all parts of the export together"
        )
    return pictures


def record(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def text(value: Any) -> str:
    # JSON can spell half a surrogate pair, which no table can hold.
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def joined(names: Iterable[Any]) -> str:
    words = (" ".join(text(name).replace(",", " ").split()) for name in names)
    return ",".join(dict.fromkeys(filter(None, words)))


def place(lat: Any, lon: Any) -> Fields:
    """Both coordinates, or nothing for 0, 0 and for what is not on Earth."""
    try:
        lat, lon = float(str(lat)), float(str(lon))
    except ValueError:
        return {}
    return {"lat": lat, "lon": lon} if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else {}


def known(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value}
