"""Flickr-like photos: what each person's camera and habits make of their stays."""

import numpy as np
import polars as pl

from eventlens.base.units import HOUR
from eventlens.evaluate.simulator import lexicon
from eventlens.evaluate.simulator.dice import join_words, numbered, repeat, shuffled
from eventlens.evaluate.simulator.knobs import Knobs, Simulation, as_time, require_size
from eventlens.evaluate.simulator.occasions import plan_stays
from eventlens.evaluate.simulator.world import World, build_world, scatter

_DEFAULT = Knobs()


def simulate(items: int, *, seed: int = 0, days: int = 60, knobs: Knobs = _DEFAULT) -> Simulation:
    """Generate exactly `items` photos taken over `days` days, with event, series and type."""
    require_size(items, days)
    rng = np.random.default_rng(seed)
    world = build_world(rng, items, days, knobs)
    stays = _stays_with(world, items).with_columns(type=lexicon.event_type())
    stays = stays.hstack(world.users[stays["user"]]).hstack(world.cities[stays["city"]])
    stays = _with_words(world, _with_pins(world, stays))
    photos = repeat(stays, stays["photos"], "shot")
    columns = [
        photos.select("event", "series", "type", user="handle"),
        _times(world, photos),
        _places(world, photos),
        _texts(world, photos),
        photos.select("device"),
    ]
    return shuffled(rng, pl.DataFrame([column for frame in columns for column in frame]))


