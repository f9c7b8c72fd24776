"""Twitter, Bluesky's views and current stream, private accounts, and what posts refer to."""

import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_read_streams import (
    ARRIVAL,
    FUZZ,
    IMAGES,
    account,
    activity,
    batch,
    commit,
    create,
    damaged,
    jsonl,
    note_uri,
    post,
    repost,
    saved,
    status,
    uri,
)

import eventlens
from eventlens.base.settings import Settings
from eventlens.read import read, read_lines

SHY = [{"val": "!no-unauthenticated"}]
PICTURE = "https://pictures.example/1.jpg"
NUMBERED = "https://one.example/ap/users/116000000000000007"


def tweet(id, user=7, text="Kites over the dunes #Kites", **more):
    author = {"id": user, "id_str": str(user), "screen_name": f"name{user}"}
    made = "Sat Jun 21 12:00:00 +0000 2025"
    return {"id": id, "id_str": str(id), "created_at": made, "text": text, "user": author} | more


def point(lon, lat):
    return {"type": "Point", "coordinates": [lon, lat]}


def notice(kind, **body):
    return {kind: body}


def tweet_v2(id, user="7", **more):
    made = {"created_at": "2025-06-21T12:00:00.000Z", "author_id": user}
    return {"id": str(id), "text": "Kites over the dunes", **made, **more}


def view(user, key, labels=(), **more):
    author = {"did": f"did:plc:{user}", "handle": f"{user}.example", "labels": list(labels)}
    record = {"text": "The parade", "createdAt": "2025-06-21T11:59:58Z", "embed": IMAGES}
    indexed = "2025-06-21T12:00:00Z"
    return {"uri": uri(user, key), "author": author, "record": record, "indexedAt": indexed} | more


def profile(user, labels, at=ARRIVAL):
    record = {"displayName": user, "labels": {"values": labels}}
    event = commit(user, "self", record, "update", at=at)
    event["commit"]["collection"] = "app.bsky.actor.profile"
    return event


def current(event):
    payload = {"seq": 1, "did": event["did"], "time": "2025-06-21T12:00:00.000000Z"}
    payload |= event.get("commit") or {event["kind"]: event[event["kind"]]}
    return {"$type": "message", "payload": payload}


def ids(reading):
    return reading.items["id"].to_list()


def document(tmp_path, value, **options):
    (path := tmp_path / "reply.json").write_text(json.dumps(value, indent=1))
    return read([path], Settings(**options))


LONG = {
    "full_text": "Fish &amp; chips &lt;3 #Pier",
    "entities": {"urls": [{"url": "https://t.co/a", "expanded_url": "https://news.example/a"}]},
    "extended_entities": {"media": [{"media_url_https": PICTURE, "ext_alt_text": "A gull"}]},
}
TWEETS = [
    tweet(1, text="Fish…", extended_tweet=LONG, coordinates=point(4.85, 45.75), lang="en"),
    tweet(2, 8, "RT @name7: Fish…", retweeted_status=tweet(1, extended_tweet=LONG)),
    tweet(3, 8, in_reply_to_status_id_str="1", quoted_status=tweet(4, text="Unsaid")),
    tweet(4, text="Unsaid"),
    notice("delete", status={"id": 4, "user_id": 7}),
    notice("limit", track=5),
    notice("delete", direct_message={"id": 3, "user_id": 8}),
]


def test_a_stream_of_tweets(tmp_path):
    for reading in (
        batch(*TWEETS),
        read([saved(tmp_path / "a", *TWEETS)]),
        document(tmp_path, TWEETS),
    ):
        first, reply = reading.items.to_dicts()
        assert (first["id"], first["user"], first["reposts"]) == ("1", "7", 1)
        assert (first["title"], first["tags"]) == ("Fish & chips <3 #Pier", "Pier")
        assert (first["url"], first["description"]) == (PICTURE, "A gull")
        assert first["links"] == "https://news.example/a"
        assert (reply["reply_to"], reply["quote_of"]) == ("1", "4")
        assert "Unsaid" not in str(reply)
        [record] = reading.inputs
        assert record.others == {"reposts": 1, "deletes": 1, "superseded": 1, "skipped": 2}
        assert (record.rows, reading.problems.height) == (len(TWEETS), 0)


def test_a_tweet_keeps_what_its_collector_added():
    added = tweet(1, lang="fr", latitude=45.75, longitude=4.85, topic="kites")
    assert batch(added).items.select("lat", "lang", "topic").rows() == [(45.75, "fr", "kites")]
    named = batch(added, columns={"user": "user.screen_name", "tags": "topic"}).items
    assert named.select("user", "tags").rows() == [("name7", "kites")]


