import io
import json
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import eventlens
from eventlens.base.errors import InputError
from eventlens.base.settings import Limits, Settings
from eventlens.read import read, read_lines
from eventlens.read.streams.mastodon import plain_text

NOON = datetime(2025, 6, 21, 12)
ARRIVAL = int(NOON.replace(tzinfo=UTC).timestamp() * 1e6)
PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
ACTOR = "https://one.example/users/ana"
FUZZ = settings(max_examples=120, deadline=None, derandomize=True)


def uri(user, key):
    return f"at://did:plc:{user}/app.bsky.feed.post/{key}"


def commit(user, key, record=None, operation="create", collection="post", at=ARRIVAL):
    body = {"operation": operation, "collection": f"app.bsky.feed.{collection}", "rkey": str(key)}
    body |= {"record": record} if record else {}
    return {"did": f"did:plc:{user}", "time_us": at, "kind": "commit", "commit": body}


def post(user, key, text="The parade is crossing the old bridge", operation="create", **more):
    return commit(
        user, key, {"text": text, "createdAt": "2025-06-21T11:59:58.000Z", **more}, operation
    )


def repost(user, key, of):
    return commit(user, key, {"subject": {"uri": of, "cid": "c"}}, collection="repost")


def account(user, state):
    body = {"active": False, "status": state}
    return {"did": f"did:plc:{user}", "time_us": ARRIVAL, "kind": "account", "account": body}


def status(id, user="ana", **more):
    return {
        "id": str(id),
        "created_at": "2025-06-21T12:00:00.000Z",
        "visibility": "public",
        "content": "<p>The parade is crossing the old bridge</p>",
        "account": {"id": "7", "acct": user, "url": f"https://one.example/@{user}"},
        "reblog": None,
        **more,
    }


def event(name, payload):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return {"stream": ["public"], "event": name, "payload": text}


def note_uri(number):
    return f"{ACTOR}/statuses/{10**17 + number}"


def activity(type, object, to=PUBLIC):
    return {"type": type, "actor": ACTOR, "to": [to], "cc": [], "object": object}


def create(number, to=PUBLIC, **more):
    note = {"id": note_uri(number), "type": "Note", "published": "2025-06-21T12:00:00Z"}
    return activity("Create", note | {"content": "<p>Hello</p>", "to": [to], **more}, to)


def jsonl(*records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records).encode()


def batch(*records, **options):
    return read_lines(jsonl(*records), "feed", 1, Settings(**options))


def saved(path, *records):
    path.write_bytes(jsonl(*records))
    return path


IMAGES = {"images": [{"alt": "A drummer", "image": {"ref": {"$link": "cid1"}}}, {"alt": "Flags"}]}
FACETS = [{"features": [{"tag": "parade"}, {"uri": "https://x.example"}]}]


def test_a_bluesky_post():
    [item] = batch(
        post("a", 1, "Here", facets=FACETS, tags=["June"], embed=IMAGES)
    ).items.to_dicts()
    assert (item["id"], item["user"], item["title"]) == (uri("a", 1), "did:plc:a", "Here")
    assert (item["tags"], item["description"]) == ("parade,June", "A drummer\nFlags")
    assert item["url"].endswith("/did:plc:a/cid1@jpeg")
    assert (item["utc_offset"], item["uploaded"], item["arrived"]) == (0, None, NOON)


@pytest.mark.parametrize(
    ("embed", "description"),
    [
        ({"video": {"ref": {"$link": "v"}}, "alt": "A clip"}, "A clip"),
        ({"record": {"record": {"uri": "q"}}, "media": IMAGES}, "A drummer\nFlags"),
        ({"record": {"record": {"uri": "q"}}, "media": {"video": {}, "alt": "A clip"}}, "A clip"),
        ({"external": {"uri": "https://x.example", "title": "News"}}, None),
    ],
)
def test_alt_texts(embed, description):
    assert batch(post("a", 1, embed=embed)).items["description"].to_list() == [description]


