"""Which assets of a library are on show, and why the others are not."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from eventlens.base.progress import Progress
from eventlens.read.immich.client import Client, Missing, in_threads
from eventlens.read.immich.replies import Asset

# Immich shows a key nothing of the Locked Folder, so a locked asset looks like a deleted one.
GONE = "gone"
_CAUSES = {"timeline": None, "archive": "archived", "locked": "locked"}


@dataclass(frozen=True)
class Assets:
    """Each by its id in Immich."""

    shown: dict[str, Asset]
    left_out: dict[str, Asset]
    causes: dict[str, str]  # Of those left out, and of those that are gone.
    stills: dict[str, Asset]  # By the id of a Live Photo's video.


def list_assets(client: Client, user: str, earlier: Collection[str], progress: Progress) -> Assets:
    """All are listed each time, as Immich tells a key of no locking or deleting."""
    found: dict[str, Asset] = {}
    for asset in chain(
        client.search(visibility="timeline", withDeleted=True, withExif=True, withPeople=True),
        client.search(visibility="archive", withDeleted=True),
        client.search(visibility="hidden", withDeleted=True),
    ):
        if len(found) % 1000 == 0:
            progress(f"listing Immich's assets: {len(found):,}")
        found[asset.id] = asset
    # Pages shift if the library changes meanwhile, so a gap in them is no proof.
    owners = {user, *(asset.owner_id for asset in found.values())}
    missed = _look_up(client, [id for id in earlier if id not in found])
    found |= {asset.id: asset for asset in missed if asset.owner_id in owners}

    stills = {a.live_photo_video_id: a for a in found.values() if a.live_photo_video_id}
    causes = dict.fromkeys((id for id in earlier if id not in found), GONE)
    for id, asset in found.items():
        # Immich hides every Live Photo's video, so its still decides.
        is_part = id in stills and asset.visibility == "hidden" and not asset.is_trashed
        cause = _cause(stills.get(id, asset)) or (None if is_part else _cause(asset))
        if cause:
            causes[id] = cause
    return Assets(
        {id: asset for id, asset in found.items() if id not in causes},
        {id: asset for id, asset in found.items() if id in causes},
        causes,
        stills,
    )


def _cause(asset: Asset) -> str | None:
    return "trashed" if asset.is_trashed else _CAUSES.get(asset.visibility, "hidden")


def _look_up(client: Client, ids: list[str]) -> Iterator[Asset]:
    def one(id: str) -> Asset | None:
        try:
            return client.ask(Asset, "GET", f"/assets/{id}")
        except Missing:
            return None

    return filter(None, in_threads(one, ids))
