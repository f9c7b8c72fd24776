"""What a run is asked to do, with what earlier runs of its store passed on."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from eventlens.errors import InputError
from eventlens.offsets import parse_offset
from eventlens.people import name_key
from eventlens.read import ReadOptions

if TYPE_CHECKING:
    from eventlens.detection.pipeline import Settings

AUTO = "auto"


class Options(TypedDict, total=False):
    method: str
    machine_tags: bool
    timezone: str
    columns: Mapping[str, str]
    date_order: Literal["dmy", "mdy"] | None
    since: str | datetime | None
    until: str | datetime | None
    bbox: tuple[float, float, float, float] | None
    folder_names: bool
    private_posts: bool
    people: Mapping[str, str]
    clocks: Mapping[str, str | timedelta]
    vision: str
    images: str | Path | None
    vectors: str | Path | None
    download: bool
    download_timeout: float | None
    download_rate: float | None
    download_megabytes: float | None
    allow_private: bool
    prune: bool


@dataclass(frozen=True)
class Detector:
    """All that the events depend on, besides the items. Light, unlike the detector itself."""

    method: str = AUTO
    machine_tags: bool = True
    vision: str = AUTO
    people: Mapping[str, str] = field(default_factory=dict)
    clocks: Mapping[str, int] = field(default_factory=dict)  # Seconds to add.

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> "Detector":
        return cls(**_share(cls, record))

    def settings(self) -> "Settings":
        from eventlens.detection.pipeline import Settings

        return Settings(method=self.method, machine_tags=self.machine_tags)


@dataclass(frozen=True)
class Attachments:
    """Where the pictures of a table's rows come from."""

    images: str | Path | None = None
    vectors: str | Path | None = None
    download: bool = False
    download_timeout: float | None = None
    download_rate: float | None = None
    download_megabytes: float | None = None
    allow_private: bool = False

    def __post_init__(self) -> None:
        limits = [self.download_timeout, self.download_rate, self.download_megabytes]
        if not self.download and (self.allow_private or limits != [None] * 3):
            raise InputError("--allow-private and the download's limits need --download")
        if not all(limit is None or 0 < limit < 1e12 for limit in limits):
            raise InputError("the download's limits must be numbers above 0")

    def __bool__(self) -> bool:
        return bool(self.images or self.vectors or self.download)


@dataclass(frozen=True)
class Plan:
    reading: ReadOptions
    attachments: Attachments
    detector: Detector
    prune: bool
    # The names in `people` and `clocks` that this run gave, which must match something.
    given: frozenset[str]

    def record(self) -> dict[str, Any]:
        parts = asdict(self.reading) | asdict(self.attachments) | asdict(self.detector)
        return parts | {"prune": self.prune}


def make_plan(options: Options, earlier: Mapping[str, Any]) -> Plan:
    """Check `options`. People and clocks carry over from the `earlier` run's record."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}")
    rest: dict[str, Any] = dict(options)
    people, clocks = rest.pop("people", {}), rest.pop("clocks", {})
    kept = {
        "people": _update(earlier.get("people", {}), people, str.strip),
        "clocks": _update(earlier.get("clocks", {}), clocks, parse_offset),
    }
    detector = Detector.of(rest | kept)
    if detector.method != AUTO:
        detector.settings()
    if detector.vision != AUTO:
        from eventlens.vision.extra import choose_descriptor

        choose_descriptor(detector.vision)
    return Plan(
        ReadOptions(**_share(ReadOptions, rest)),
        Attachments(**_share(Attachments, rest)),
        detector,
        rest.get("prune", False),
        frozenset([*people, *clocks]),
    )


def _share(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    return {part.name: options[part.name] for part in fields(kind) if part.name in options}


def _update(
    earlier: Mapping[str, Any], given: Mapping[str, Any], parse: Callable[[Any], Any]
) -> dict[str, Any]:
    replaced = set(map(name_key, given))
    kept = {name: value for name, value in earlier.items() if name_key(name) not in replaced}
    for name, value in given.items():
        if not (name.strip() and str(value).strip()):
            raise InputError(f"{name!r}={value!r}: neither side can be empty")
        if str(value).strip().lower() != AUTO:
            kept[name] = parse(value)
    return kept
