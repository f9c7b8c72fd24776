"""Settling clocks one after another, outwards from the most trusted."""

import heapq
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.people import camera_name
from eventlens.base.units import WEEK
from eventlens.detection.clocks.satellites import TOLERANCE, gps_offsets
from eventlens.detection.clocks.sightings import find_sightings
from eventlens.detection.clocks.verdicts import Verdict, judge_stretch

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

_REACH = WEEK  # How far an offset holds before the first and after the last of its evidence.
_TRIES = 4  # For each stretch, which bounds the work among hundreds of cameras.


def estimate_offsets(shots: pl.DataFrame, looks: "Looks | None") -> pl.DataFrame:
    """`seconds` (0 or null for none) and `evidence` for each shot. Given `seconds` are kept.

    A shot that stays where it is may have a `possible` offset, which `evidence` is then about.
    """
    timeline = _Timeline(shots)
    timeline.settle_by_gps(gps_offsets(shots))
    for kind in looks.kinds if looks else ():
        if shots.filter(kind.has[shots["row"]])["camera"].n_unique() > 1:
            timeline.settle_by_scenes(find_sightings(shots, kind), kind)
    possible = np.full(len(timeline.seconds), np.nan)
    for session, verdict in timeline.possible.items():
        if not timeline.seconds[session]:
            possible[session], timeline.evidence[session] = verdict.seconds, verdict.evidence
    sessions = pl.DataFrame({"seconds": timeline.seconds, "possible": possible})
    evidence = pl.Series(timeline.evidence, dtype=pl.String)
    return sessions.cast(pl.Int64, strict=False).with_columns(evidence=evidence)[shots["session"]]


