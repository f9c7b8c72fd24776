"""Read all the folders, pictures and archives of a run, each part with its own reader."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.suffixes import MEDIA
from eventlens.read.media.gather import gather
from eventlens.read.media.json_folders import read_json_folder, take_json_folders
from eventlens.read.media.library import read_library
from eventlens.read.media.outboxes import read_outbox, take_outboxes
from eventlens.read.model import Reading
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.reader import naming, read_rows


def read_folders(
    paths: Sequence[Path],
    options: Settings,
    wanted: pl.Expr | None,
    pictures: Pictures | None,
    progress: Progress,
) -> dict[str, Reading]:
    progress("listing files")
    found, readings = gather(paths), {}
    of_mastodon = set()
    for file in take_outboxes(found):
        of_mastodon.add(found.sources[file.name])
        with naming(file.location):
            table = read_outbox(file, options.private_posts)
            readings[file.location] = read_rows(table, file.location, options, wanted)
    for source, files in take_json_folders(found, options, of_mastodon):
        progress(f"reading {len(files):,} JSON files")
        readings[source] = read_json_folder(source, files, options, wanted)
    has_pictures = any(file.suffix in MEDIA for file in found.files)
    if not readings or has_pictures or (found.files and not of_mastodon):
        readings[""] = read_library(found, paths, options, wanted, pictures, progress)
    else:
        readings[""] = Reading(SCHEMA.to_frame(), pl.concat(found.problems), [])
    return readings
