"""Tags, however they are listed, as one comma-joined text."""

import json
from typing import Any

import polars as pl

from eventlens.read.values import each_distinct, patch, starts_with, trimmed

_HASHTAG = r"(?:^|[^\w&/])[#＃]\w*[^\W\d]\w*"
_SAMPLE_SIZE = 10_000
# Where Flickr, Twitter and Mastodon put the word in a tag object.
_TAG_KEYS = ("raw", "_content", "text", "name", "tag")


def read_tags(values: pl.Series, separator: str | None) -> pl.Series:
    text = trimmed(values, is_long=True)
    listed = is_list(text)
    separator = separator or find_separator(_sample(text).filter(~_sample(listed)))
    if separator != ",":
        text = patch(text, ~listed, lambda some: _split(some, separator))
    text = patch(text, listed, _from_lists)
    return patch(text, text.str.contains(", ", literal=True) | starts_with(text, "#"), _tidy)


def is_list(text: pl.Series) -> pl.Series:
    opens = starts_with(text, "[") | starts_with(text, "{")
    return patch(opens, opens, lambda _: text.filter(opens).str.contains(r"[\]}]\s*$"))


def hashtags(texts: pl.Series) -> pl.Series:
    found = texts.str.extract_all(_HASHTAG).list.eval(pl.element().str.extract(r"\w+$", 0))
    return _join(found)


def merge_tags(tags: pl.Series, more: pl.Series) -> pl.Series:
    both = tags + "," + more
    both = patch(both, both.is_not_null(), lambda some: _join(some.str.split(",")))
    return both.fill_null(tags).fill_null(more)


def _sample(values: pl.Series) -> pl.Series:
    return values.gather_every(1 + values.count() // _SAMPLE_SIZE)


def find_separator(text: pl.Series) -> str:
    """One choice for the whole column, so that `new york` alone stays one tag among commas."""
    counts = {mark: float(text.str.contains(mark, literal=True).sum()) for mark in ",;| "}
    # Tags between commas often hold a space; tags between spaces seldom hold a comma.
    counts[" "] /= 20
    return max(counts, key=counts.__getitem__)


def _split(text: pl.Series, separator: str) -> pl.Series:
    joined = text.str.replace_all(separator, ",", literal=True)
    if separator == " ":
        phrases = text.str.contains('"', literal=True)
        words = text.filter(phrases).str.extract_all(r'"[^"]+"|[^\s"]+').list.join(",")
        joined = patch(joined, phrases, lambda _: words.str.replace_all('"', "", literal=True))
    return patch(joined, joined.str.contains(r",[,#]| ,|^,|,$|^$"), _tidy)


def _tidy(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"(?:^|\s*,)[\s,#]*", ",").str.strip_chars(", ").replace("", None)


def _join(lists: pl.Series) -> pl.Series:
    return lists.list.unique(maintain_order=True).list.join(",").replace("", None)


def _from_lists(text: pl.Series) -> pl.Series:
    simple = text.str.contains(r'^\["[^"\\,]+"(?:, ?"[^"\\,]+")*\]$')
    text = patch(text, simple, _from_simple_lists)
    return patch(text, ~simple, lambda some: _tidy(each_distinct(some, _from_list)))


def _from_simple_lists(text: pl.Series) -> pl.Series:
    return text.str.strip_chars("[]").str.replace_many(['", "', '"'], [",", ""], leftmost=True)


def _from_list(text: str) -> str:
    try:
        words = _words(json.loads(text))
    except (ValueError, RecursionError):  # As Python or PostgreSQL prints a list.
        words = [word.strip().strip("'\"") for word in text.strip()[1:-1].split(",")]
    return ",".join(word.replace(",", " ") for word in words).encode(errors="replace").decode()


def _words(value: Any) -> list[str]:
    if isinstance(value, list):
        return [word for element in value for word in _words(element)]
    if isinstance(value, dict):
        return _words(next((value[key] for key in _TAG_KEYS if key in value), None))
    return [] if value is None else [str(value)]
