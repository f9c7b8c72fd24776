"""Fetch each asset's thumbnail once, and note which assets a store has read."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from eventlens.base.progress import Progress
from eventlens.read.immich.client import Client, Failed, Missing, in_threads
from eventlens.read.immich.replies import Asset, Exif
from eventlens.read.pictures.pictures import Pictures

_FAILED = "failed"


class Wanted(NamedTuple):
    asset: Asset
    still: Asset  # Immich makes no thumbnail of a Live Photo's video.


def read_before(pictures: Pictures, user: str) -> dict[str, str]:
    """Item ids by asset. A note is erased with its picture, and so outlasts a failed run."""
    start = _key(user, "")
    noted = pictures.files().items()
    return {key.removeprefix(start): id for key, id in noted if id and key.startswith(start)}


def fetch_thumbnails(
    client: Client, user: str, wanted: Sequence[Wanted], pictures: Pictures, progress: Progress
) -> dict[str, str]:
    """Returns the causes of failures, by asset. These are tried again on the next run."""
    known = pictures.recall([_key(user, one.asset.id) for one in wanted])
    stamps = {key.rpartition(" ")[2]: stamp for key, (stamp, _) in known.items()}
    due = [
        one
        for one in wanted
        if stamps.get(one.asset.id) != _stamp(one) and not pictures.bars(one.asset.checksum.hex())
    ]

    def fetch(one: Wanted) -> str | None:
        from eventlens.read.pictures import decode  # A rerun loads no codec.

        id, cause = one.asset.checksum.hex(), None
        query = "size=thumbnail" + "&edited=true" * one.still.is_edited
        try:
            data = client.send("GET", f"/assets/{one.still.id}/thumbnail?{query}")
            picture = pictures.compute(decode.decode, data, "")
        except (Missing, Failed):
            cause = "Immich gave no thumbnail of it"
        except decode.UnreadablePicture as error:
            cause = f"its thumbnail: {error}"
        else:
            exif = one.still.exif_info or Exif()
            side = max(exif.exif_image_width or 0, exif.exif_image_height or 0)
            scale = max(side / max(picture.width, picture.height), 1)
            width, height = round(picture.width * scale), round(picture.height * scale)
            if one.asset.id in stamps:  # It was cropped or turned, and its vectors are stale.
                pictures.forget([id])
            pictures.put(id, replace(picture, width=width, height=height))
        stamp = _FAILED if cause else _stamp(one)
        pictures.remember(_key(user, one.asset.id), stamp, json.dumps({"id": id}))
        return cause

    causes = {}
    for done, cause in enumerate(in_threads(fetch, due)):
        if done % 100 == 0:
            progress(f"fetching thumbnails: {done:,} of {len(due):,}")
        if cause:
            causes[due[done].asset.id] = cause
    return causes


def _stamp(one: Wanted) -> str:
    return f"{one.still.thumbhash} {one.still.is_edited}"


def _key(user: str, asset: str) -> str:
    return f"immich {user} {asset}"
