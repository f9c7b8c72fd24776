"""What a run is asked to do, with what earlier runs of its store passed on."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from eventlens.base.errors import InputError
from eventlens.base.offsets import parse_offset
from eventlens.base.people import name_key
from eventlens.detection.papers.recipe import PAPERS, make_recipe
from eventlens.read import ReadOptions

if TYPE_CHECKING:
    from eventlens.detection.pipeline import Settings

AUTO = "auto"
# The fields of a Detector that name a trained model's copy, and those that say where to read it.
MODELS = {"model": "model_file", "type_model": "type_model_file"}


class Options(TypedDict, total=False):
    method: str | None
    model: str | Path | None
    tuning: Mapping[str, Any]
    type_model: str | Path | None
    machine_tags: bool
    timezone: str
    columns: Mapping[str, str]
    date_order: Literal["dmy", "mdy"] | None
    encoding: str | None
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
    out_of_core: bool
    jobs: int | None
    cluster: str | None
    work: str | Path | None


@dataclass(frozen=True)
class Detector:
    """All that the events depend on, besides the items. Light, unlike the detector itself."""

    method: str = AUTO
    machine_tags: bool = True
    vision: str = AUTO
    people: Mapping[str, str] = field(default_factory=dict)
    clocks: Mapping[str, int] = field(default_factory=dict)  # Seconds to add.
    tuning: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None  # The name of a trained model's copy in a store, from its content.
    model_file: Path | None = field(default=None, compare=False)  # Where to read it now.
    type_model: str | None = None  # Likewise, for the classes of events.
    type_model_file: Path | None = field(default=None, compare=False)

    @classmethod
    def of(cls, record: Mapping[str, Any], store: Path) -> "Detector":
        """As a run of `store` recorded it."""
        files = {file: store / record[name] for name, file in MODELS.items() if record.get(name)}
        return cls(**_share(cls, record) | files)

    @property
    def needs_all_items(self) -> bool:
        """Clocks, people and the papers' methods are judged over all items at once."""
        return self.method != AUTO or bool(self.people or self.clocks)

    def settings(self) -> "Settings":
        from eventlens.detection.pipeline import Settings

        return Settings(self.method, self.machine_tags, model=self.model_file, tuning=self.tuning)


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
    # Where the work is done is no setting, and is not recorded: an address may hold a password.
    out_of_core: bool = False
    jobs: int | None = None
    cluster: str | None = field(default=None, repr=False)
    work: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise InputError("--jobs must be a whole number above 0")
        if self.jobs and self.cluster:
            raise InputError("--jobs is for this machine: a cluster runs a job on each thread")
        if self.work == "":
            raise InputError("--work cannot be empty")

    def record(self) -> dict[str, Any]:
        parts = asdict(self.reading) | asdict(self.attachments) | asdict(self.detector)
        for file in MODELS.values():
            del parts[file]
        return parts | {"prune": self.prune}


def make_plan(options: Options, earlier: Mapping[str, Any], store: Path = Path()) -> Plan:
    """Check `options`. People, clocks, method and models carry over from the `earlier` run."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}")
    rest: dict[str, Any] = dict(options)
    people, clocks = rest.pop("people", {}), rest.pop("clocks", {})
    kept = {
        "people": _update(earlier.get("people", {}), people, str.strip),
        "clocks": _update(earlier.get("clocks", {}), clocks, parse_offset),
    }
    last = Detector.of(earlier, store)
    chosen = _choose_method(options, last) | _choose_types(options.get("type_model"), last)
    detector = Detector(**_share(Detector, rest | kept | chosen))
    if detector.method != AUTO or detector.tuning:
        detector.settings()
    if options.get("model") and detector.model:
        _check_model(detector)
    if detector.vision != AUTO:
        from eventlens.read.pictures.extra import choose_descriptor

        choose_descriptor(detector.vision)
    return Plan(
        ReadOptions(**_share(ReadOptions, rest)),
        Attachments(**_share(Attachments, rest)),
        detector,
        rest.get("prune", False),
        frozenset([*people, *clocks]),
        options.get("out_of_core", False),
        options.get("jobs"),
        options.get("cluster"),
        None if (work := options.get("work")) is None else str(work),
    )


def _choose_method(options: Options, earlier: Detector) -> dict[str, Any]:
    """A model file brings its method. Another method starts from its own model and tuning."""
    method, given = options.get("method"), options.get("model")
    file = None if given in (None, AUTO) else Path(given or "").expanduser()
    if file:
        from eventlens.base.model_files import method_of

        method = method_of(file, method)
        if method not in (AUTO, *PAPERS):
            raise InputError(f"{file} is a model of {method!r}, which is no detection method")
    if method and method != earlier.method:
        earlier = Detector(method)
    model = _name_copy(file) if file else None
    if given is None:
        model, file = earlier.model, earlier.model_file
    tuning = {name.strip().lower(): value for name, value in options.get("tuning", {}).items()}
    tuning = _update(earlier.tuning, tuning, _number_or_word)
    return {"method": earlier.method, "tuning": tuning, "model": model, "model_file": file}


def _choose_types(given: str | Path | None, earlier: Detector) -> dict[str, Any]:
    if given is None:
        return {"type_model": earlier.type_model, "type_model_file": earlier.type_model_file}
    if given == AUTO:
        return {"type_model": None}
    from eventlens.event_types.classifier import load

    load(file := Path(given).expanduser())
    return {"type_model": _name_copy(file), "type_model_file": file}


def _name_copy(model: Path) -> str:
    with model.open("rb") as content:
        return f"models/{hashlib.file_digest(content, 'sha256').hexdigest()[:32]}.npz"


def _check_model(detector: Detector) -> None:
    """Now, as a stream or an input with no dated item would read it only later."""
    if detector.method in PAPERS:
        from eventlens.detection.papers.stages import choose_model

        choose_model(make_recipe(detector.method, detector.tuning), detector.model_file)
    else:
        detector.settings().prior()


def _number_or_word(value: Any) -> Any:
    text = str(value).strip()
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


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
