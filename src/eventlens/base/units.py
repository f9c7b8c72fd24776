"""Units of time and distance."""

from datetime import datetime, timedelta

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
YEAR = 365 * DAY
# The store counts time in microseconds since the epoch.
DAY_MICROSECONDS = DAY * 10**6
EPOCH = datetime(1970, 1, 1)

EARTH_KM = 6371.0
KM_PER_DEGREE = 111.195


def to_microseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def from_microseconds(count: float) -> datetime:
    return EPOCH + timedelta(microseconds=count)
