"""The six rules of evidence: in the model's form, on generated collections and on real ones."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eventlens
from eventlens.base.settings import Settings
from eventlens.base.text.words import index_words
from eventlens.detection.calibration import HIGHEST_BAR, MOST_FLATTENED, calibrate
from eventlens.detection.explain import weigh_link
from eventlens.detection.features import AT, DIRECTIONS, FEATURES, raw_feature
from eventlens.detection.model import CALIBRATED, load_model
from eventlens.detection.pipeline import find_events
from eventlens.detection.rounds import run_rounds
from eventlens.detection.world import build_world, prepare
from eventlens.evaluate.real_sets import load_set, load_truth
from eventlens.evaluate.simulator import (
    FamilyKnobs,
    PostKnobs,
    simulate,
    simulate_family,
    simulate_posts,
)
from eventlens.read import read

NOON = datetime(2021, 6, 12, 12, 0, 7)
SPOT = {"lat": 47.0, "lon": 8.0}
col = pl.col


def after(**lapse):
    return NOON + timedelta(**lapse)


def words(rng, count):
    """Made-up words, which no other call gives again."""
    syllables = [a + b for a in "bdfgklmnprtvz" for b in "aiou"]
    return " ".join("".join(rng.choice(syllables, 4)) for _ in range(count))


def frame(rows):
    return pl.DataFrame(rows, infer_schema_length=None).with_row_index("id")


def events(table):
    """Each row's event, as a user gets it."""
    return eventlens.detect(table).items["event"]


def events_of_items(items):
    return find_events(items, index_words(items)).members["event"]


def agreement(a, b):
    ids = pl.Series(range(len(a)))
    return eventlens.score(*(pl.DataFrame({"id": ids, "event": one}) for one in (a, b)))


def weigh(rows, a=0, b=1):
    items = read([frame(rows)]).items
    return weigh_link(items, index_words(items), a, b, Settings())


def log_odds(rows):
    return weigh(rows).signals["weight"].sum()


def share_in_events_of_five(found):
    return found.to_frame().select((pl.len().over("event") >= 5).mean()).item()


def material_of(table):
    items = read([table]).items
    return prepare(items, index_words(items), False)


@pytest.fixture(scope="module")
def photos():
    return simulate(4000, seed=3001)


