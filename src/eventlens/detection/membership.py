"""From the events of bursts to those of items."""

import numpy as np
import polars as pl

from eventlens.base.units import WEEK
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts


def list_members(bursts: Bursts, event: np.ndarray) -> pl.DataFrame:
    """As `Detection.members`."""
    start, guess = bursts.facts[:, f.START], bursts.facts[:, f.GUESS_START]
    starts, shift = time_events(start, guess, bursts.repair, event)
    number = np.empty(len(starts), np.int32)
    number[np.argsort(starts, kind="stable")] = np.arange(len(starts))
    burst = pl.Series(bursts.of_item).replace(-1, None)
    time = times_in_effect(pl.Series(bursts.shot), pl.Series(shift).gather(burst))
    return pl.DataFrame(
        {"event": pl.Series(number[event]).gather(burst), "burst": burst, "time": time}
    )


def time_events(
    start: np.ndarray, guess: np.ndarray, repair: np.ndarray, event: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each event's start, and the seconds to add to each burst's times."""
    trusted = np.full(int(event.max(initial=-1)) + 1, np.nan)
    guessed = trusted.copy()
    np.fmin.at(trusted, event, start)
    np.fmin.at(guessed, event, guess)
    # A burst with no clock of its own takes its time from the rest of its event.
    lent = np.nan_to_num(trusted[event] - guess)
    astray = ~np.isnan(repair) | (np.abs(lent) > WEEK)
    shift = np.nan_to_num(repair) + lent * (astray & np.isnan(start))
    return np.where(np.isnan(trusted), guessed, trusted), shift.astype(np.int64)


def times_in_effect(shot: pl.Series, shift: pl.Series) -> pl.Series:
    return ((shot + shift) * 1_000_000).cast(pl.Datetime("us"))
