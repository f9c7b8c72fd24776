"""What we last wrote to each of our albums. Whatever differs from it is the user's doing."""

import msgspec
import xxhash

from eventlens.read.immich.groups import OWN_ALBUM
from eventlens.read.pictures.pictures import Pictures


class Record(msgspec.Struct, frozen=True):
    """Texts are kept as digests, so that a removed item's words stay nowhere in the store."""

    user: str
    album: int | str  # The event or story.
    name: str
    description: str
    cover: str | None = None
    # Those that we added. Any that the album lacks was taken out by the user, and stays out.
    assets: frozenset[str] = frozenset()
    # Noted before they are sent, in case the reply is lost.
    adding: frozenset[str] = frozenset()


def digest(text: str | None) -> str:
    return xxhash.xxh3_64_hexdigest((text or "").encode())


def load(pictures: Pictures, user: str) -> dict[str, Record]:
    """By the album's id in Immich."""
    notes = pictures.recall([key for key in pictures.files() if key.startswith(OWN_ALBUM)])
    records = {key: msgspec.json.decode(note, type=Record) for key, (_, note) in notes.items()}
    return {key.removeprefix(OWN_ALBUM): one for key, one in records.items() if one.user == user}


def save(pictures: Pictures, id: str, record: Record) -> None:
    pictures.remember(OWN_ALBUM + id, "", msgspec.json.encode(record).decode())


def drop(pictures: Pictures, ids: list[str]) -> None:
    pictures.forget([], [OWN_ALBUM + id for id in ids])
