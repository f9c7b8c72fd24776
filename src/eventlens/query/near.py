"""Read the place that `near` names: a point or a town, and a radius."""

from collections.abc import Callable
from typing import NamedTuple

from eventlens.base.errors import InputError

DEFAULT_KM = 25.0
REGION_KM = 250.0

Circle = tuple[float, float, float]  # Latitude, longitude and km.


class Place(NamedTuple):
    circle: Circle
    town: str | None = None  # The one that a name was taken for.
    towns_so_called: int = 0


def read_near(text: str, count: Callable[[Circle], int]) -> Place:
    """LAT,LON[,KM] or TOWN[,COUNTRY][,KM]. `count` gives the number of events in a circle."""
    plain = text.strip().lower().removesuffix("km")
    try:
        numbers = [float(part) for part in plain.replace(",", " ").split()]
    except ValueError:
        town, _, last = plain.rpartition(",")
        try:
            km = float(last)
        except ValueError:
            town, km = text, DEFAULT_KM
        return _choose_town(town, km, count)
    if len(numbers) not in (2, 3):
        raise InputError(f"near takes LAT,LON,KM or TOWN,KM, such as 48.85,2.35,10, not {text!r}")
    return Place((numbers[0], numbers[1], [*numbers, DEFAULT_KM][2]))


def _choose_town(name: str, km: float, count: Callable[[Circle], int]) -> Place:
    """The town of that name with most events in it, else in its region, else the largest."""
    from eventlens.base.gazetteer import towns_called

    towns = towns_called(name)
    town = towns[0]
    for reach in (DEFAULT_KM, REGION_KM) if len(towns) > 1 else ():
        counts = [count((one.lat, one.lon, reach)) for one in towns]
        if max(counts):
            town = towns[counts.index(max(counts))]
            break
    taken = f"{town.name}, {town.country} ({town.lat:.2f},{town.lon:.2f})"
    return Place((town.lat, town.lon, km), taken, len(towns))