class _Timeline:
    def __init__(self, shots: pl.DataFrame) -> None:
        time = pl.col("time")
        sessions = shots.group_by("session", maintain_order=True).agg(
            pl.col("stretch", "seconds").first(), time.mean()
        )
        self.stretch, self.time = sessions["stretch"].to_numpy(), sessions["time"].to_numpy()
        # NaN until a session is settled.
        self.seconds = sessions["seconds"].cast(pl.Float64).to_numpy().copy()
        self.evidence = [""] * sessions.height
        self.possible: dict[int, Verdict] = {}  # By session.
        self.stretches = shots.group_by("stretch", maintain_order=True).agg(
            pl.col("user", "device", "restarted", "phone").first(),
            plausible=pl.col("plausible").all() & ~pl.col("restarted").first(),
            stated=pl.col("utc_offset").is_not_null().any(),
            located=pl.col("lat").is_not_null().any(),
            first=time.min(),
            last=time.max(),
            shots=pl.len(),
        )

    def settle_by_gps(self, offsets: pl.DataFrame) -> None:
        offsets = offsets.with_columns(stretch=self.stretch[offsets["session"]])
        verdicts: dict[int, list[Verdict]] = {}
        groups = offsets.group_by("stretch", "seconds", maintain_order=True)
        for stretch, seconds, sessions, fixes in groups.agg("session", pl.max("fixes")).rows():
            verdict = Verdict(seconds, np.array(sessions), f"{fixes} of its own GPS times")
            verdicts.setdefault(stretch, []).append(verdict)
        for stretch, own in verdicts.items():
            self._cover(stretch, own)

    def settle_by_scenes(self, sightings: pl.DataFrame, looks: "Looks") -> None:
        stretches = self._ranked(sightings)
        facts = stretches.rows(named=True)
        others = stretches.select(
            other_camera=pl.Series([camera_name(own["user"], own["device"]) for own in facts]),
            anchored="anchored",
            checked="checked",
            located="located",
        )
        sightings = sightings.hstack(others[sightings["other_stretch"]])
        parts = sightings.sort("time", "offset").partition_by("stretch", as_dict=True)
        seen = {key[0]: part for key, part in parts.items()}
        rank = stretches["rank"].to_list()
        tries = dict.fromkeys(seen, _TRIES)
        queue = sorted((rank[stretch], stretch) for stretch in seen)
        seeds, queued = [stretch for _, stretch in reversed(queue)], set(seen)

        while queue or seeds:
            if queue:
                stretch = heapq.heappop(queue)[1]
                queued.remove(stretch)
                usable = self._against_settled(seen[stretch])
                if usable is None:
                    continue
                tries[stretch] -= 1
                changed = self._cover(stretch, judge_stretch(usable, facts[stretch], looks))
            else:
                # Nothing more follows from the settled clocks: believe the best of the others.
                stretch = seeds.pop()
                sessions = self._sessions(stretch)
                usable = None if tries[stretch] else self._against_settled(seen[stretch])
                changed = usable is not None and self._cover(
                    stretch, judge_stretch(usable, facts[stretch], looks)
                )
                if not facts[stretch]["restarted"]:
                    changed |= self._set(sessions, Verdict(0, sessions))
            if changed:
                for other in set(seen[stretch]["other_stretch"]) - queued:
                    if tries[other]:
                        queued.add(other)
                        heapq.heappush(queue, (rank[other], other))

    def _ranked(self, sightings: pl.DataFrame) -> pl.DataFrame:
        """The stretches, with a `rank` by their own trust and that of those in step with them."""
        known = np.isin(np.arange(self.stretches.height), self.stretch[~np.isnan(self.seconds)])
        stretches = self.stretches.with_columns(
            checked=pl.Series(known),  # By hand or by GPS.
            anchored=pl.col("plausible") | pl.Series(known),
            sets_itself=pl.col("phone") | pl.col("stated") | pl.col("located"),
            trust=1 + 1.5 * pl.col("phone") + 1.2 * pl.col("stated") + 1.2 * pl.col("located"),
        )
        typical = pl.col("offset").abs().quantile(0.4)
        in_step = (
            sightings.filter(pl.col("offset").abs() < WEEK / 14)
            .group_by("stretch", "other_stretch")
            .agg(step=typical < TOLERANCE + pl.col("noise").median() / 2)
            .filter("step")
        )
        trust = stretches["trust"].to_numpy()
        backing = np.bincount(
            in_step["stretch"], trust[in_step["other_stretch"]], minlength=len(trust)
        )
        # A clock that is weeks off has most often fallen back.
        order = stretches.with_columns(
            backed=(trust + 0.9 * backing).round(3), recent=pl.col("last") // (52 * WEEK)
        ).sort("plausible", "backed", "recent", "shots", "stretch", descending=True)
        return order.with_row_index("rank").sort("stretch")

    def _against_settled(self, sightings: pl.DataFrame) -> pl.DataFrame | None:
        """The sightings of settled sessions by open ones, with offsets to true time."""
        shift = self.seconds[sightings["other_session"].to_numpy()]
        usable = np.isnan(self.seconds[sightings["session"].to_numpy()]) & ~np.isnan(shift)
        if not usable.any():
            return None
        moved = pl.Series(shift[usable])
        return sightings.filter(usable).with_columns(pl.col("offset", "gaps") + moved)

    def _cover(self, stretch: int, verdicts: list[Verdict]) -> bool:
        """Give each session the verdict of the nearest one with evidence, if that reaches it."""
        for verdict in verdicts:
            if not verdict.proven:
                self.possible |= dict.fromkeys(verdict.sessions.tolist(), verdict)
        verdicts = [verdict for verdict in verdicts if verdict.proven]
        if not verdicts:
            return False
        sessions = self._sessions(stretch)
        known = np.concatenate([verdict.sessions for verdict in verdicts])
        owner = np.repeat(range(len(verdicts)), [len(verdict.sessions) for verdict in verdicts])
        known, owner = np.sort(known), owner[np.argsort(known)]
        after = np.searchsorted(known, sessions)
        sides = np.clip([after - 1, after], 0, len(known) - 1)
        distance = np.abs(self.time[known[sides]] - self.time[sessions])
        nearest = owner[np.where(distance[0] < distance[1], *sides)]
        between = (sides[0] != sides[1]) & (owner[sides[0]] == owner[sides[1]])
        reached = between | (distance.min(axis=0) <= _REACH)
        changes = [
            self._set(sessions[reached & (nearest == index)], verdict)
            for index, verdict in enumerate(verdicts)
        ]
        return any(changes)

    def _sessions(self, stretch: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.stretch, [stretch, stretch + 1]))

    def _set(self, sessions: np.ndarray, verdict: Verdict) -> bool:
        sessions = sessions[np.isnan(self.seconds[sessions])]
        self.seconds[sessions] = verdict.seconds
        for session in sessions:
            self.evidence[session] = verdict.evidence
        return len(sessions) > 0
