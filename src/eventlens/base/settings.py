"""What a run is asked to do, and the sizes at which it changes its way. Light to import."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from eventlens.base.errors import InputError

AUTO = "auto"
METHODS = (AUTO, "certh2013", "certh2015")
MODELS = ("model", "type_model")

# An order that is only usual yields to dates that can be read in the other order alone.
DateOrder = Literal["dmy", "mdy", "usually dmy", "usually mdy"]

# The settings that the events depend on, besides the items.
GROUPING = ("method", "machine_tags", "tuning", "vision", "people", "clocks", *MODELS)
# Those that later runs of a store take over. Filters, pruning, attached pictures and the leave to
# download or to read private posts are asked for each time.
READING = ("columns", "timezone", "date_order", "encoding", "folder_names")
KEPT = (*GROUPING, *READING, "parts", "private_inputs")
# Where the work is done changes no result, and an address may hold a password.
UNRECORDED = ("out_of_core", "jobs", "cluster", "work", "limits", "given", "inherited")
# Those that the run fills in.
NO_OPTIONS = ("given", "inherited", "private_inputs", "descriptor", "parts", "streamed")


@dataclass(frozen=True)
class Limits:
    """Tests pass small ones, to reach with few items what large stores do."""

    # Below this many items, detecting over all costs little more than over a window.
    window_items: int = 50_000
    # The same for a store with pictures, each of which costs far more.
    window_pictures: int = 2_000
    # The most items that a window takes on either side of a changed one.
    neighbours: int = 8_000
    # From this many items on, `watch` cannot wait for a detection over all of them.
    stream_items: int = 100_000
    # How many items a run or a reader may hold at once, in about 3 GiB. A larger store is "large".
    memory_items: int = 2_500_000
    # The most rows in one of a store's files.
    file_rows: int = 250_000
    # The fewest bytes in a piece of a table that is too large for memory.
    piece_bytes: int = 128 << 20
    # The most bursts in one range of time.
    range_bursts: int = 400_000


LIMITS = Limits()


@dataclass(frozen=True)
class Settings(Mapping[str, Any]):
    """As a mapping, it holds what a store records of it."""

    # How items are grouped.
    method: str = AUTO
    machine_tags: bool = True
    model: Path | None = None  # A trained model in place of the shipped one.
    tuning: Mapping[str, Any] = field(default_factory=dict)  # See `make_recipe`.
    type_model: Path | None = None
    vision: str = AUTO
    people: Mapping[str, str] = field(default_factory=dict)
    clocks: Mapping[str, int] = field(default_factory=dict)  # Seconds to add.

    # How inputs are read.
    columns: Mapping[str, str] = field(default_factory=dict)  # Item field -> the input's column.
    timezone: str = "UTC"  # For instants whose zone neither a place nor nearby items give.
    date_order: DateOrder | None = None
    encoding: str | None = None  # Of text files. None leaves it to be told from their bytes.
    folder_names: bool = True  # Whether the names of folders and albums count as evidence.
    private_posts: bool = False

    # Which items are read, and whether those that are gone are removed.
    since: str | datetime | None = None
    until: str | datetime | None = None
    bbox: tuple[float, float, float, float] | None = None  # West, south, east, north.
    languages: Sequence[str] = ()
    containing: Sequence[str] = ()  # Words or phrases, of which an item must have one.
    prune: bool = False

    # Where the pictures of a table's rows come from.
    images: str | Path | None = None
    vectors: str | Path | None = None
    download: bool = False
    download_timeout: float | None = None
    download_rate: float | None = None
    download_megabytes: float | None = None
    allow_private: bool = False

    # Where the work is done.
    out_of_core: bool = False
    jobs: int | None = None
    cluster: str | None = field(default=None, repr=False)
    work: str | None = field(default=None, repr=False)
    limits: Limits = field(default=LIMITS, repr=False)

    # The names in `people` and `clocks` that this run gave, which must match something.
    given: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    # The reading options that it took over and did not give, such as "encoding" or "columns.lat".
    inherited: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    private_inputs: tuple[str, ...] = ()  # Those that have been read with `private_posts`.
    descriptor: str | None = None  # What `vision` meant, if the store holds pictures.
    parts: tuple[str, ...] = ()  # The parts of split exports that have been read so far.
    streamed: bool = False  # Whether the run was a batch of `watch`.

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}; choose from {', '.join(METHODS)}.")
        limits = [self.download_timeout, self.download_rate, self.download_megabytes]
        if not self.download and (self.allow_private or limits != [None] * 3):
            raise InputError("--allow-private and the download's limits need --download")
        if not all(limit is None or 0 < limit < 1e12 for limit in limits):
            raise InputError("the download's limits must be numbers above 0")
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise InputError("--jobs must be a whole number above 0")
        if self.jobs and self.cluster:
            raise InputError("--jobs is for this machine: a cluster runs a job on each thread")
        if self.work == "":
            raise InputError("--work cannot be empty")

    @classmethod
    def from_record(cls, record: Mapping[str, Any], store: Path) -> "Settings":
        values = {name: record[name] for name in RECORDED if record.get(name) is not None}
        values |= {name: store / values[name] for name in MODELS if name in values}
        values |= {
            name: tuple(values[name])
            for name in ("bbox", "languages", "containing", "parts", "private_inputs")
            if name in values
        }
        return cls(**values)

    def __getitem__(self, name: str) -> Any:
        if name not in RECORDED:
            raise KeyError(name)
        value = getattr(self, name)
        # A store has its own copy of each model, and may be moved.
        return f"models/{value.name}" if value and name in MODELS else value

    def __iter__(self) -> Iterator[str]:
        return iter(RECORDED)

    def __len__(self) -> int:
        return len(RECORDED)

    def kept(self) -> "Settings":
        """What the next run starts from."""
        values = {name: getattr(self, name) for name in KEPT}
        columns = (f"columns.{part}" for part in self.columns)
        return Settings(**values, inherited=frozenset([*READING, *columns]))

    @property
    def required_columns(self) -> set[str]:
        """The columns that this run named, which some input must have."""
        return {
            name for part, name in self.columns.items() if f"columns.{part}" not in self.inherited
        }

    def groups_like(self, other: "Settings") -> bool:
        return all(self[name] == other[name] for name in GROUPING)

    @property
    def attaches(self) -> bool:
        """Whether rows of tables are given pictures or vectors."""
        return bool(self.images or self.vectors or self.download)


DEFAULTS = Settings()
RECORDED = tuple(part.name for part in fields(Settings) if part.name not in UNRECORDED)
OPTIONS = frozenset(part.name for part in fields(Settings) if part.name not in NO_OPTIONS)