@pytest.fixture(scope="module")
def pairs(photos):
    """The features of pairs from every round, of photos and of posts."""
    posts = simulate_posts(1000, seed=3001, knobs=PostKnobs(geotagged=0.3, links=0.2))
    return np.concatenate(
        [
            step.features(np.arange(0, len(step.pairs), 1 + len(step.pairs) // 400))
            for world in (photos, posts)
            for step in run_rounds(build_world(material_of(world.items)), load_model())
        ]
    )


# 1. A crowd is no evidence by itself.


def strangers(rng, count, hours=12):
    """People all over one city, each with a subject of their own."""
    return [
        {
            "user": f"stranger{n}",
            "taken": after(hours=rng.uniform(-hours, hours)),
            "lat": SPOT["lat"] + rng.uniform(-0.1, 0.1),
            "lon": SPOT["lon"] + rng.uniform(-0.15, 0.15),
            "title": words(rng, 2),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize("placed", [True, False])
def test_a_crowd_adds_nothing_to_a_pair_that_shares_nothing(placed):
    far = {"lat": 47.05, "lon": 8.05}
    pair = [
        {"user": "ann", "taken": NOON, "title": "cupcakes"} | (SPOT if placed else {}),
        {"user": "bob", "taken": after(hours=1), "title": "sauna"} | (far if placed else {}),
    ]
    told = weigh(pair + strangers(np.random.default_rng(0), 300))
    assert not told.linked
    assert told.signals.filter(signal="crowd")["weight"].item() <= 0.05
    assert told.signals["weight"].sum() <= log_odds(pair) + 0.05


def test_a_weekend_of_strangers_in_one_city_makes_no_crowd_event():
    found = events(frame(strangers(np.random.default_rng(1), 400, hours=24)))
    assert found.value_counts()["count"].max() <= 2
    assert found.n_unique() >= 390


def test_words_that_are_not_shared_get_no_credit():
    items = read([simulate_posts(300, seed=3002).items]).items.sort("taken")
    index, checked = index_words(items), 0
    for row in range(0, 290, 15):
        signals = weigh_link(items, index, row, row + 1, Settings()).signals
        for weight in signals.filter(evidence="none shared")["weight"]:
            assert weight <= 0.005
            checked += 1
    assert checked >= 5


def test_the_newest_uploads_of_a_real_city_hold_no_crowd(real_data):
    items = load_set(real_data, "cities/washington")
    users = items.group_by(events_of_items(items)).agg(col("user").n_unique())["user"]
    assert users.max() <= 3


# 2. A missing field is no evidence.


def picture(path, taken, camera, placed=False):
    exif = Image.Exif()
    if camera:
        exif[0x010F], exif[0x0110] = camera
        exif.get_ifd(0x8769)[0x9003] = f"{taken:%Y:%m:%d %H:%M:%S}"
    if placed:
        exif.get_ifd(0x8825).update({1: "N", 2: (47, 0, 0), 3: "E", 4: (8, 0, 0)})
    noise = np.random.default_rng(list(path.name.encode())).integers(256, size=(6, 8, 3))
    Image.fromarray(noise.astype(np.uint8)).resize((160, 120)).save(path, exif=exif)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "minutes"), [(8, 4), (15, 11)])
def test_two_phones_at_one_party_are_one_event_though_one_has_no_gps(tmp_path, count, minutes):
    for n in range(count):
        picture(tmp_path / f"a{n}.jpg", after(minutes=minutes * n), ("Acme", "One"), placed=True)
        picture(tmp_path / f"b{n}.jpg", after(minutes=minutes * n + 3), ("Zenith", "Z5"))
    assert events(tmp_path).n_unique() == 1


@pytest.mark.parametrize("camera", [None, ("Acme", "Compact")])
@pytest.mark.parametrize("month", [1, 8])  # A January date may be a clock that was never set.
def test_old_photos_backed_up_in_one_go_stay_in_their_years(tmp_path, camera, month):
    years = np.repeat([2009, 2012, 2013, 2018], 4)
    for n, year in enumerate(years):
        taken = datetime(year, month if year == 2012 else 5, 9, 15, 3 * n, 11, tzinfo=UTC)
        picture(tmp_path / f"{n:02}.jpg", taken, camera)
        sidecar = {
            "title": f"{n:02}.jpg",
            "photoTakenTime": {"timestamp": str(int(taken.timestamp()))},
            "creationTime": {"timestamp": str(1_650_000_000 + n)},
        }
        (tmp_path / f"{n:02}.jpg.supplemental-metadata.json").write_text(json.dumps(sidecar))
    found = eventlens.detect(tmp_path).items
    assert agreement(found["taken"].dt.year(), found["event"]).f1 == 1


@pytest.fixture(scope="module")
def family():
    knobs = FamilyKnobs(geotagged=1, captions=0.3)
    items = simulate_family(150, seed=3001, knobs=knobs).items
    return items.with_columns(uploaded=col("taken") + pl.duration(hours=9))


@pytest.mark.parametrize("fields", [["lat", "lon"], ["title"], ["device"], ["uploaded"]])
def test_taking_a_field_from_one_phone_parts_next_to_nothing(family, fields):
    bare = family.with_columns(pl.when(col("user") != "phone0").then(col(f)) for f in fields)
    assert agreement(events(family), events(bare)).recall >= 0.95


def test_a_bulk_upload_time_joins_no_occasions(family):
    bulk = family.with_columns(uploaded=datetime(2025, 3, 1) + pl.duration(seconds=pl.row_index()))
    assert agreement(events(family.drop("uploaded")), events(bulk)).precision >= 0.97


@pytest.mark.parametrize("fields", [["lat", "lon"], ["title", "description", "tags"]])
def test_taking_a_field_from_half_a_real_library_parts_little(real_data, fields):
    items = load_set(real_data, "libraries/outings").with_columns(
        device=(pl.row_index() % 2).cast(pl.String)
    )
    bare = items.with_columns(pl.when(col("device") == "0").then(col(f)) for f in fields)
    assert agreement(events_of_items(items), events_of_items(bare)).recall >= 0.9


# 3. The same author is no evidence that two posts are one event.


def test_two_unrelated_posts_are_apart_whoever_wrote_them():
    rng = np.random.default_rng(0)
    posts = [{"created_at": after(minutes=40 * n), "text": words(rng, 9)} for n in range(2)]
    one, two = (
        [post | {"user": user} for post, user in zip(posts, users, strict=True)]
        for users in (["ann", "ann"], ["ann", "bob"])
    )
    assert not weigh(one).linked
    assert not weigh(two).linked


@pytest.mark.parametrize("days", [30, 700])
def test_one_accounts_unrelated_posts_make_no_events(days):
    posts = simulate_posts(1000, seed=3003, days=days, knobs=PostKnobs(accounts=1, chatter=1))
    assert share_in_events_of_five(events(posts.items)) < 0.05


@pytest.mark.parametrize("kind", ["captioned photos", "posts"])
def test_the_same_rows_give_the_same_events_with_and_without_z(kind):
    if kind == "posts":
        knobs = PostKnobs(accounts=3)
        rows = simulate_posts(600, seed=3004, days=60, knobs=knobs).items
        rows = rows.rename({"created_at": "taken", "text": "title"})
    else:
        knobs = FamilyKnobs(phones=1, captions=1, geotagged=0)
        rows = simulate_family(200, seed=3004, knobs=knobs).items.drop("device", "lat", "lon")
    local, zulu = (
        events(rows.with_columns(col("taken").dt.strftime("%Y-%m-%dT%H:%M:%S" + suffix)))
        for suffix in ("", "Z")
    )
    assert agreement(local, zulu).f1 >= 0.99


def test_a_real_photographers_captions_do_not_chain_for_months(real_data):
    items = load_set(real_data, "libraries/captioned")
    found = items.with_columns(event=events_of_items(items))
    spans = found.group_by("event").agg(span=col("taken").max() - col("taken").min())["span"]
    assert spans.max() < timedelta(days=30)
    truth = load_truth(real_data, "libraries/captioned")
    assert eventlens.score(truth, found.select("id", "event")).precision >= 0.95


# 4. Coincidence counts by its rarity.

MEETINGS = 12


def with_meetings(visitors_a_day, days):
    """Wordless pairs of people at one spot in the same minutes, then everyone else who came."""
    rng = np.random.default_rng(0)
    planted = np.repeat(np.linspace(1, days - 1, MEETINGS).round() * 24, 2)
    planted += rng.uniform(0, 0.1, len(planted))
    count = int(visitors_a_day * days)
    others = rng.integers(days, size=count) * 24 + rng.uniform(-4, 6, count)
    return [
        {
            "user": f"visitor{n}",
            "taken": after(hours=hours, minutes=2 * shot),
            "lat": SPOT["lat"] + rng.normal(0, 2e-4),
            "lon": SPOT["lon"] + rng.normal(0, 2e-4),
        }
        for shot in range(3)
        for n, hours in enumerate([*planted, *others])
    ]


def meetings_found(rows):
    found = events(frame(rows)).head(2 * MEETINGS)
    return (found.gather_every(2) == found.gather_every(2, offset=1)).sum()


def test_a_wordless_meeting_is_an_event_in_a_thin_place_and_not_in_a_busy_one():
    thin, busy = with_meetings(0.03, days=2000), with_meetings(25, days=80)
    assert meetings_found(thin) >= MEETINGS - 1
    assert meetings_found(busy) <= 1
    assert log_odds(thin) > log_odds(busy) + 2


def test_a_meeting_planted_in_a_real_city_counts_where_few_go(real_data):
    items = load_set(real_data, "lyon/with-users").select("user", "taken", "lat", "lon")
    spots = items.group_by(col("lat", "lon").round(3)).agg(col("user").n_unique())
    busiest = spots.sort("user", "lat", "lon").drop("user").row(-1, named=True)
    outskirts = {"lat": items["lat"].max() + 0.02, "lon": items["lon"].max() + 0.02}
    planted = [
        {"user": f"guest{n}{who}", "taken": datetime(2012, 5 + n, 9, 15, 4 * shot + who)} | spot
        for shot in range(3)
        for n, spot in enumerate([outskirts, busiest])
        for who in range(2)
    ]
    rows = planted + items.to_dicts()
    thin, busy = weigh(rows, 0, 1), weigh(rows, 2, 3)
    assert thin.linked
    assert thin.probability > busy.probability


# 5. More likeness never lowers the odds, and a longer pause or distance never raises them.


def check_directions(model, x, step):
    before, wrong = model.log_odds(x), []
    for column, name in enumerate(FEATURES):
        moved = x.copy()
        moved[:, column] += step * DIRECTIONS[column]
        if (model.log_odds(moved) < before - 1e-3).any():
            wrong.append(name)
    return wrong


@given(st.floats(0.01, 5), st.integers(0, 10**6))
def test_no_feature_acts_against_its_direction(step, seed):
    model = load_model()
    x = np.random.default_rng(seed).uniform(*model.network.limits, (100, len(FEATURES)))
    assert check_directions(model, x.astype(np.float32), step) == []


# These say whom a calibration is for, and how large a crowd must be for the bar to fall.
WHO = {"shared_owners", "lesser_owners", "greater_owners"}


@given(st.floats(0.01, 3), st.integers(0, 10**6))
def test_no_calibration_turns_a_feature_round(pairs, step, seed):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0, 0.3, len(CALIBRATED)) * [FEATURES[n].direction for n in CALIBRATED]
    correction = np.array([rng.normal(), rng.uniform(-MOST_FLATTENED, 0.5), *weights], np.float32)
    model = replace(load_model(), correction=correction, bar=rng.uniform(0, HIGHEST_BAR))
    assert set(check_directions(model, pairs[rng.integers(len(pairs), size=200)], step)) <= WHO


def test_a_fitted_calibration_keeps_the_directions(photos, pairs):
    model, record = calibrate(material_of(photos.items), load_model())
    assert record["decoy_worlds"]
    assert set(check_directions(model, pairs, 0.5)) <= WHO


def test_what_speaks_for_words_is_zero_where_none_is_shared(pairs):
    wordless = pairs[raw_feature(pairs, AT.shared_words) < 0.5]
    assert len(wordless) > 100
    credited = [
        name
        for column, (name, feature) in enumerate(FEATURES.items())
        if (feature.signal, feature.direction) == ("words", 1)
        and raw_feature(wordless, column).max() > 1e-4
    ]
    assert set(credited) <= {"shared_link"}


@pytest.mark.parametrize("other", ["ann", "bob"])
def test_the_odds_of_two_photos_follow_their_pause_distance_and_words(other):
    tags = ["regatta", "zurich", "sailing", "trophy"]

    def odds(hours=4, km=0.5, shared=2):
        second = [*tags[:shared], *["violin", "garden", "tulip", "market"][shared:]]
        return log_odds(
            [
                {"user": "ann", "taken": NOON, "tags": ",".join(tags)} | SPOT,
                {"user": other, "taken": after(hours=hours), "tags": ",".join(second)}
                | {"lat": SPOT["lat"] + km / 111, "lon": SPOT["lon"]},
            ]
        )

    for falling in (
        [odds(hours=hours) for hours in (2, 4, 9, 20, 50, 120, 400)],
        [odds(km=km) for km in (0, 0.1, 0.5, 3, 20, 300)],
        [odds(shared=shared) for shared in (4, 3, 2, 1, 0)],
    ):
        assert np.diff(falling).max() <= 0.05, falling
        assert falling[0] > falling[-1] + 1


def test_the_directions_hold_for_the_pairs_of_real_posts(real_data):
    items = load_set(real_data, "posts/dutch")
    material = prepare(items, index_words(items), False)
    first = next(run_rounds(build_world(material), load_model()))
    x = first.features(np.arange(0, len(first.pairs), 50))
    assert check_directions(load_model(), x, 1.0) == []


# 6. A collection of unrelated items has no events.


@pytest.mark.parametrize("more", [{}, {"geotagged": 1}, {"bots": 0.3}, {"no_user": 1}], ids=str)
def test_chatter_makes_no_events(more):
    posts = simulate_posts(2000, seed=3005, knobs=PostKnobs(chatter=1, **more))
    assert share_in_events_of_five(events(posts.items)) < 0.05


def test_photos_whose_owners_never_met_make_no_shared_events(photos):
    rng, users = np.random.default_rng(0), photos.items["user"].drop_nulls().unique().sort()
    weeks = col("user").replace_strict(users, pl.Series(rng.integers(-150, 0, len(users))))
    apart = photos.items.drop_nulls("user").with_columns(
        col("taken", "uploaded") + pl.duration(weeks=weeks)
    )
    crowds = apart.group_by(events(apart)).agg(col("user").n_unique())["user"]
    assert (crowds > 1).mean() < 0.02


@pytest.mark.parametrize("user", [col("user"), pl.lit("ann")], ids=["many", "one"])
def test_real_posts_dealt_out_over_a_year_make_no_events(real_data, user):
    items = load_set(real_data, "posts/dutch-stream").unique("user", maintain_order=True).head(1000)
    seconds = pl.Series(np.random.default_rng(0).integers(365 * 86_400, size=items.height))
    rows = items.select("title", user=user, taken=NOON + pl.duration(seconds=seconds))
    assert share_in_events_of_five(events(rows)) < 0.05


# Replies, quotes and links.


def among_chatter(*posts):
    """The events of these posts, which have nothing in common but what they are given."""
    rng = np.random.default_rng(0)
    minutes = [*range(0, 50 * len(posts), 50), *rng.uniform(-2000, 2000, 200)]
    rows = [
        {"user": f"user{n}", "created_at": after(minutes=minute), "text": words(rng, 8)}
        for n, minute in enumerate(minutes)
    ]
    for row, post in zip(rows, posts, strict=False):
        row |= post | {"text": f"{row['text']} {post.get('text', '')}"}
    return events(frame(rows)).head(len(posts)).to_list()


@pytest.mark.parametrize("relation", ["reply_to", "quote_of"])
def test_replies_and_quotes_follow_their_parent(relation):
    parent, child, grandchild, other = among_chatter({}, {relation: "0"}, {relation: "1"}, {})
    assert parent == child == grandchild != other


def test_replies_to_a_missing_post_meet():
    a, b, other = among_chatter({"reply_to": "x"}, {"reply_to": "x"}, {"reply_to": "y"})
    assert a == b != other


def test_a_reply_months_later_does_not_stretch_the_event():
    parent, late = among_chatter({}, {"reply_to": "0", "created_at": after(days=90)})
    assert parent != late


def test_posts_that_link_to_one_page_are_one_event():
    page = "https://example.org/news/bridge-closed"
    links = [page, f"{page}?utm_source=feed", page, "https://example.org/news/other"]
    a, b, c, other = among_chatter(*({"text": link} for link in links))
    assert a == b == c != other


def test_a_link_to_a_front_page_joins_nothing():
    assert len(set(among_chatter(*[{"text": "https://example.org/"}] * 3))) == 3


def test_real_replies_stay_with_their_parents(real_data):
    items = load_set(real_data, "posts/replies")
    found = items.select("id", "reply_to", event=events_of_items(items))
    replies = found.join(found, left_on="reply_to", right_on="id")
    assert replies.height > 1000
    assert (replies["event"] != replies["event_right"]).mean() < 0.02


def test_days_that_repeat_each_other_do_not_mislead_the_calibration():
    day = simulate_posts(600, seed=3007, days=1, knobs=PostKnobs(chatter=0.95)).items
    day = day.with_columns(col("id").cast(pl.String))
    copies = pl.concat(
        day.with_columns(col("id", "user") + f"-{n}", col("created_at") + pl.duration(weeks=n))
        for n in range(8)
    )
    items = read([copies]).items
    calibration = find_events(items, index_words(items)).calibration
    assert calibration["real_pairs"] > 100 and "correction" not in calibration
