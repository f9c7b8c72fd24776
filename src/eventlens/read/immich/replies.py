"""The parts of Immich's replies that we use. Other fields are ignored."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

# Ids become parts of addresses, so nothing else may pass for one.
Id = Annotated[str, Meta(pattern=r"\A[0-9a-fA-F-]{36}\Z")]
Instant = Annotated[datetime, Meta(tz=True)]


class Reply(Struct, rename="camel"):
    pass


class Version(Reply):
    major: int
    minor: int


class Failure(Reply):
    message: str | list[str]


class User(Reply):
    id: Id
    name: str


class Person(Reply):
    name: str
    is_hidden: bool


class Tag(Reply):
    id: Id
    name: str
    value: str  # With its parents: "Travel/Hiking".


class Exif(Reply):
    time_zone: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    make: str | None = None
    model: str | None = None
    description: str | None = None
    exif_image_width: float | None = None
    exif_image_height: float | None = None


class Asset(Reply):
    id: Id
    owner_id: Id
    checksum: Annotated[bytes, Meta(min_length=20, max_length=20)]  # SHA-1.
    type: str
    visibility: str
    is_trashed: bool
    is_favorite: bool
    original_file_name: str
    file_created_at: Instant
    local_date_time: Instant  # The clock on the wall, written as if it were UTC.
    thumbhash: str | None = None
    is_edited: bool = False
    live_photo_video_id: Id | None = None
    exif_info: Exif | None = None
    people: tuple[Person, ...] = ()


class Page(Reply):
    items: list[Asset]
    next_page: Annotated[str, Meta(pattern=r"\A[0-9]{1,9}\Z")] | None = None
    next_cursor: str | None = None


class Found(Reply):
    assets: Page


class Member(Reply):
    role: str
    user: User


class Album(Reply):
    id: Id
    album_name: str
    asset_count: int
    updated_at: str
    shared: bool
    has_shared_link: bool
    album_users: list[Member]
    owner_id: Id | None = None  # Since Immich 3 the owner is among the users instead.
    description: str | None = None
    album_thumbnail_asset_id: Id | None = None
    last_modified_asset_timestamp: str | None = None

    def is_owned_by(self, user: str) -> bool:
        owners = (member.user.id for member in self.album_users if member.role == "owner")
        return user in (self.owner_id, *owners)


class Outcome(Reply):
    """Of adding one asset to an album, or of taking it out."""

    id: Id
    success: bool
    error: str | None = None
