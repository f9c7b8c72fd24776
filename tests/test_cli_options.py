from contextlib import suppress

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from eventlens import InputError
from eventlens.cli.options import parse_box, parse_columns
from eventlens.cli.terminal import plain
from eventlens.store.lookup import locate


@given(st.tuples(*[st.floats(-180, 180)] * 4), st.sampled_from([",", ", ", " "]))
def test_a_box_reads_back(box, separator):
    assert parse_box(separator.join(map(str, box))) == box


@given(st.text("0123456789.,- enai"))
def test_any_text_is_a_box_or_a_clear_error(text):
    with suppress(InputError):
        assert len(parse_box(text)) == 4


@given(st.text(min_size=1))
def test_a_column_may_have_any_name(name):
    assert parse_columns([f" Taken={name}"]) == {"taken": name}


@given(st.text("a1:/#. ", min_size=1))
def test_an_id_of_any_shape_is_found_by_its_source(id):
    items = pl.DataFrame({"id": [id, id], "source": ["/x/b.csv", "frame:b.csv"], "path": "p.jpg"})
    assert [locate(items, f"{source}:{id}") for source in ("b.csv", "frame:b.csv")] == [0, 1]


@given(st.text())
def test_plain_text_stays_on_one_line_without_escapes(text):
    assert len(plain(f"a{text}\x1b\x9bz").splitlines()) == 1
    assert not {"\x1b", "\x9b"} & set(plain(f"{text}\x1b\x9b"))