def test_the_tweets_of_an_archive(tmp_path):
    own = {k: v for k, v in tweet(1, retweeted=False).items() if k != "user"}
    shared = own | {"id_str": "2", "text": "RT @name8: Hello"}
    tweets = [{"tweet": own | {"coordinates": point("4.85", "45.75")}}, {"tweet": shared}]
    (path := tmp_path / "tweets.js").write_text(f"window.YTD.tweets.part0 = {json.dumps(tweets)}")
    for reading in (read([path]), batch(*tweets)):
        assert reading.items.select("id", "lat", "taken").rows() == [
            ("1", 45.75, datetime(2025, 6, 21, 14))
        ]


REPLY = {
    "data": [
        tweet_v2(1, attachments={"media_keys": ["3_1"]}, geo={"coordinates": point(4.85, 45.75)}),
        tweet_v2(2, "8", referenced_tweets=[{"type": "retweeted", "id": "9"}]),
        tweet_v2(3, "6"),
        tweet_v2(5, edit_history_tweet_ids=["4", "5"]),
        tweet_v2(4, edit_history_tweet_ids=["4"]),
    ],
    "includes": {
        "media": [{"media_key": "3_1", "url": PICTURE}],
        "users": [{"id": "6", "protected": True}],
        "tweets": [tweet_v2(9)],
    },
}


def test_a_reply_of_v2(tmp_path):
    for reading in (batch(REPLY, {"meta": {"result_count": 0}}), document(tmp_path, REPLY)):
        assert reading.items.select("id", "user", "url", "lat", "reposts").rows() == [
            ("1", "7", PICTURE, 45.75, 0),
            ("9", "7", None, None, 1),
            ("5", "7", None, None, 0),
        ]
        assert (reading.inputs[0].others["private"], reading.problems.height) == (1, 0)


def test_a_tweet_with_no_time_has_it_in_its_id():
    bare = {"id": str(86_400_000 << 22), "text": "Hi", "edit_history_tweet_ids": []}
    assert batch({"data": bare}).items["taken"][0] == datetime(2010, 11, 5, 1, 42, 54, 657000)


LEAVING = {
    "delete": (tweet(1), notice("delete", status={"id_str": "1", "user_id_str": "7"})),
    "v2 delete": (tweet(1), {"data": notice("delete", tweet={"id": "1", "author_id": "7"})}),
    "withheld": (tweet(1), notice("status_withheld", id=1, user_id=7)),
    "protected": (tweet(1), tweet(2) | {"user": {"id": 7, "protected": True}}),
    "user_protect": (tweet(1), {"data": notice("user_protect", user={"id": "7"})}),
    "user_withheld": (tweet(1), notice("user_withheld", id=7)),
    "profile": (post("a", 1), profile("a", SHY, ARRIVAL - 1)),
    "current profile": (post("a", 1), current(profile("a", SHY))),
    "view": (post("a", 1), view("a", 2, SHY)),
    "takedown": (post("a", 1), account("a", "takendown")),
}


@pytest.mark.parametrize("kind", LEAVING)
def test_what_leaves_does_so_in_any_order(tmp_path, kind):
    first, second = LEAVING[kind]
    assert ids(batch(first, second)) == ids(batch(second, first)) == []
    assert ids(read([saved(tmp_path / "1", first), saved(tmp_path / "2", second)])) == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["delete", "protected", "profile"])
def test_what_left_a_store_stays_out_and_takes_no_row_of_a_table(tmp_path, kind):
    store = eventlens.Collection(tmp_path / "store")
    table = tmp_path / "photos.csv"
    table.write_text("id,user,taken\n1,ann,2020-01-01 10:00\n20,7,2020-01-01 10:05\n")
    first, second = (saved(tmp_path / f"{n}.jsonl", one) for n, one in enumerate(LEAVING[kind]))
    assert store.add(table, first).counts.items == 3
    for path in (second, first):
        store.add(path)
        assert store.items().select("id", "user").rows() == [("1", "ann"), ("20", "7")]


def test_a_private_account_is_counted_as_such_and_can_be_asked_for():
    records = post("a", 1), repost("a", 2, uri("b", 1)), post("b", 1), profile("a", SHY)
    reading = batch(*records)
    assert reading.items.select("id", "reposts").rows() == [(uri("b", 1), 0)]
    assert reading.inputs[0].others == {"private": 1, "reposts": 1, "skipped": 1}
    assert batch(*records, private_posts=True).items.height == 2


