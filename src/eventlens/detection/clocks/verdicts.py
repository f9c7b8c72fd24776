"""Which offsets one stretch's sightings justify, and for which of its sessions."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.units import DAY, HOUR, MINUTE
from eventlens.detection.clocks.consensus import Agreement, Scenes, agreements, on_the_beat
from eventlens.detection.clocks.satellites import TOLERANCE

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

# Log odds that a correction needs. Clocks are often hours off, second visits often days later.
_WITHIN_A_DAY, _BEYOND_A_DAY, _RESTARTED = 2.5, 4.5, 1.0
_LEAD = 2  # Times the evidence of any other offset for the same sessions: routines have many.
_NOT_RIGHT = 9  # Log odds against a right clock that a small correction needs.
_LOOSE = 45 * MINUTE  # Companions can be this far apart on one outing.
_MOST_RESETS = 20
# The similarity at which one scene alone can count: among a few pictures, and among more.
_FEW, _SAME_AMONG_FEW, _SAME_AMONG_MANY = 30, 0.85, 0.93
_SAME_FOR_SIGLIP = 0.7
_CHECKED_PAIRS = 8
_ZONE_STEP, _MOST_ZONES = HOUR // 2, 15 * HOUR
_LEAST_SHARE = 1 / 3  # Of its sessions' clear sightings, that an offset must explain.


@dataclass(frozen=True)
class Verdict:
    seconds: int
    sessions: np.ndarray
    evidence: str = ""
    proven: bool = True  # Otherwise the offset is only possible, and is not applied.


def judge_stretch(sightings: pl.DataFrame, own: dict, looks: "Looks") -> list[Verdict]:
    """`sightings` are in order of time, with offsets to true time. `own` describes the stretch."""
    scenes = Scenes(
        **{name: sightings[name].to_numpy() for name in ("time", "offset", "noise", "similarity")},
        vectors=looks.cheap(sightings["row"].to_numpy()),
    )
    session = sightings["session"].to_numpy()
    usable = np.ones(sightings.height, bool)
    same = _SAME_AMONG_FEW if len(looks.has) <= _FEW else _SAME_AMONG_MANY
    verdicts: list[Verdict] = []
    sure = False
    while usable.any() and len(verdicts) < _MOST_RESETS:
        best, *others = agreements(scenes, usable)
        sessions = np.unique(session[best.support])
        rivals = [
            other
            for other in others
            if np.isin(session[other.support], sessions).any()
            and abs(other.offset - best.offset) > best.reach + 20 * MINUTE
        ]
        support = sightings[best.support]
        beat = on_the_beat(best, support["gaps"].explode().to_numpy())
        offset = best.offset if beat is None else beat
        doubt: float = _LOOSE if beat is None else 2 * TOLERANCE
        if best.gain >= _NOT_RIGHT:
            doubt = max(TOLERANCE, min(4 * best.error, doubt))
        earlier = [
            one
            for one in verdicts
            if abs(one.seconds - offset) < TOLERANCE + best.reach + 3 * best.error
        ]
        if earlier:
            verdicts.append(replace(earlier[0], sessions=sessions))
        elif abs(offset) < doubt:
            verdicts.append(Verdict(0, sessions))
            sure |= abs(offset) < TOLERANCE and best.scenes > 1
        elif (
            _beats_chance(best, rivals, own, int(usable.sum()))
            or (not verdicts and _needs_no_more(best, sightings, own, same))
        ) and _confirmed(support, looks):
            seconds = _proven_offset(round(offset), support, sightings, own)
            evidence = _describe(best, support)
            verdicts.append(Verdict(seconds or round(offset), sessions, evidence, bool(seconds)))
            sure |= bool(seconds)
        else:
            break
        usable &= ~np.isin(session, sessions)
    if not sure:
        return [verdict for verdict in verdicts if not verdict.proven]
    # A session that is in step with another camera keeps its time, whatever its neighbours do.
    if all(abs(verdict.seconds) > HOUR / 2 or not verdict.seconds for verdict in verdicts):
        in_step = usable & (np.abs(scenes.offset) < TOLERANCE + 2 * scenes.noise)
        if in_step.any():
            verdicts.append(Verdict(0, np.unique(session[in_step])))
    return verdicts


def _proven_offset(
    seconds: int, support: pl.DataFrame, sightings: pl.DataFrame, own: dict
) -> int | None:
    """The offset to apply, or None if a right clock could have given the same sightings.

    The evidence assumes that a second visit has a pace of its own. One that follows a programme or
    a timetable does not, so any number of scenes may then agree on a false offset.
    """
    if not own["plausible"]:
        return seconds
    if min(support["occasion"].n_unique(), support["other_occasion"].n_unique()) == 1:
        if own["phone"] or abs(seconds) > HOUR + TOLERANCE:
            return None
        # Summer time is an hour exactly, though it may be measured as a little more.
        return max(-HOUR, min(seconds, HOUR))
    if own["phone"]:
        # A phone sets itself, so it is wrong only by a time zone, and one peer cannot outvote it.
        by_zones = (seconds + TOLERANCE) % _ZONE_STEP <= 2 * TOLERANCE
        outvoted = support["other_camera"].n_unique() > 1 or support["checked"].any()
        if not (outvoted and by_zones and _ZONE_STEP < abs(seconds) + TOLERANCE < _MOST_ZONES):
            return None
    # On a regular schedule, a few of many chance likenesses line up exactly.
    clear = pl.col("similarity") >= pl.lit(support["similarity"].median())
    alike = sightings.filter(clear, pl.col("session").is_in(support["session"].implode()))
    return seconds if support.filter(clear).height >= _LEAST_SHARE * alike.height else None


def _beats_chance(best: Agreement, rivals: list[Agreement], own: dict, sightings: int) -> bool:
    needed = _WITHIN_A_DAY if abs(best.offset) < DAY * 0.6 else _BEYOND_A_DAY
    if own["restarted"]:
        needed = _RESTARTED
    # Every sighting that disagrees was a further chance to agree with something.
    chances = 2 * np.log(sightings / len(best.support))
    rival = max((other.evidence * _LEAD for other in rivals), default=0)
    return bool(best.evidence >= max(needed + chances, rival))


def _needs_no_more(best: Agreement, sightings: pl.DataFrame, own: dict, same: float) -> bool:
    """Whether one scene will do: it is all there is, and the clock is in doubt anyway."""
    support = sightings[best.support]
    clear = sightings["similarity"].to_numpy() >= same
    elsewhere = np.abs(sightings["offset"].to_numpy() - best.offset) > 2 * HOUR
    if not clear[best.support].any() or (clear & elsewhere).any():
        return False
    if own["restarted"]:
        return bool(support["anchored"].any())
    # About an hour from a clock that sets itself: summer time, or the next zone.
    return bool(
        abs(abs(best.offset) - HOUR) <= 10 * MINUTE
        and best.error <= 5 * MINUTE
        and own["last"] - own["first"] <= HOUR / 2
        and not own["sets_itself"]
        and support["located"].any()
    )


def _confirmed(support: pl.DataFrame, looks: "Looks") -> bool:
    """A second opinion from the network, on a few pairs, before a clock is changed."""
    if looks.best_name != "siglip":
        return True
    pairs = support.top_k(_CHECKED_PAIRS, by="similarity")
    own, other = np.split(looks.best(pl.concat(pairs.select("row", "other_row")).to_numpy()), 2)
    return bool(np.median((own * other).sum(axis=1)) >= _SAME_FOR_SIGLIP)


def _describe(best: Agreement, support: pl.DataFrame) -> str:
    names = support["other_camera"].unique().sort()
    others = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    return f"{best.scenes} scene{'s' * (best.scenes > 1)} shared with {others}"
