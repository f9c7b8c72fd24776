"""Defaults and choices that the library and the command line share. Light to import."""

from enum import StrEnum

STORE = "eventlens-store"
DEMO_STORE = "eventlens-demo"

Order = StrEnum("Order", ["significance", "start", "newest", "items", "users"])
Reach = StrEnum("Reach", ["local", "regional", "global"])
ShareFormat = StrEnum("ShareFormat", ["story", "sheet", "copies", "xmp"])
AlbumFiles = StrEnum("AlbumFiles", ["links", "hard-links", "copies"])
Vision = StrEnum("Vision", ["auto", "basic", "vlad", "siglip"])
Audience = StrEnum("Audience", ["personal", "social"])
StoryKind = StrEnum("StoryKind", ["trip", "topic"])
Exported = StrEnum("Exported", ["items", "events", "stories", "attendance"])
LISTED_ITEMS, LISTED_USERS = 5, 2  # Either makes an event worth listing.
ALERT_PEOPLE = 5  # By default, so many must speak of an event in an hour for an alert.

# The types of events: the nine classes of MediaEval 2013.
NON_EVENT, UNKNOWN = "non_event", "unknown"
CLASSES = (
    "concert", "conference", "exhibition", "fashion", "protest", "sports", "theater_dance",
    "other", NON_EVENT,
)  # fmt: skip
# A store's events may also have these, in place of one of the last two.
FAMILY_TYPES = ("birthday", "wedding", "graduation", "holiday")
