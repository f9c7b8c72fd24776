"""The detector's stages, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.base.progress import Progress, silent
from eventlens.base.settings import DEFAULTS, Settings
from eventlens.base.text.words import Words, drop_machine_tags
from eventlens.base.threads import together
from eventlens.detection.calibration import calibrate, restore
from eventlens.detection.candidates import distinct_pairs, find_candidates
from eventlens.detection.declared import find_declared, join_declared
from eventlens.detection.documents import set_documents_apart
from eventlens.detection.membership import list_members
from eventlens.detection.model import Model, load_model
from eventlens.detection.papers.recipe import PAPERS, Recipe, make_recipe
from eventlens.detection.rounds import Round, link_bursts, run_rounds
from eventlens.detection.sight import Sight
from eventlens.detection.statistics import Statistics
from eventlens.detection.stories import find_stories
from eventlens.detection.undated import place_undated
from eventlens.detection.world import Material, World, build_world, prepare

if TYPE_CHECKING:
    from eventlens.detection.papers.model import PaperModel
    from eventlens.detection.papers.traits import Traits
    from eventlens.read.pictures.looks import Looks

ALSO = pl.Schema({"row": pl.UInt32(), "event": pl.Int32()})


@dataclass(frozen=True)
class Detection:
    members: pl.DataFrame
    """A row for each item, null if it is undated: `event`, from 0 in order of start; `burst`; and
    `time`, the local time taken or, for a wrong clock, its repair. An undated picture has an event
    but no burst, and its event's start, if that has one. The default method adds its event's
    `confidence`, and a `story` that events share if their words say so."""
    calibration: dict[str, Any]
    also: pl.DataFrame = field(default_factory=ALSO.to_frame)
    """A `row` and a further `event` of it. Only the hubs of certh2015 have any."""
    statistics: Statistics | None = None
    """Of these items, unless they are a part of a known collection."""


@dataclass(frozen=True)
class Known:
    """What a detection over a whole collection has left for those over a part of it."""

    calibration: dict[str, Any]
    statistics: Statistics | None

    @classmethod
    def of(cls, calibration: dict[str, Any], usage: pl.DataFrame | None) -> "Known":
        return cls(calibration, None if usage is None else Statistics.from_table(usage))


@dataclass(frozen=True)
class Linking:
    """A collection's real world, with the model calibrated for it."""

    world: World
    candidates: np.ndarray
    sight: Sight | None
    model: Model
    calibration: dict[str, Any]

    def rounds(self) -> Iterator[Round]:
        return run_rounds(self.world, self.model, self.candidates, self.sight)


def find_events(
    items: pl.DataFrame,
    words: Words,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    prior: Model | None = None,
    looks: "Looks | None" = None,
    known: Known | None = None,
) -> Detection:
    if settings.method in PAPERS:
        found = _by_paper(items, words, settings, progress, looks)
    else:
        found = _by_bursts(items, words, settings, progress, prior, looks, known)
    if found.members["event"].has_nulls() and (looks or items["kind"].count()):
        progress("placing undated pictures")
        found = replace(found, members=_with_undated(found.members, items, looks))
    return replace(found, members=set_documents_apart(found.members, items))


def prior_of(settings: Settings) -> Model:
    return load_model(settings.model) if settings.model else load_model()


def plan_paper(
    items: pl.DataFrame, words: Words, settings: Settings, looks: "Looks | None"
) -> tuple["Traits", "PaperModel", Recipe]:
    from eventlens.detection.papers.stages import choose_model
    from eventlens.detection.papers.traits import gather_traits

    recipe = make_recipe(settings.method, settings.tuning)
    model = choose_model(recipe, settings.model)
    words = words if settings.machine_tags else drop_machine_tags(words)
    return gather_traits(recipe.method, items, words, looks, recipe.entities), model, recipe


def _by_paper(
    items: pl.DataFrame, words: Words, settings: Settings, progress: Progress, looks: "Looks | None"
) -> Detection:
    from eventlens.detection.papers.stages import find_clusters, number_events

    progress("weighing words")
    traits, model, recipe = plan_paper(items, words, settings, looks)
    progress("linking and clustering items")
    event, also = number_events(find_clusters(traits, model, recipe))
    # The papers know no bursts, so each item is one of its own.
    node = pl.Series(traits.node).replace(-1, None)
    time = (pl.Series(traits.taken).cast(pl.Int64) * 1_000_000).cast(pl.Datetime("us"))
    members = {"event": pl.Series(event).gather(node), "burst": node, "time": time.gather(node)}
    hubs = {"row": traits.rows[also[:, 0]], "event": also[:, 1]}
    return Detection(pl.DataFrame(members), {}, pl.DataFrame(hubs, ALSO))


def _by_bursts(
    items: pl.DataFrame,
    words: Words,
    settings: Settings,
    progress: Progress,
    prior: Model | None,
    looks: "Looks | None",
    known: Known | None,
) -> Detection:
    progress("cutting bursts")
    material = prepare(items, words, settings.machine_tags)
    event = story = np.empty(0, np.int32)
    confidence = np.empty(0, np.float32)
    calibration, statistics = {}, None
    if len(material.bursts.owner):
        # The work is already spread over threads.
        with threadpool_limits(1, "blas"):
            progress("calibrating on decoys")
            model = prior or prior_of(settings)
            linking = plan_linking(material, model, looks, known)
            progress("linking bursts")
            event, confidence = link_bursts(
                linking.world, linking.model, linking.candidates, linking.sight
            )
            event = join_declared(*find_declared(material), event)
            story = find_stories(linking.world, event, model)
        calibration = linking.calibration
        statistics = None if known else Statistics.of(material, linking.world.usual)
    members = list_members(material.bursts, event)
    of_bursts = pl.DataFrame({"confidence": confidence, "story": story})
    members = members.hstack(of_bursts.select(pl.all().gather(members["burst"])))
    return Detection(members, calibration, statistics=statistics)


def world_of(material: Material, known: Known | None) -> World:
    if not (known and known.statistics):
        return build_world(material)
    usual = known.statistics.usual_with(material)
    return build_world(known.statistics.with_habits(material), usual=usual)


def plan_linking(
    material: Material, prior: Model, looks: "Looks | None", known: Known | None = None
) -> Linking:
    world = world_of(material, known)
    candidates, calibrated = together(
        lambda: find_candidates(world),
        lambda: (
            restore(prior, known.calibration) if known else calibrate(material, prior, world.usual)
        ),
    )
    sight = Sight(looks, material.bursts) if looks else None
    if sight:
        candidates = distinct_pairs(np.concatenate([candidates, sight.candidates()]))
    return Linking(world, candidates, sight, *calibrated)


def _with_undated(
    members: pl.DataFrame, items: pl.DataFrame, looks: "Looks | None"
) -> pl.DataFrame:
    event = place_undated(items, members["event"].fill_null(-1).to_numpy(), looks)
    members = members.with_columns(event=pl.Series(event).replace(-1, None))
    of_event = pl.selectors.by_name("time", "story", require_all=False)
    return members.with_columns(of_event.fill_null(of_event.min().over("event")))
