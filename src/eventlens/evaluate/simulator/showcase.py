"""The demo's collection: invented occasions in real towns, with a painted picture for each item."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.evaluate.simulator.pictures import paint


class Occasion(NamedTuple):
    name: str
    town: str
    start: str
    days: int
    people: int
    scenes: str
    tags: str


TOWNS = {
    "Amsterdam": (52.373, 4.893),
    "Bergen": (60.393, 5.324),
    "Cape Town": (-33.926, 18.423),
    "Edinburgh": (55.952, -3.196),
    "Innsbruck": (47.263, 11.395),
    "Kyoto": (35.021, 135.754),
    "Lisbon": (38.717, -9.133),
    "Ljubljana": (46.051, 14.505),
    "Marseille": (43.297, 5.381),
    "Montreal": (45.509, -73.588),
    "Porto": (41.150, -8.611),
    "Sydney": (-33.868, 151.207),
    "Valparaíso": (-33.036, -71.630),
    "Vancouver": (49.250, -123.119),
}
_MUSIC, _NIGHT, _FAIR = "stage festival stage", "fireworks skyline fireworks", "festival hills"
_PUBLIC = [
    ("Snowline Ski Race", "Innsbruck", "2024-02-10 10", 2, 5, "mountains", "ski alps race"),
    ("Lantern Parade", "Kyoto", "2024-03-23 18", 1, 5, "festival fireworks", "lanterns parade"),
    ("Tulip Market", "Amsterdam", "2024-04-20 11", 1, 4, _FAIR, "flowers market spring"),
    ("Blue Hour Jazz Festival", "Montreal", "2024-05-24 18", 3, 8, _MUSIC, "jazz music live"),
    ("Midsummer Fireworks", "Porto", "2024-06-23 21", 1, 7, _NIGHT, "fireworks river night"),
    ("Seven Fjords Regatta", "Bergen", "2024-07-13 10", 2, 6, "sea sea mountains", "sailing boats"),
    ("Heather Folk Festival", "Edinburgh", "2024-08-16 15", 2, 7, _MUSIC, "folk music fiddle"),
    ("Harvest Food Fair", "Ljubljana", "2024-09-21 11", 1, 4, _FAIR, "food market autumn"),
    ("Paper Foxes Concert", "Lisbon", "2024-10-18 20", 1, 4, "stage", "concert music guitar"),
    ("Bay Kite Festival", "Cape Town", "2024-11-16 12", 1, 5, "festival sea", "kites beach wind"),
    ("Harbour Lights Festival", "Sydney", "2024-12-29 19", 3, 9, _NIGHT, "lights fireworks night"),
    ("Hillside Carnival", "Valparaíso", "2025-02-22 14", 2, 5, _MUSIC, "carnival parade dance"),
    ("Seawall Marathon", "Vancouver", "2025-04-06 08", 1, 5, "skyline sea", "running race"),
    ("Old Port Regatta", "Marseille", "2025-05-17 10", 1, 4, "sea", "sailing boats harbour"),
    ("Midsummer Fireworks", "Porto", "2025-06-23 21", 1, 5, _NIGHT, "fireworks river night"),
]
_PERSONAL = [
    ("Sunrise Hike", "Innsbruck", "mountains", "hiking alps"),
    ("Ferry Ride", "Sydney", "sea skyline", "ferry boats"),
    ("Birthday Picnic", "Edinburgh", _FAIR, "picnic friends"),
    ("Rooftop Evening", "Lisbon", "skyline", "sunset rooftops"),
    ("Forest Walk", "Kyoto", "hills", "forest trees"),
    ("Kayak Trip", "Vancouver", "sea mountains", "kayak islands"),
    ("Garden Wedding", "Ljubljana", _FAIR, "wedding garden"),
    ("Coastal Path", "Marseille", "sea hills", "hiking cliffs"),
    ("Open Mic Night", "Amsterdam", "stage", "music songs"),
    ("Vineyard Tour", "Cape Town", "hills", "wine vineyard"),
    ("Cabin Weekend", "Bergen", "mountains hills", "cabin lake"),
    ("Riverside Bike Ride", "Montreal", "skyline hills", "cycling river"),
]
_CAPTIONS = {
    "hills": ["Over the next rise", "Pines in the haze", "The long way round"],
    "mountains": ["Ridge after ridge", "Worth the climb", "Above the treeline"],
    "sea": ["Sails on the horizon", "A fair wind", "Calm water"],
    "skyline": ["Windows lighting up", "From across the water", "Reflections"],
    "fireworks": ["The finale", "Sparks over the rooftops", "Everyone looking up"],
    "stage": ["The encore", "From the front row", "Hands in the air"],
    "festival": ["Under the bunting", "Between the tents", "The crowd arrives"],
}
_USERS = [
    f"{colour}.{bird}"
    for colour in ("amber", "indigo", "silver", "olive", "coral")
    for bird in ("heron", "wren", "kestrel", "plover", "finch", "tern")
]
_LANDSCAPE, _PORTRAIT = (800, 600), (540, 720)
_FIRST_OUTING = datetime(2024, 1, 13)


def occasions() -> list[Occasion]:
    """The public ones, and one person's outing every three weeks."""
    found = [Occasion(*row) for row in _PUBLIC]
    for number, (name, town, scenes, tags) in enumerate(_PERSONAL * 2):
        start = _FIRST_OUTING + timedelta(days=23 * number, hours=10 + number % 7)
        found.append(Occasion(name, town, f"{start:%Y-%m-%d %H}", 1, 1, scenes, tags))
    return found