@pytest.mark.slow
@FUZZ
@given(st.lists(st.sampled_from(["post", "private", "public"]), max_size=8), st.randoms())
def test_no_post_shows_that_came_before_its_account_was_last_private(steps, random):
    records, shown, is_private = [], [], False
    for n, step in enumerate(steps):
        if step == "post":
            records.append(post("a", n) | {"time_us": ARRIVAL + n})
            shown += [] if is_private else [uri("a", n)]
        elif is_private != (step == "private"):
            is_private, shown = not is_private, []
            records.append(profile("a", SHY if is_private else [], ARRIVAL + n))
    random.shuffle(records)
    assert sorted(ids(batch(*records))) == shown


def test_places_that_a_user_took_back(tmp_path):
    place = {"full_name": "Lyon", "bounding_box": point(4.85, 45.75)}
    located = [
        tweet(n, user, coordinates=point(4.85, 45.75), place=place)
        for n, user in ((1, 7), (2, 8), (3, 7))
    ]
    scrub = notice("scrub_geo", user_id=7, up_to_status_id=2)
    files = saved(tmp_path / "1", *located), saved(tmp_path / "2", scrub)
    for reading in (batch(scrub, *located), read(files)):
        assert reading.items["lat"].to_list() == [None, 45.75, 45.75]
        assert "Lyon" not in str(reading.items.row(0))


def test_both_forms_of_jetstream_read_alike():
    events = [
        *(post("a", 1, embed=IMAGES), post("a", 2), post("b", 1), repost("c", 1, uri("a", 1))),
        *(commit("a", 2, operation="delete"), account("b", "deleted")),
    ]
    info = {"$type": "message", "payload": {"name": "OutdatedCursor"}}
    wrapped = list(map(current, events))
    for reading in (batch(info, *wrapped), batch(*(one["payload"] for one in wrapped))):
        assert reading.items.equals(batch(*events).items)
        assert (ids(reading), reading.problems.height) == ([uri("a", 1)], 0)


A, B, C = view("a", 1), view("b", 1, labels=[SHY[0] | {"neg": True}]), view("c", 1, SHY)
VIEWS = {
    "search": {"cursor": "3", "posts": [A, B, C]},
    "feed": {"feed": [{"post": A}, {"post": B, "reason": {"by": A["author"]}}, {"post": C}]},
    "thread": {
        "thread": {"post": B, "parent": {"post": A}, "replies": [{"post": C}, {"uri": "x"}]}
    },
    "flat thread": {"thread": [{"uri": one["uri"], "value": {"post": one}} for one in (A, B, C)]},
    "list": [A, B, C],
}


@pytest.mark.parametrize("layout", VIEWS)
def test_views_in_every_layout(tmp_path, layout):
    pages = saved(tmp_path / "pages", VIEWS[layout], VIEWS[layout])
    for reading in (document(tmp_path, VIEWS[layout]), read([pages]), batch(VIEWS[layout])):
        assert sorted(ids(reading)) == [uri("a", 1), uri("b", 1)]
        assert reading.items["url"].str.ends_with("cid1@jpeg").all()
        assert reading.inputs[0].others["private"] and reading.problems.is_empty()


def test_a_labelled_view_has_no_picture():
    labelled = view("a", 1, repostCount=3) | {"labels": [{"val": "graphic-media"}]}
    assert batch(labelled).items.select("url", "reposts").rows() == [(None, 3)]


def test_a_numbered_actor_goes_by_name():
    def note(number, **more):
        id = f"{NUMBERED}/statuses/{10**17 + number}"
        return create(number, id=id, **more) | {"actor": NUMBERED}

    notes = note(1), note(2, url=f"https://one.example/@ana/{10**17 + 2}"), note(3)
    delete = activity("Delete", notes[2]["object"]["id"]) | {"actor": NUMBERED}
    by_api = status(4, account={"url": NUMBERED, "acct": "ana"})
    assert batch(*notes, delete, by_api).items["user"].to_list() == ["ana@one.example"] * 3
    assert batch(note(1, url="https://two.example/@bo/1")).items["user"][0] == NUMBERED


LINK = "https://news.example/a"
HTML = f'<a href="{LINK}">news</a> <a href="https://one.example/tags/a">#<span>a</span></a>'
EMBED = {"record": {"record": {"uri": uri("c", 1)}}, "media": {"external": {"uri": LINK}}}


