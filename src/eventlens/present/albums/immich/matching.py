"""Find the assets that hold a store's files, by their checksums. Nothing is uploaded."""

import hashlib
import io
import json
from collections.abc import Iterable
from contextlib import suppress

from eventlens.base.errors import InputError
from eventlens.base.progress import Progress
from eventlens.present.albums.plan import Original, Plan, Shot
from eventlens.read.immich.address import is_immich
from eventlens.read.immich.client import Client
from eventlens.read.pictures.pictures import Pictures


def find_assets(
    client: Client, user: str, plan: Plan, pictures: Pictures, progress: Progress
) -> dict[str, str]:
    """Asset ids by `Original.key`. What is locked, hidden, archived or trashed matches nothing."""
    if not (plan.albums or plan.spared):
        return {}
    progress("listing Immich's assets")
    shown = client.search(visibility="timeline")
    found = sorted((asset.owner_id == user, asset.id, asset.checksum.hex()) for asset in shown)
    assets = {checksum: id for _, id, checksum in found}  # The user's own copy wins.
    chosen = _files(shot for album in plan.albums for shot in album.shots)
    files = _files(plan.spared) | chosen
    noted = pictures.recall(list(map(_key, files.values())))
    matched = {}
    # In order of location, as a tgz can only be read forwards.
    for done, file in enumerate(sorted(files.values(), key=lambda file: file.location)):
        if done % 200 == 0:
            progress(f"matching files: {done:,} of {len(files):,}")
        # Immich hashes the path of a file in an external library, and not its bytes.
        checksum = file.picture if is_immich(file.source) else _sha1(f"path:{file.location}")
        if checksum not in assets and _key(file) in noted:
            checksum = json.loads(noted[_key(file)][1])["checksum"]
        elif checksum not in assets and file.key in chosen:
            checksum = _read_checksum(file, pictures)
        if checksum in assets:
            matched[file.key] = assets[checksum]
    return matched


def _files(shots: Iterable[Shot]) -> dict[str, Original]:
    return {file.key: file for shot in shots for file in shot.files}


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def _read_checksum(file: Original, pictures: Pictures) -> str | None:
    for copy in file.copies:
        with suppress(OSError, InputError):  # The file is then reported as not found.
            with copy.path.open("rb") if copy.path else io.BytesIO(copy.read()) as stream:
                checksum = hashlib.file_digest(stream, "sha1").hexdigest()
            # As the note names the picture, it is erased with it.
            note = {"picture": file.picture, "checksum": checksum}
            pictures.remember(_key(file), "", json.dumps(note))
            return checksum
    return None


def _key(file: Original) -> str:
    return f"immich checksum {file.picture}"
