"""Options that several commands share, and the parsing of their text."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from eventlens.base.choices import STORE
from eventlens.base.errors import InputError

DEFAULT_STORE = Path(STORE)

Store = Annotated[Path, Option("--store", metavar="DIR", help="The store's folder.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Since = Annotated[
    str | None,
    Option("--from", metavar="TIME", help="Only from this local time, date, month or year."),
]
SinceOrAgo = Annotated[
    str | None,
    Option(
        "--from", metavar="TIME", help="Only from this local time, date, month or year, or as -1h."
    ),
]
Until = Annotated[
    str | None,
    Option(
        "--to", metavar="TIME", help="Only up to this time, or through this date, month or year."
    ),
]
Box = Annotated[
    str | None, Option("--bbox", metavar="W,S,E,N", help="Only inside this box, in degrees.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="FIELD=COLUMN", help="Read an item field from this column. Kept until set to auto."
    ),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "auto"] | None,
    Option(
        case_sensitive=False, help="How to read dates such as 03/04/2020. Kept until set to auto."
    ),
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The encoding of text tables, such as cp1251. Kept until set to auto."
    ),
]
Timezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="The zone of instants that have no place; UTC at first. Kept."),
]
MachineTags = Annotated[
    bool | None,
    Option(
        "--machine-tags/--no-machine-tags", help="Use or ignore tags such as lastfm:event=1. Kept."
    ),
]
Method = Annotated[
    str | None, Option(help="auto, certh2013 or certh2015. A store keeps its last one.")
]
ModelFile = Annotated[
    str | None,
    Option("--model", metavar="FILE", help="From `eventlens train`. Kept until set to auto."),
]
TypeModel = Annotated[
    str | None, Option(metavar="FILE", help="Your own trained event types. Kept until set to auto.")
]
Tune = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A setting of a paper's method. Kept until set to auto."),
]
Occasion = Annotated[str, Argument(metavar="ID", help="An event's id, or a story's, such as s12.")]


def parse_box(text: str | None) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        west, south, east, north = map(float, text.replace(",", " ").split())
    except ValueError:
        raise InputError(
            f"--bbox takes west,south,east,north, such as 4.7,45.6,5.0,45.9, not {text!r}"
        ) from None
    return west, south, east, north


def parse_columns(pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        field, _, column = pair.partition("=")
        field = field.strip().lower()
        if not field or not column:
            raise InputError(f"--column takes FIELD=COLUMN, such as taken=Shot, not {pair!r}")
        if columns.setdefault(field, column) != column:
            raise InputError(f"--column gives {field} twice: {columns[field]!r} and {column!r}")
    return columns


def parse_tuning(pairs: list[str] | None) -> dict[str, str]:
    tuning: dict[str, str] = {}
    for pair in pairs or []:
        name, _, value = (part.strip().lower() for part in pair.partition("="))
        if not name or not value:
            raise InputError(f"--tune takes NAME=VALUE, such as epsilon=0.6, not {pair!r}")
        if tuning.setdefault(name, value) != value:
            raise InputError(f"--tune gives {name} twice: {tuning[name]} and {value}")
    return tuning


def parse_cameras(option: str, pairs: list[str] | None, example: str) -> dict[str, str]:
    """A camera's or folder's name may hold an equals sign."""
    values: dict[str, str] = {}
    for pair in pairs or []:
        camera, _, value = (part.strip() for part in pair.rpartition("="))
        if not camera or not value:
            raise InputError(f"{option} takes pairs like 'Canon EOS R6={example}', not {pair!r}")
        if values.setdefault(camera, value) != value:
            raise InputError(f"{option} gives {camera!r} twice: {values[camera]!r} and {value!r}")
    return values