@pytest.mark.parametrize(
    ("stated", "taken"),
    [
        ("2025-06-21T13:30:00.123456789+02:00", datetime(2025, 6, 21, 11, 30, 0, 123456)),
        ("2014-03-01T08:00:00Z", datetime(2014, 3, 1, 8)),
        *[(false, NOON) for false in ("2099-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "now", None)],
    ],
)
def test_a_false_time_gives_way_to_the_arrival(stated, taken):
    assert batch(post("a", 1, createdAt=stated)).items["taken"].to_list() == [taken]


JETSTREAM = [
    *(post("a", 1), post("a", 1, "Edited", "update"), post("a", 2), post("b", 1), post("c", 1)),
    *(repost(user, key, uri("a", 1)) for user, key in ["b1", "c1", "c2", "d1", "e1"]),
    repost("c", 3, uri("z", 9)),
    commit("e", 1, operation="delete", collection="repost"),
    commit("a", 2, operation="delete"),
    *(account("b", "deleted"), account("c", "deactivated")),
    commit("a", 5, {"subject": {"uri": uri("c", 1)}}, collection="like"),
    {"did": "did:plc:a", "time_us": ARRIVAL, "kind": "identity", "identity": {"handle": "a"}},
]


def test_edits_reposts_and_deletes_apply_in_order(tmp_path):
    for reading in (batch(*JETSTREAM), read([saved(tmp_path / "feed", *JETSTREAM)])):
        assert reading.items.select("id", "reposts").rows() == [(uri("a", 1), 2), (uri("c", 1), 0)]
        assert reading.items["title"][0] == "Edited"
        assert reading.deleted.rows() == [
            (uri("a", 2), "did:plc:a", ARRIVAL),
            (None, "did:plc:b", ARRIVAL),
        ]
        assert (uri("z", 9), "did:plc:c") in reading.reposts.rows()
        [record] = reading.inputs
        assert record.others == {"reposts": 6, "deletes": 3, "superseded": 3, "skipped": 3}
        assert (record.rows, reading.problems.height) == (len(JETSTREAM), 0)


def test_files_of_one_run_apply_to_each_other(tmp_path):
    first = saved(tmp_path / "1", post("a", 1), post("a", 2), repost("b", 1, uri("a", 1)))
    second = saved(tmp_path / "2", commit("a", 2, operation="delete"), repost("c", 1, uri("a", 1)))
    reading = read([second, first])
    assert reading.items.select("id", "reposts").rows() == [(uri("a", 1), 2)]
    assert [record.kept for record in reading.inputs] == [0, 1]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One<br />two</p><p>thrée &amp; &lt;b&gt;</p>", "One\ntwo\nthrée & <b>"),
        ('<a href="x">#<span>Parade</span></a> @<span>bo</span>', "#Parade @bo"),
        ("<script>x()</script>bare", "bare"),
        ("<!-- only -->", ""),
    ],
)
def test_html_becomes_text(html, text):
    assert plain_text(html) == text


