"""What to change in one album, from what we wrote, what it holds now and what it should hold."""

from collections.abc import Set
from dataclasses import dataclass

from msgspec.structs import replace

from eventlens.present.albums.immich.records import Record, digest
from eventlens.read.immich.replies import Album


@dataclass(frozen=True)
class Wish:
    album: int | str
    name: str
    description: str
    cover: str
    assets: frozenset[str]


@dataclass(frozen=True)
class Held:
    """An album of ours as it is now."""

    album: Album
    record: Record
    assets: frozenset[str] = frozenset()
    trashed: frozenset[str] = frozenset()  # Among the assets.

    @property
    def ours(self) -> frozenset[str]:
        return self.record.assets | (self.record.adding & self.assets)

    @property
    def is_shared(self) -> bool:
        return self.album.shared or self.album.has_shared_link

    @property
    def chosen_cover(self) -> str | None:
        """The user's. When a cover leaves an album, it is Immich that picks the next."""
        cover, ours = self.album.album_thumbnail_asset_id, self.record.cover
        return cover if cover != ours and ours in self.assets - self.trashed else None

    @property
    def is_as_written(self) -> bool:
        texts = digest(self.album.album_name), digest(self.album.description)
        return (
            texts == (self.record.name, self.record.description)
            and self.assets <= self.ours
            and not (self.chosen_cover or self.is_shared)
        )


@dataclass(frozen=True)
class Edit:
    add: frozenset[str]
    remove: frozenset[str]
    fields: dict[str, str]  # By Immich's names.
    record: Record  # Once all is done.
    unshared: frozenset[str]  # Not added, as others would then see them.

    def __bool__(self) -> bool:
        return bool(self.add or self.remove or self.fields)


def edit_for(held: Held, wish: Wish, spared: Set[str]) -> Edit:
    album, record, fields = held.album, held.record, {}
    new = wish.assets - held.assets - held.ours
    add = frozenset[str]() if held.is_shared else new
    unwanted = held.ours - wish.assets - spared - {held.chosen_cover}
    record = replace(
        record, album=wish.album, assets=(held.ours - unwanted) | add, adding=frozenset()
    )
    texts = {
        "name": ("albumName", album.album_name, wish.name),
        "description": ("description", album.description, wish.description),
    }
    for own, (field, now, wished) in texts.items():
        if now != wished and digest(now) == getattr(record, own):
            fields[field] = now = wished
        if now == wished:
            record = replace(record, **{own: digest(wished)})

    cover, left = album.album_thumbnail_asset_id, (held.assets - unwanted) | add
    if cover == wish.cover and not held.chosen_cover:
        record = replace(record, cover=cover)
    elif not held.chosen_cover and cover not in spared and wish.cover in left:
        fields["albumThumbnailAssetId"] = wish.cover
        record = replace(record, cover=wish.cover)
    return Edit(add, unwanted & held.assets, fields, record, new - add)
