"""The options that choose a detection method."""

from typing import Annotated

from typer import Option

from eventlens.base.errors import InputError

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


def parse_tuning(pairs: list[str] | None) -> dict[str, str]:
    tuning: dict[str, str] = {}
    for pair in pairs or []:
        name, _, value = (part.strip().lower() for part in pair.partition("="))
        if not name or not value:
            raise InputError(f"--tune takes NAME=VALUE, such as epsilon=0.6, not {pair!r}")
        if tuning.setdefault(name, value) != value:
            raise InputError(f"--tune gives {name} twice: {tuning[name]} and {value}")
    return tuning