def _stays_with(world: World, items: int) -> pl.DataFrame:
    """Stays with exactly that many photos, in order of user and time."""
    for attempt in range(6):
        stays = plan_stays(world, int(items / 10 * 1.5**attempt) + 10)
        if stays["photos"].sum() >= items:
            break
    else:  # These people have no time for more occasions, so they take more photos at each.
        stays = stays.with_columns(pl.col("photos") * (items // stays["photos"].sum() + 1))
    # Whole events are left out, in random order; only the last one kept is cut short.
    order = world.rng.permutation(stays["event"].to_numpy().max() + 1)
    room = items - (pl.col("photos").cum_sum() - pl.col("photos"))
    return (
        stays.with_columns(event=pl.Series(order[stays["event"]]))
        .sort("event", maintain_order=True)
        .with_columns(photos=pl.min_horizontal("photos", room))
        .filter(pl.col("photos") > 0)
        .sort("user", "start")
    )


def _with_pins(world: World, stays: pl.DataFrame) -> pl.DataFrame:
    """Where each stay's owner stood, or put it on the map."""
    dice = world.dice(stays.height)
    error = pl.when(pl.col("placing") == "pin").then(dice.skewed(0.06, 1)).otherwise(0)
    centre = pl.col("placing") == "centre"
    return stays.with_columns(scatter(dice, pl.col("roam") + error)).with_columns(
        lat=pl.when(centre).then("city_lat").otherwise("lat"),
        lon=pl.when(centre).then("city_lon").otherwise("lon"),
        geotags=pl.col("geotags") & dice.chance(0.93 if world.knobs.geotagged < 1 else 1),
    )


def _with_words(world: World, stays: pl.DataFrame) -> pl.DataFrame:
    """The tags, heading and description that all photos of a stay share."""
    dice, knobs = world.dice(stays.height), world.knobs
    name, alias, tagging = pl.col("name"), pl.col("alias"), pl.col("tagging")
    public = pl.col("theme").is_not_null()
    year = as_time(pl.col("start")).dt.year().cast(pl.String)

    def as_tag(phrase: pl.Expr) -> pl.Expr:
        return (
            pl.when(tagging == "squashed")
            .then(phrase.str.replace_all(" ", "", literal=True))
            .when(tagging == "split")
            .then(phrase.str.replace_all(" ", ",", literal=True))
            .otherwise(phrase)
        )

    # Each guest has their own way to call an event, and keeps to it.
    called = (
        pl.when(~public | (alias < 0.6))
        .then(name)
        .when(alias < 0.78)
        .then(join_words(name, year))
        .when(alias < 0.88)
        .then(name.str.extract(r"^(\S+ \S+)"))
        .when(alias < 0.96)
        .then(join_words("short", lexicon.theme_word(dice).str.to_titlecase()))
        .otherwise(name.str.replace(r"\B[aeiou]", ""))
    )
    # With no place either, nobody could tell which event a wordless stay was of.
    placed = pl.col("geotags") & (pl.col("placing") != "centre")
    wordless = pl.lit(dice.chance(knobs.no_words)) & (placed | ~public | dice.chance(0.15))
    untagged = (tagging == "none") | knobs.titles_only
    stays = stays.with_columns(
        called=pl.when(~wordless).then(called),
        titling=pl.when(untagged & ~pl.col("titling").is_in(["name", "numbered"]) & public)
        .then(pl.lit("name"))
        .otherwise("titling"),
    )
    called = pl.col("called")
    about = join_words(
        dice.maybe(0.92, as_tag(called)),
        dice.maybe(0.45, as_tag(pl.col("venue"))),
        dice.maybe(0.3, "subject"),
        *(dice.maybe(0.5, lexicon.theme_word(dice)) for _ in range(3)),
        *(dice.maybe(0.4 * knobs.word_noise, dice.zipf(world.vocabulary)) for _ in range(4)),
        separator=",",
    )
    tags = join_words(
        pl.when(called.is_not_null()).then(about),
        pl.when("tags_city").then(as_tag(pl.col("city_name"))),
        pl.when("tags_country").then(as_tag(pl.col("country"))),
        pl.when("tags_year").then(year),
        "habits",
        separator=",",
    )
    remark = join_words(
        *(dice.zipf(words) for _ in range(3) for words in (lexicon.FILLER, world.vocabulary))
    )
    story = join_words(
        join_words(called, dice.maybe(0.6, "at " + pl.col("venue"))),
        dice.maybe(0.6, "city_name"),
        dice.maybe(0.3, as_time(pl.col("start")).dt.strftime("%d %B %Y")),
        dice.maybe(0.6 * knobs.word_noise, remark),
        separator=", ",
    )
    described = pl.col("describes") & called.is_not_null()
    description = join_words(pl.when(described).then(story), "boilerplate", separator=". ")
    where = dice.maybe(0.2, "venue").fill_null(dice.maybe(0.2, "city_name"))
    distinct = tags.str.to_lowercase().str.split(",").list.unique(maintain_order=True)
    return stays.with_columns(
        tags=pl.when(~untagged).then(distinct.list.join(",")),
        description=pl.when(pl.repeat(not knobs.titles_only, pl.len())).then(description),
        heading=join_words(called, pl.when(where != name).then(where), separator=", "),
        first_file=dice.whole(0, 9999),
    )


def _times(world: World, photos: pl.DataFrame) -> pl.DataFrame:
    dice, clock = world.dice(photos.height), pl.col("clock")
    # Shots come in flurries: most gaps are short and a few are long.
    stay = (pl.col("shot") == 0).cum_sum()
    photos = photos.with_columns(gap=dice.skewed(1, 1.5), stay=stay)
    progress = (pl.col("gap").cum_sum() / pl.col("gap").sum()).over("stay")
    every, phase = pl.col("upload_every"), pl.col("upload_phase")
    session = ((pl.col("start") + pl.col("length") - phase) / every).ceil() * every + phase
    photos = photos.with_columns(
        moment=pl.col("start") + pl.col("length") * progress, session=session
    )
    moment = pl.col("moment")
    queue = pl.int_range(pl.len()).over("user", "session") * 9
    sent = (
        pl.when("uploads_at_once")
        .then(moment + dice.skewed(300, 1.2))
        .otherwise(pl.col("session") + queue)
    )
    zone = (pl.col("city_lon") / 15).round() * HOUR
    uploaded = as_time(sent - zone)
    since_reset = (moment - moment.min().over("user")).cast(pl.Int64)
    taken = (
        pl.when(clock == "reset")
        .then(pl.datetime("factory_year", 1, 1) + pl.duration(seconds=since_reset))
        .when(clock == "upload")
        .then(uploaded)
        .otherwise(
            as_time(moment + pl.col("drift") + (clock == "hours") * pl.col("hours_off") * HOUR)
        )
    )
    return photos.select(taken=taken, uploaded=uploaded)


def _places(world: World, photos: pl.DataFrame) -> pl.DataFrame:
    wander = pl.when(pl.col("placing") == "gps").then(0.01 + pl.col("roam") / 2).otherwise(0)
    return photos.with_columns(scatter(world.dice(photos.height), wander)).select(
        pl.when("geotags").then(pl.col("lat", "lon").round(6))
    )


def _texts(world: World, photos: pl.DataFrame) -> pl.DataFrame:
    dice, titling, shot = world.dice(photos.height), pl.col("titling"), pl.col("shot")
    file_name = pl.col("file_prefix") + numbered("", (pl.col("first_file") + shot * 2) % 10_000)
    caption = join_words(
        dice.zipf(world.vocabulary).str.to_titlecase(),
        dice.maybe(0.5, dice.zipf(lexicon.FILLER)),
        dice.maybe(0.7, dice.zipf(world.vocabulary)),
    )
    title = (
        pl.when(titling == "none")
        .then(None)
        .when((titling == "file") | pl.col("called").is_null())
        .then(file_name)
        .when(titling == "name")
        .then("heading")
        .when(titling == "numbered")
        .then(join_words("heading", (shot + 1).cast(pl.String)))
        .otherwise(join_words(caption, dice.maybe(0.25, "called"), separator=" - "))
    )
    own_tag = dice.maybe(0.25 * world.knobs.word_noise, dice.zipf(world.vocabulary))
    tags = pl.when(pl.col("tags").is_not_null()).then(join_words("tags", own_tag, separator=","))
    return photos.select(title.alias("title"), "description", tags=tags)
