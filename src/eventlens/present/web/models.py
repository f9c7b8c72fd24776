"""What the API answers. Times are on the local clock, without a zone."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

StoryKind = Literal["trip", "topic"]


class Problem(BaseModel):
    detail: str


class Item(BaseModel):
    key: int = Field(description="Names the item in this API, for life.")
    id: str
    file: str | None = Field(description="The name of its picture's file, without the folders.")
    user: str | None
    time: datetime | None
    precision: Literal["time", "day", "month", "year"] | None
    lat: float | None
    lon: float | None
    title: str | None
    description: str | None
    tags: list[str]
    licence: str | None
    kind: Literal["photo", "video", "post"] | None
    thumb: str | None
    full: str | None
    link: str | None
    width: int | None
    height: int | None
    copies: int = Field(description="The size of its stack of near-duplicates; 1 if it is alone.")


class Described(BaseModel):
    """What events and stories both have."""

    name: str
    what: str = Field(description="The name without its place and date.")
    headline: str | None = Field(description="The sentence that best tells it. Photos have none.")
    start: datetime | None
    end: datetime | None
    items: int
    users: int
    lat: float | None
    lon: float | None
    place: str | None
    tags: list[str]
    reach: str | None
    audience: str
    type: str
    significance: float | None
    confidence: float | None = Field(
        description="The expected share of its pairs of items that belong together."
    )
    earliest: datetime | None = Field(description="The time of its first item, even a stray.")
    match: Literal["direct", "related", "meaning", "picture"] | None = None
    via: list[list[str]] = Field([], description="The pairs of terms that added a related event.")
    covers: list[Item]
    pinned: list[int] = Field(description="The keys of the covers that were chosen by hand.")
    noun: Literal["photo", "post"]


class Event(Described):
    id: int
    story: str | None


class Story(Described):
    id: str
    events: int
    kind: StoryKind | None = Field(description="Null for a story of one event.")
    event: int | None = Field(description="The id of its event, if it has only one.")


class Listing(BaseModel):
    total: int
    estimated: bool
    expansion: list[list[str]]


class Events(Listing):
    events: list[Event]


class Stories(Listing):
    stories: list[Story]


class Day(BaseModel):
    day: date
    items: int
    users: int


class Activity(BaseModel):
    start: datetime
    end: datetime
    items: int


class Contributor(BaseModel):
    user: str
    items: int


class Spot(BaseModel):
    lat: float
    lon: float
    items: int


class Word(BaseModel):
    word: str
    items: int


class Details(BaseModel):
    days: list[Day]
    activity: list[Activity]
    contributors: list[Contributor]
    points: list[Spot]
    words: list[Word]


class StoryLink(BaseModel):
    id: str
    name: str
    what: str
    events: int
    kind: StoryKind


class EventDetails(Details, Event):
    part_of: StoryLink | None = Field(description="Its story, if that has other events too.")


class StoryDetails(Details, Story):
    pass


class PlacedDay(Day):
    place: str | None


class SubEvent(BaseModel):
    start: datetime
    end: datetime
    items: int
    users: int
    lat: float | None
    lon: float | None
    name: str | None
    place: str | None
    headline: str | None
    event: int | None = Field(description="The event that it is, for a stop of a story.")


class Parts(BaseModel):
    days: list[PlacedDay]
    sub_events: list[SubEvent]


class Summary(BaseModel):
    items: list[Item]


class Items(Summary):
    total: int


class Signal(BaseModel):
    signal: str
    evidence: str
    weight: float | None = None


class Why(BaseModel):
    summary: str
    signals: list[Signal]


class Suggestions(BaseModel):
    suggestions: list[str]


class Bin(Activity):
    events: int


class Timeline(BaseModel):
    start: datetime | None
    end: datetime | None
    bins: list[Bin]


class Cell(Spot):
    events: int
    id: int | str
    name: str


class Map(BaseModel):
    points: list[Cell]


class Town(BaseModel):
    name: str
    lat: float
    lon: float
    population: int


class Basemap(BaseModel):
    land: list[list[list[float]]] = Field(description="Rings of [lon, lat].")
    towns: list[Town]
    tiles: str | None


class Count(BaseModel):
    label: str
    count: int


class Types(BaseModel):
    types: list[Count]


class Camera(BaseModel):
    camera: str
    user: str | None
    device: str | None
    items: int
    seconds: int | None = Field(description="What was added to its times.")
    possible: bool = Field(description="Whether `evidence` names a correction that is not applied.")
    evidence: str | None
    manual: bool


class Cameras(BaseModel):
    total: int
    cameras: list[Camera]


class Run(BaseModel):
    id: int
    finished: datetime
    inputs: list[dict[str, Any]]
    counts: dict[str, int]


class BadRow(BaseModel):
    file: str | None
    line: int | None
    field: str | None
    value: str | None
    cause: str | None
    kept: bool


class Report(BaseModel):
    total: int
    rows: list[BadRow]


class LastRun(BaseModel):
    run: int


class Overview(BaseModel):
    items: int
    in_events: int | None = Field(None, description="The items that events hold and show.")
    users: int
    events: int
    stories: int = Field(0, description="Those of several events.")
    undated: int
    demo: bool
    has_pictures: bool = Field(description="Whether `/api/photos` has any to show.")
    start: datetime | None
    end: datetime | None
    personal: int
    social: int
    reach: dict[str, int]
    items_per_event: list[Count]
    users_per_event: list[Count]
    duration: list[Count]
    runs: list[Run]
    problems: Report
