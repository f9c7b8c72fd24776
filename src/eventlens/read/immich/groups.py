"""The albums and tags that people gave their assets. Our own are no evidence."""

from collections import defaultdict
from collections.abc import Iterable

from eventlens.base.album_marks import is_own_keyword, own_words
from eventlens.read.immich.client import Client, in_threads
from eventlens.read.immich.replies import Album, Tag
from eventlens.read.media.names import telling_folders
from eventlens.read.pictures.pictures import Pictures

SIGNATURE = "Made by eventlens"
"""Ends the description of our albums, so that any store knows them."""
OWN_ALBUM = "immich album "
"""Starts the key of a store's note on an album that it made, whatever its description is now."""


def album_names(client: Client, pictures: Pictures, owners: set[str]) -> dict[str, list[str]]:
    """By asset. A search of an album finds only the assets of the timeline's `owners`."""
    albums = client.ask(list[Album], "GET", "/albums")
    own = pictures.recall([OWN_ALBUM + album.id for album in albums])
    albums = [
        album
        for album in albums
        if SIGNATURE not in (album.description or "") and OWN_ALBUM + album.id not in own
        if album.asset_count and telling_folders(album.album_name)
    ]

    def members(album: Album) -> list[str]:
        key = f"immich members {album.id}"
        state = album.updated_at, album.asset_count, album.last_modified_asset_timestamp
        stamp = f"{state} {sorted(owners)}"
        known, note = pictures.recall([key]).get(key, (None, ""))
        if known != stamp:
            found = client.search(albumIds=[album.id], visibility="timeline")
            pictures.remember(key, stamp, note := " ".join(asset.id for asset in found))
        return note.split()

    return _by_asset((album.album_name for album in albums), in_threads(members, albums))


def tag_names(client: Client) -> dict[str, list[str]]:
    """By asset. A search gives no asset's tags, but finds the assets of a tag and its children."""
    tags = client.ask(list[Tag], "GET", "/tags")
    # Immich imports the keywords of our sidecars.
    ours = own_words([tag.value for tag in tags])
    tags = [tag for tag in tags if tag.value not in ours and not is_own_keyword(tag.value)]

    def members(tag: Tag) -> list[str]:
        return [asset.id for asset in client.search(tagIds=[tag.id], visibility="timeline")]

    return _by_asset((tag.name for tag in tags), in_threads(members, tags))


def _by_asset(names: Iterable[str], members: Iterable[list[str]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, ids in zip(names, members, strict=True):
        for id in ids:
            found[id].append(name)
    return {id: sorted(some) for id, some in found.items()}
