import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.text.tokens import LONGEST_TOKEN, strip_markup, tokenize, tokenize_tags


def tokens(text, cut=tokenize):
    return cut(pl.Series([text], dtype=pl.String))["token"].to_list()


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fête des Lumières, 2012!", "fete des lumieres 2012"),
        ("STRAẞE Straße Łódź Tromsø", "strasse strasse lodz tromso"),
        ("İSTANBUL Diyarbakır", "istanbul diyarbakir"),
        ("Hà Nội Đà Nẵng", "ha noi da nang"),
        ("ΟΔΟΣ οδός", "οδοσ οδοσ"),
        ("День Победы", "день победы"),
        ("مَهْرَجَان مهـــرجان", "مهرجان مهرجان"),
        ("חֲתֻנָּה", "חתנה"),
        ("שָׁלוֹם", "שלום"),
        ("दिवाली मेला", "दिवाली मेला"),
        ("東京の花火大会", "東京 京の の花 花火 火大 大会"),
        ("ﾗｲﾌﾞ ライブ", "ライ イブ ライ イブ"),
        ("서울 불꽃축제", "서울 불꽃 꽃축 축제"),
        ("ลอยกระทง", "ลอ อย ยก กร ระ ะท ทง"),
        ("iPhone写真2012 桜", "iphone 写真 2012 桜"),
        ("ＴＯＫＹＯ ﬁesta 𝐉𝐚𝐳𝐳", "tokyo fiesta jazz"),
        ("party🎉time ❤️ a\u00a0b\tc\nd", "party time a b c d"),
        ("", ""),
        ("?! …", ""),
    ],
)
def test_tokens_in_every_script_and_form(text, expected, form):
    assert tokens(unicodedata.normalize(form, text)) == expected.split()


@given(st.lists(st.none() | st.text(max_size=12), max_size=5))
def test_a_row_is_tokenized_alone_and_alike_in_both_forms(texts):
    found = tokenize(pl.Series(texts, dtype=pl.String))
    decomposed = [text and unicodedata.normalize("NFD", text) for text in texts]
    assert found.rows() == [(n, t) for n, text in enumerate(decomposed) for t in tokens(text)]


def test_overlong_words_are_left_out_but_unspaced_runs_are_not():
    longest = "a" * LONGEST_TOKEN
    assert tokens(f"{longest} {longest}a") == [longest]
    assert len(tokens("花火" * 100)) == 199


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("Lyon", "lyon"),
        (" Fête des Lumières ", "fetedeslumieres fete des lumieres"),
        ("Hellfest2012", "hellfest2012 hellfest"),
        ("花火大会", "花火大会 花火 火大 大会"),
        ("LastFM:Event=12", "lastfm:event=12"),
        ("***", ""),
    ],
)
def test_tags(tag, expected):
    assert tokens(tag, tokenize_tags) == expected.split()


def test_markup_and_addresses_are_no_words():
    text = '<a href="https://example.org/x">jazz</a>&nbsp;night<br/>HTTP://example.org/y 3 < 4'
    plain = pl.select(strip_markup(pl.lit(text))).item()
    assert tokens(plain) == ["jazz", "night", "3", "4"]