def showcase(folder: Path) -> pl.DataFrame:
    """Paint the pictures into `folder`, and return their items. These name no event."""
    dice = np.random.default_rng(0)
    shots = [shot for pair in enumerate(occasions()) for shot in _shots(dice, *pair)]
    for shot, number in zip(shots, dice.permutation(len(shots)), strict=True):
        shot.update(id=f"IMG_{number:04}", path=str(folder / f"IMG_{number:04}.jpg"))
    folder.mkdir(parents=True, exist_ok=True)

    def save(views: list[dict[str, Any]]) -> None:
        for view, shot in enumerate(views):
            size = _PORTRAIT if view % 5 == 3 else _LANDSCAPE
            paint(shot["scene"], view, size, shot["kind"]).save(shot["path"], quality=85)

    # Scene by scene, so that each backdrop is painted once.
    scenes = groupby(sorted(shots, key=lambda shot: shot["scene"]), lambda shot: shot["scene"])
    with ThreadPoolExecutor(min(pl.thread_pool_size(), 4)) as pool:
        list(pool.map(save, [list(views) for _, views in scenes]))
    return pl.DataFrame(shots).drop("scene", "kind").sort("id")


def _shots(dice: np.random.Generator, number: int, occasion: Occasion) -> Iterator[dict[str, Any]]:
    kinds, tags = occasion.scenes.split(), occasion.tags.split()
    venue = TOWNS[occasion.town] + dice.normal(0, 0.004, 2)
    scenes_a_day = 4 if occasion.days > 1 else 3 + occasion.people // 2
    for seat, user in enumerate(dice.choice(_USERS, occasion.people, replace=False)):
        for day in range(occasion.days):
            if day != seat % occasion.days and dice.random() < 0.35:
                continue
            start = datetime.fromisoformat(occasion.start) + timedelta(days=day)
            spot = venue + dice.normal(0, 0.0008, 2)
            for share in dice.random(dice.integers(5, 9)):
                scene = day * scenes_a_day + int(share * scenes_a_day)
                kind = kinds[scene % len(kinds)]
                lat, lon = (spot + dice.normal(0, 0.0002, 2)).round(5)
                yield {
                    "user": str(user),
                    "taken": start + timedelta(seconds=int(share * 9000)),
                    "lat": lat,
                    "lon": lon,
                    "title": occasion.name,
                    "description": str(dice.choice(_CAPTIONS[kind]))
                    if share % 0.1 < 0.03
                    else None,
                    "tags": ",".join([occasion.town, *dice.choice(tags, 2, replace=False)]),
                    "licence": "CC0 1.0",
                    "scene": 100 * number + scene,
                    "kind": kind,
                }