@pytest.mark.parametrize(
    ("record", "reply_to", "quote_of"),
    [
        (
            post("a", 1, reply={"parent": {"uri": uri("b", 1)}}, embed=EMBED),
            uri("b", 1),
            uri("c", 1),
        ),
        (
            status(1, content=HTML, in_reply_to_id="2", quote={"quoted_status": {"id": "3"}}),
            "mastodon:2",
            "mastodon:3",
        ),
        (
            create(1, content=HTML, inReplyTo=note_uri(2), quote=note_uri(3)),
            f"mastodon:{10**17 + 2}",
            f"mastodon:{10**17 + 3}",
        ),
    ],
)
def test_what_a_post_refers_to(record, reply_to, quote_of):
    found = batch(record).items.select("reply_to", "quote_of", "links").rows()
    assert found == [(reply_to, quote_of, LINK)]


SEEDS = [
    *(*TWEETS, REPLY, *VIEWS.values(), *(second for _, second in LEAVING.values())),
    *(current(post("a", 1, embed=EMBED)), notice("scrub_geo", user_id=7, up_to_status_id=2)),
]


@pytest.mark.slow
@FUZZ
@given(st.data())
def test_damaged_records_cost_only_themselves(data):
    seeds = data.draw(st.lists(st.sampled_from(SEEDS), min_size=1, max_size=6))
    lines = jsonl(*(json.dumps(damaged(data.draw, seed)) for seed in seeds), post("safe", 1))
    reading = read_lines(lines, "feed")
    assert uri("safe", 1) in reading.items["id"]
    assert sum(record.kept for record in reading.inputs) == reading.items.height


def test_a_flickr_reply_without_urls(tmp_path):
    photo = {"id": "51", "server": "65535", "secret": "0a1b", "datetaken": "2020-06-01 10:00:00"}
    photos = [photo, photo | {"id": "52", "url_o": PICTURE}]
    photos.append(photo | {"id": "53", "server": "0", "url_n": PICTURE})
    assert document(tmp_path, {"photos": {"photo": photos}}).items["url"].to_list() == [
        "https://live.staticflickr.com/65535/51_0a1b_z.jpg",
        PICTURE,
        PICTURE,
    ]


SQUARE = [[[4.8, 45.7], [4.9, 45.7], [4.9, 45.8], [4.8, 45.8], [4.8, 45.7]]]


@pytest.mark.parametrize(
    ("fields", "lat", "lon"),
    [
        ({"spot": point(4.85, 45.75)}, 45.75, 4.85),
        ({"geo": point(4.85, 45.75)}, 45.75, 4.85),
        ({"venue": {"site": {"type": "Feature", "geometry": point("-4.85", 45.75)}}}, 45.75, -4.85),
        ({"area": {"type": "Polygon", "coordinates": SQUARE}}, 45.75, 4.85),
        ({"where": {"lng": 4.85, "lat": 45.75}}, 45.75, 4.85),
        ({"latitude": 1, "longitude": 2, "spot": point(4.85, 45.75)}, 1, 2),
        ({"user": {"id": 1, "home": point(4.85, 45.75)}}, None, None),
    ],
)
def test_a_position_under_any_key(tmp_path, fields, lat, lon):
    rows = [{"id": n, "taken": "2021-06-15 18:05", **fields} for n in (1, 2)]
    for reading in (read([saved(tmp_path / "rows", *rows)]), document(tmp_path, rows)):
        assert reading.items.select("lat", "lon").rows() == [(lat, lon)] * 2


def test_a_wide_shape_is_reported():
    line = {"type": "LineString", "coordinates": [[0, 40], [9, 50]]}
    reading = batch({"id": 1, "taken": "2021-06-15 18:05", "route": line})
    assert reading.items["lat"].to_list() == [None]
    assert "degrees wide" in reading.problems["value"][0]


def test_stored_tweets_lose_their_places_for_good(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    located = (tweet(n, coordinates=point(4.85, 45.75)) for n in (1, 3))
    first = saved(tmp_path / "1.jsonl", *located)
    store.add(first)
    for path in (
        saved(tmp_path / "2.jsonl", notice("scrub_geo", user_id=7, up_to_status_id=2)),
        first,
    ):
        store.add(path)
        assert store.items()["lat"].to_list() == [None, 45.75]


def test_an_account_that_is_public_again_is_read_in_later_runs(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    store.add(saved(tmp_path / "1.jsonl", post("z", 1), profile("a", SHY)))
    store.add(saved(tmp_path / "2.jsonl", profile("a", [], ARRIVAL + 1)))
    store.add(saved(tmp_path / "3.jsonl", post("a", 1), post("a", 2) | {"time_us": ARRIVAL + 2}))
    assert store.items()["id"].to_list() == [uri("z", 1), uri("a", 2)]


def test_a_later_run_can_ask_for_a_private_account(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    path = saved(tmp_path / "1.jsonl", post("z", 1), profile("a", SHY), post("a", 1))
    assert [store.add(path, private_posts=asked).counts.items for asked in (False, True)] == [1, 2]
