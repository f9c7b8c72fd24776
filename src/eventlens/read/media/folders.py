"""Read all the folders, pictures and archives of a run, each part with its own reader."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from eventlens.items import SCHEMA
from eventlens.progress import Progress
from eventlens.read.media.gather import gather
from eventlens.read.media.library import read_library
from eventlens.read.media.outboxes import read_outbox, take_outboxes
from eventlens.read.model import Reading, ReadOptions
from eventlens.read.reader import naming, read_rows
from eventlens.suffixes import MEDIA
from eventlens.vision.pictures import Pictures


def read_folders(
    paths: Sequence[Path],
    options: ReadOptions,
    wanted: pl.Expr | None,
    pictures: Pictures | None,
    progress: Progress,
) -> dict[str, Reading]:
    progress("listing files")
    found, readings = gather(paths), {}
    for file in take_outboxes(found):
        with naming(file.location):
            table = read_outbox(file, options.private_posts)
            readings[file.location] = read_rows(table, file.location, options, wanted)
    if not readings or any(file.suffix in MEDIA for file in found.files):
        readings[""] = read_library(found, paths, options, wanted, pictures, progress)
    else:
        readings[""] = Reading(SCHEMA.to_frame(), pl.concat(found.problems), [])
    return readings
