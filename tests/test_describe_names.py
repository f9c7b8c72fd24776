"""Names and headlines: word frequencies, sentences, posts and trips."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from eventlens.base.text.frequencies import load_dictionary
from eventlens.base.text.sentences import find_sentences, longest_sentences
from eventlens.base.text.tokens import squash
from eventlens.base.text.words import index_words
from eventlens.describe import describe_events
from eventlens.describe.splitting import split_words
from tests.test_describe_events import (
    LYON,
    crowd,
    describe,
    describe_some,
    first,
    later,
    tables,
    what,
)


def posts(*texts, **fields):
    return [{"user": f"person{n}", "title": text, **fields} for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("language", "tag", "expected"),
    [
        ("en", "mothersday", "Mother's Day"),
        ("en", "42ndstreetparade", "42nd Street Parade"),
        ("en", "nightatthemuseum", "Night at the Museum"),
        ("en", "quorbleystreetfestival", "Quorbley Street Festival"),
        ("en", "carpenter", None),
        ("en", "zxqvkjwy", None),
        ("en", "a4", None),
        ("fr", "fetedelamusique", "Fête de la Musique"),
        ("ru", "деньпобеды", "День Победы"),
        ("zh", "校庆倒计时20天", None),
    ],
)
def test_a_tag_is_split_into_the_words_of_its_language(language, tag, expected):
    assert split_words(pl.Series([tag]), load_dictionary((language,))).item() == expected


@given(st.lists(st.lists(st.sampled_from(["snow", "day", "of", "x", "7", "th", "я"]), min_size=1)))
def test_splitting_keeps_every_letter(parts):
    tags = pl.Series(["".join(words)[:64] for words in parts], dtype=pl.String)
    split = split_words(tags, load_dictionary(("en",))).fill_null(tags)
    assert split.to_frame().select(squash(pl.first())).to_series().to_list() == tags.to_list()


def test_a_common_word_of_any_language_names_nothing():
    # Turkish "very" and "for", which are in none of our lists.
    rows = crowd(3, title="çok", tags="için") + crowd(1, title="uçurtma")
    other = later(1, title="bugün bir şey için çok güzel değil ama daha sonra")
    assert what([*rows, other]) == "Uçurtma"


def test_a_few_events_are_named_in_the_languages_of_the_whole():
    rows = crowd(2, tags="lanternfestival,glace") + crowd(2, **later(1, tags="beaujolaisnouveau"))
    rows += [later(n, title="nous sommes tous très heureux avec vous") for n in range(2, 9)]
    rows += crowd(2, **later(9, tags="courseauxescargots"))
    items, members = tables(rows)
    whole, background = describe_events(items, index_words(items), members)
    assert whole["name"][9].startswith("Course aux Escargots")
    alone = describe_some(items, members, [9], background)[0]
    assert_frame_equal(alone.drop("event"), whole[9].drop("event"))


AIRCRAFT = ["Spitfire", "Mustang", "Lancaster", "Dakota", "Vulcan"]


def test_an_air_show_is_not_named_after_one_aircraft():
    others = [later(n + 1, user=f"other{n}", tags="airshow") for n in range(5)]
    photos = [crowd(1, title=name, tags=f"airshow,{name}")[0] for name in AIRCRAFT]
    assert what(photos + others) == "Airshow"


def test_a_title_is_not_cut_inside_a_phrase():
    title = "Young visitors from distant islands get their first taste of Moravian cooking"
    assert not what(crowd(1, title=title)).endswith(("Moravian", "first", "distant"))


FERRY = [
    "Harbour ferry runs aground near Quay Point, no one hurt http://example.org/1",
    "RT @desk: BREAKING: Harbour ferry runs aground near Quay Point #ferry #news",
    "OMG THE FERRY!!! @mate look",
    "Harbour ferry runs aground as the number of passengers stranded rises above...",
    "Passengers wait after harbour ferry runs aground near Quay Point",
    "@desk is that my ferry?",
]


def test_posts_get_a_name_that_says_what_happened_and_a_clean_headline():
    event = first(posts(*FERRY))
    assert event["name"].startswith("Harbour ferry runs aground near Quay Point · ")
    assert event["headline"] in {
        "Harbour ferry runs aground near Quay Point",
        "Harbour ferry runs aground near Quay Point, no one hurt",
        FERRY[4],
    }


def test_a_post_that_was_cut_off_does_not_end_a_name():
    cut = "Flood toll rises above... http://example.org/1"
    assert what(posts(cut, cut, cut, "Flood toll rises above 300")) == "Flood toll rises above 300"


def test_chatter_is_named_by_its_hashtag():
    remarks = [f"{a}{b}ish {b}{a}ous stuff" for a in ("bl", "gr", "sn", "tw") for b in "aeiou"]
    rows = posts(*(f"{remark} #QuizNight" for remark in remarks), tags="QuizNight")
    assert what(rows) == "Quiz Night"


def test_a_lone_post_is_its_own_name_and_headline_and_stays_searchable():
    event = first(posts("Goodness. Our ferry has run aground at Quay Point! http://example.org/1"))
    assert event["name"] == "Our ferry has run aground at Quay Point · 8 Dec 2010"
    assert event["headline"] == "Our ferry has run aground at Quay Point!"
    assert {"goodness", "ferry", "aground", "quay"} <= set(event["terms"].split())


def test_photos_have_no_headline():
    captions = [{"user": "ada", "title": "The old ferry lies aground at Quay Point"}] * 3
    assert first(captions)["headline"] is None
    assert first(crowd(3, title=FERRY[0]))["headline"] is None


def test_a_trip_is_named_for_its_area_or_else_by_its_words():
    rows = crowd(1, tags="regatta", **LYON) + crowd(1, tags="regatta", lat=48.86, lon=2.35)
    rows += crowd(1, **later(1, tags="safari")) + crowd(1, **later(2, tags="picnic", **LYON))
    rows += [later(3), later(4, lat=42.36, lon=-71.06), later(4, lat=41.88, lon=-87.63)]
    items, members = tables(rows)
    trips = pl.Series([True, True, False, True, True])
    names = describe_events(items, index_words(items), members, trips=trips)[0]["name"]
    assert names.str.replace(" · [^·]*$", "").to_list() == [
        "Trip to France",
        "Safari",
        "Picnic · Lyon",
        "Trip",
        "Trip to the United States",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @desk: BREAKING: Bridge closed #news #city http://example.org", ["Bridge closed"]),
        ("Bridge closed in #QuayPoint #news", ["Bridge closed in Quay Point"]),
        ("#Harbour Bridge closed", ["Harbour: Bridge closed"]),
        ("@ada @bo mr. No", ["Mr", "No"]),
        (
            "Dr. Roe &amp; team arrive. 7.5 tonnes lost",
            ["Dr. Roe & team arrive", "7.5 tonnes lost"],
        ),
        ("【#大桥今天关闭#】请绕行。", ["大桥今天关闭", "请绕行"]),
        ("🎉 http://example.org @ada", []),
    ],
)
def test_sentences(text, expected):
    assert find_sentences(pl.Series([text]))["sentence"].to_list() == expected


@pytest.mark.parametrize("fault", ["...", "!", " with @ada today", ' "and', " SO VERY BAD", " for"])
def test_a_fault_makes_a_sentence_less_clean(fault):
    plain = "The harbour bridge is closed to all traffic"
    clean, faulty = find_sentences(pl.Series([plain, plain + fault]))["clean"]
    assert clean == 1 > faulty


PARTS = ["ferry", "Quay", " ", " ", "#", "@", ". ", "...", "http://", "in", "\n", "大桥", ",", "7"]
POST = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=20).map("".join)


@given(st.lists(st.none() | POST, max_size=5))
def test_any_text_gives_sentences_that_are_fit_to_print(texts):
    texts = pl.Series(texts, dtype=pl.String)
    found = find_sentences(texts)
    assert found["clean"].is_between(0, 1).all()
    assert not found["sentence"].str.contains(r"[\p{Cc}#·]|https?://").any()
    longest = longest_sentences(texts, pl.Series(range(len(texts)), dtype=pl.Int64))
    assert set(longest.rows()) <= set(found["row", "sentence"].rows())
    assert set(longest["group"]) == set(found["row"])


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 1), POST), max_size=8), st.randoms(use_true_random=False))
def test_any_posts_in_any_order(drawn, order):
    texts = [(0, "@ada hello"), (1, "@bo hello"), *drawn]
    rows = [{"event": e, "user": f"p{n}", "title": text} for n, (e, text) in enumerate(texts)]
    events = describe(rows)
    assert events["name"].str.contains(r"^[^\s\p{Cc}·][^\p{Cc}]* · ").all()
    assert_frame_equal(events, describe(order.sample(rows, len(rows))), check_exact=True)