MEDIA = [{"type": "image", "url": "https://one.example/1.jpg", "description": "A drummer"}]
STATUSES = [
    status(1, spoiler_text="Loud", tags=[{"name": "parade"}], media_attachments=MEDIA),
    status(2, "bo", content="", reblog=status(9, "cy", reblogs_count=0)),
    status(3, visibility="private"),
    status(4, visibility="direct"),
    status(5, visibility="unlisted", reblogs_count=40, sensitive=True, media_attachments=MEDIA),
]
LAYOUTS = {
    "array": json.dumps(STATUSES).encode(),
    "indented": json.dumps(STATUSES, indent=2).encode(),
    "search": json.dumps({"accounts": [], "statuses": STATUSES, "hashtags": []}).encode(),
    "pages": jsonl(STATUSES[:2], STATUSES[2:]),
    "lines": jsonl(*STATUSES),
    "websocket": jsonl(*(event("update", one) for one in STATUSES)),
    "http": jsonl(":)", *(f"event: update\ndata: {json.dumps(one)}\n" for one in STATUSES)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_statuses_in_every_layout(tmp_path, layout):
    (path := tmp_path / "toots").write_bytes(LAYOUTS[layout])
    reading = read([path])
    assert reading.items.select("id", "user", "description", "tags", "url", "reposts").rows() == [
        ("mastodon:1", "ana@one.example", "Loud\nA drummer", "parade", MEDIA[0]["url"], 0),
        ("mastodon:9", "cy@one.example", None, None, None, 1),
        ("mastodon:5", "ana@one.example", "A drummer", None, None, 40),
    ]
    assert (reading.inputs[0].others, reading.problems.height) == ({"reposts": 1, "private": 2}, 0)
    assert read([path], Settings(private_posts=True)).items.height == 5


def test_streaming_events():
    edit = status(1, content="Edited", edited_at="2025-06-21T12:05:00Z")
    reading = batch(
        *(event("update", status(2)), event("status.update", edit), event("update", status(1))),
        *(event("delete", "2"), event("announcement.delete", "1"), ":thump", "data: 3"),
        *("event: announcement.delete", "data: 1"),
    )
    assert reading.items.select("id", "title").rows() == [("mastodon:1", "Edited")]
    assert reading.deleted["id"].to_list() == ["mastodon:2", "mastodon:3"]


OUTBOX = [
    create(
        1,
        summary="Loud",
        tag=[{"type": "Hashtag", "name": "#June"}, {"type": "Mention", "name": "@bo"}],
    ),
    *(create(2, f"{ACTOR}/followers"), create(3, "https://two.example/users/bo"), create(4)),
    activity("Announce", note_uri(1)),
    activity("Delete", {"id": note_uri(4), "type": "Tombstone"}),
]


@pytest.mark.parametrize("name", ["export/outbox.json", "export", "export.zip", "export.tar.gz"])
def test_an_outbox_alone_or_in_its_export(tmp_path, name):
    outbox = {"@context": ["a", {}] * 9, "id": "outbox.json", "orderedItems": OUTBOX}
    Image.new("RGB", (64, 64)).save(picture := io.BytesIO(), "JPEG")
    files = {"outbox.json": json.dumps(outbox).encode(), "actor.json": b"{}"}
    files |= dict.fromkeys(["avatar.jpg", "media_attachments/files/1.jpg"], picture.getvalue())
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for member, data in files.items():
            archive.writestr(member, data)
        archive.extractall(tmp_path / "export")
    with tarfile.open(tmp_path / "export.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "export", ".")
    reading = read([tmp_path / name])
    assert reading.items.select("id", "user", "title", "description", "tags", "reposts").rows() == [
        (f"mastodon:{10**17 + 1}", "ana@one.example", "Hello", "Loud", "June", 1)
    ]
    assert reading.inputs[0].others == {"private": 2, "reposts": 1, "deletes": 1, "superseded": 1}


PLAIN = {"id": "p", "user": "u", "taken": "2025-06-21 12:00", "title": "First"}


@pytest.mark.parametrize(
    "bad",
    [
        *(
            '{"did": "x", "time_',
            "7",
            "[1]",
            "{}",
            "x^ BZh",
            '{"a":' * 100_000,
            {"title": "No time"},
        ),
        *({"stat": "fail"}, {str(n): n for n in range(6000)}, commit("a", 1), post("a", 1, text=5)),
        *(
            status(1, created_at="soon"),
            event("update", "{"),
            event("delete", ""),
            create(1, published=None),
        ),
    ],
    ids=lambda bad: str(bad)[:20],
)
def test_a_bad_line_is_one_problem(bad):
    reading = read_lines(jsonl(post("a", 7), bad, PLAIN), "feed", 100, Settings())
    assert sorted(reading.items["id"]) == [uri("a", 7), "p"]
    assert reading.problems.select("file", "line", "kept").rows() == [("feed", 101, False)]
    assert batch(bad).problems.height == 1


def test_plain_lines_update_and_never_stop_a_batch():
    lines = jsonl(PLAIN, PLAIN | {"title": "Second"}, PLAIN | {"id": "q", "taken": "01/02/2012"})
    reading = read_lines(lines, "feed", 11)
    assert reading.items.select("id", "title").rows() == [("p", "Second"), ("q", "First")]
    assert reading.problems["line"].to_list() == [13]
    assert batch().items.is_empty()


def test_a_source_that_needs_an_option_says_so_at_its_start():
    with pytest.raises(InputError, match="--column taken"):
        batch({"shot": "early"}, {"shot": "late"})


def test_a_bad_status_spares_the_rest_of_its_page():
    reading = batch([status(1, created_at="soon"), 5, status(2)])
    assert (reading.items["id"].to_list(), reading.problems.height) == (["mastodon:2"], 2)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=8)
    | st.sampled_from(
        ["\ud83d", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "</body></html>"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)
SEEDS = [
    *JETSTREAM[4:],
    post("a", 1, facets=FACETS, embed={"media": IMAGES}),
    *STATUSES,
    *OUTBOX,
    PLAIN,
]


def damaged(draw, value):
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 5)) == 5:
        return draw(VALUES)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = damaged(draw, value[key])
    return copy


@pytest.mark.slow
@FUZZ
@given(st.data())
def test_damaged_records_cost_only_themselves(data):
    seeds = data.draw(st.lists(st.sampled_from(SEEDS), min_size=1, max_size=6))
    lines = jsonl(*(json.dumps(damaged(data.draw, seed)) for seed in seeds))
    cut = data.draw(st.integers(0, len(lines)))
    noise = data.draw(st.binary(max_size=4))
    reading = read_lines(lines[:cut] + noise + lines[cut:] + b"\n" + jsonl(post("safe", 1)), "feed")
    assert uri("safe", 1) in reading.items["id"]
    assert sum(record.kept for record in reading.inputs) == reading.items.height
    assert reading.items.to_dicts()


@FUZZ
@given(
    st.lists(
        st.sampled_from(["<p>", "</p>", "<br", "</html>", "<!--", "&#0;", "<script>"]) | st.text()
    )
)
def test_any_html_gives_text(parts):
    assert plain_text("start " + "".join(parts)).startswith("start")


def test_a_file_of_only_bad_lines_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 1: Expected `object`"):
        read([saved(tmp_path / "feed", commit("a", 1))])


def test_the_detector_sees_no_camera_in_them(tmp_path):
    from eventlens.base.text.words import index_words
    from eventlens.detection.tracks import lay_tracks

    feeds = saved(tmp_path / "a", post("a", 1, embed=IMAGES)), saved(tmp_path / "b", *STATUSES)
    items = read(feeds, Settings(timezone="Europe/Paris")).items
    assert lay_tracks(items, index_words(items), True).table["camera"].to_list() == [False] * 4


def test_the_summary_prefers_the_reposted(tmp_path):
    texts = ["alpha beta gamma", "delta epsilon zeta", "theta iota kappa"]
    posts = [post(f"u{n}", 1, f"parade {text}") for n, text in enumerate(texts)]
    for n in range(3):
        reposts = [repost(f"fan{fan}", 1, uri(f"u{n}", 1)) for fan in range(50)]
        path = saved(tmp_path / "feed", *posts, *reposts)
        for method in ("auto", "certh2015"):
            assert eventlens.summarize(path, 1, method=method) == [uri(f"u{n}", 1)]


def crowd(make):
    return [make(n, f"The parade is crossing the old bridge with {n} drummers") for n in range(12)]


def test_later_files_delete_and_repost_stored_bluesky_posts(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    posts = crowd(lambda n, text: post(f"u{n}", 1, text))
    first = saved(tmp_path / "1.jsonl", *posts, repost("x", 1, uri("u0", 1)))
    later = saved(
        tmp_path / "2.jsonl",
        *(repost("x", 2, uri("u0", 1)), repost("y", 1, uri("u0", 1))),
        *(commit("u1", 1, operation="delete"), account("u2", "deleted")),
    )
    for path, items, reposts in [(first, 12, 1), (later, 10, 2)]:
        store.add(path)
        again = store.add(path).counts
        assert (again.items, again.added, again.updated, again.removed) == (items, 0, 0, 0)
        assert dict(store.items().select("id", "reposts").rows())[uri("u0", 1)] == reposts
    assert not {uri("u1", 1), uri("u2", 1)} & set(store.items()["id"])


def test_later_files_edit_delete_and_boost_stored_statuses(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    statuses = crowd(lambda n, text: status(n, f"u{n}", content=text))
    store.add(saved(tmp_path / "1.json", statuses))
    boost, edit = status(99, "x", reblog=statuses[0]), statuses[2] | {"content": "Edited"}
    events = event("update", boost), event("delete", "1"), event("status.update", edit)
    store.add(saved(tmp_path / "2.jsonl", *events))
    items = {item["id"]: item for item in store.items().to_dicts()}
    assert store.items().height == 11
    assert "mastodon:1" not in items
    assert (items["mastodon:0"]["reposts"], items["mastodon:2"]["title"]) == (1, "Edited")


DELETES = {
    "post": (post("a", 1), commit("a", 1, operation="delete")),
    "account": (post("a", 1), account("a", "deleted")),
    "status": (status(1), event("delete", "1")),
    "note": (create(1), activity("Delete", note_uri(1))),
    "actor": (create(1), activity("Delete", ACTOR)),
}


@pytest.mark.slow
@pytest.mark.parametrize("order", ["post, delete, post", "delete, post", "delete post"])
@pytest.mark.parametrize("kind", DELETES)
def test_a_delete_lasts(tmp_path, kind, order):
    store = eventlens.Collection(tmp_path / "store")
    records = dict(zip(("post", "delete"), DELETES[kind], strict=True))
    for names in order.split(", "):
        store.add(saved(tmp_path / "feed.jsonl", post("z", 1), *map(records.get, names.split())))
    assert store.items()["id"].to_list() == [uri("z", 1)]


@pytest.mark.parametrize("kind", ["post", "account"])
def test_what_bluesky_sends_after_a_delete_is_new(tmp_path, kind):
    store = eventlens.Collection(tmp_path / "store")
    old = saved(tmp_path / "1.jsonl", post("z", 1), *DELETES[kind])
    new = saved(tmp_path / "2.jsonl", post("a", 1, "Back") | {"time_us": ARRIVAL + 1})
    assert sorted(read([new, old]).items["id"]) == [uri("a", 1), uri("z", 1)]
    for path in (old, new, old, saved(tmp_path / "3.jsonl", DELETES[kind][0])):
        store.add(path)
    assert store.items().select("id", "title").rows()[1:] == [(uri("a", 1), "Back")]


def test_a_deleted_account_leaves_no_name(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    store.add(saved(tmp_path / "1.jsonl", post("z", 1), account("gone", "deleted")))
    old = saved(tmp_path / "2.jsonl", post("y", 1), post("gone", 1), repost("gone", 2, uri("z", 1)))
    store.add(old)
    assert store.items().select("id", "reposts").rows() == [(uri("z", 1), 0), (uri("y", 1), 0)]
    assert not any(b"plc:gone" in path.read_bytes() for path in store.store.glob("eventlens.db*"))


def test_nobody_deletes_the_post_of_another(tmp_path):
    store = eventlens.Collection(tmp_path / "store")
    forged = activity("Delete", note_uri(1)) | {"actor": "https://two.example/users/bo"}
    store.add(saved(tmp_path / "1.jsonl", post("z", 1), forged))
    assert store.add(saved(tmp_path / "2.jsonl", create(1), forged)).counts.added == 1


def test_a_delete_lasts_in_a_watched_store_that_detects_in_windows(tmp_path):
    store = eventlens.Collection(tmp_path / "store", limits=Limits(window_items=5))
    posts = crowd(lambda n, text: post(f"u{n}", 1, text))
    deletes = [commit("u1", 1, operation="delete"), account("u2", "deleted")]
    for number, records in enumerate([posts, deletes, posts]):
        list(store.watch(saved(tmp_path / f"{number}.jsonl", *records), once=True))
    assert store.items()["id"].to_list() == [uri(f"u{n}", 1) for n in (0, *range(3, 12))]
