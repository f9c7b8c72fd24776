"""Ask every kind of account export what it knows of the files."""

from collections.abc import Sequence

from eventlens.base.settings import Settings
from eventlens.read.media import flickr_export, icloud, instagram, takeout, twitter_archive
from eventlens.read.media.exports import Sidecars
from eventlens.read.media.files import MediaFile


def is_part_of_export(file: MediaFile) -> bool:
    """Whether this JSON or CSV file is one of an export's, and so no table of its own."""
    return icloud.is_icloud_table(file) or instagram.is_instagram_list(file)


def match_exports(files: Sequence[MediaFile], options: Settings) -> Sidecars:
    told = Sidecars()
    for export in (
        takeout.match_sidecars(files),
        flickr_export.match_sidecars(files, options.private_posts, options.date_order),
        icloud.match_sidecars(files),
        twitter_archive.match_sidecars(files, options.private_posts),
        instagram.match_sidecars(files),
    ):
        told.add(export)
    return told
