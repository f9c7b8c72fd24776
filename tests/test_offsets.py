from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens import InputError
from eventlens.base.offsets import format_offset, parse_offset


@pytest.mark.parametrize("text", ["+1h30m", "1H 30 min", "1.5h", "+01:30", "1h30", "90m", "5400s"])
def test_an_offset_has_many_spellings(text):
    assert parse_offset(text) == 5400 == -parse_offset(f"−{text.lstrip('+')}")


@pytest.mark.parametrize("text", ["", "+", "8", "1y", "1m1h", "+-1h", "9999999d"])
def test_an_unclear_offset_is_refused(text):
    with pytest.raises(InputError):
        parse_offset(text)


@given(st.integers(-(10**10), 10**10))
def test_what_is_shown_can_be_typed_back(seconds):
    assert parse_offset(format_offset(seconds)) == seconds


@given(st.text("0159+-.: dhms"))
def test_any_text_is_an_offset_or_a_clear_error(text):
    with suppress(InputError):
        assert isinstance(parse_offset(text), int)
