"""Tags, however they are listed, as one comma-joined text."""

import json
from typing import Any

import polars as pl

from eventlens.read.values import each_distinct, patch, trimmed

_HASHTAG = r"(?:^|[^\w&/])[#＃]\w*[^\W\d]\w*"
# Where Flickr, Twitter and Mastodon put the word in a tag object.
_TAG_KEYS = ("raw", "_content", "text", "name", "tag")


def read_tags(values: pl.Series, separator: str | None) -> pl.Series:
    text = trimmed(values)
    listed = text.str.starts_with("[") | text.str.starts_with("{")
    if listed.any():
        listed &= text.str.ends_with("]") | text.str.ends_with("}")
    separator = separator or _find_separator(text.filter(~listed) if listed.any() else text)
    if separator != ",":
        text = patch(text, ~listed, lambda some: _split(some, separator))
    text = patch(text, listed, _from_lists)
    untidy = text.str.contains(", ", literal=True) | text.str.starts_with("#")
    return patch(text, untidy | text.str.starts_with(",") | text.str.ends_with(","), _tidy)


def hashtags(texts: pl.Series) -> pl.Series:
    found = texts.str.extract_all(_HASHTAG).list.eval(pl.element().str.extract(r"\w+$", 0))
    return _join(found)


def merge_tags(tags: pl.Series, more: pl.Series) -> pl.Series:
    both = tags + "," + more
    both = patch(both, both.is_not_null(), lambda some: _join(some.str.split(",")))
    return both.fill_null(tags).fill_null(more)


def _find_separator(text: pl.Series) -> str:
    """One choice for the whole column, so that `new york` alone stays one tag among commas."""

    def count(separator: str) -> float:
        return float(text.str.contains(separator, literal=True).sum())

    commas = count(",")
    if 2 * commas >= text.count():
        return ","
    # Tags with spaces between them may hold a stray comma; the reverse is common.
    counts = {",": commas, ";": count(";"), "|": count("|"), " ": count(" ") / 20}
    return max(counts, key=counts.__getitem__)


def _split(text: pl.Series, separator: str) -> pl.Series:
    if separator != " ":
        return _tidy(text.str.replace_all(separator, ",", literal=True))
    words = text.str.extract_all(r'"[^"]+"|[^\s"]+').list.join(",")
    return _tidy(words.str.replace_all('"', "", literal=True))


def _tidy(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"(?:^|\s*,)[\s,#]*", ",").str.strip_chars(", ").replace("", None)


def _join(lists: pl.Series) -> pl.Series:
    return lists.list.unique(maintain_order=True).list.join(",").replace("", None)


def _from_lists(text: pl.Series) -> pl.Series:
    simple = text.str.contains(r'^\[\s*(?:"[^"\\,]*"\s*,?\s*)*\]$')
    text = patch(text, simple, lambda some: some.str.strip_chars("[]").str.replace_all('"', ""))
    return _tidy(patch(text, ~simple, lambda some: each_distinct(some, _from_list)))


def _from_list(text: str) -> str:
    try:
        return (
            ",".join(word.replace(",", " ") for word in _words(json.loads(text)))
            .encode(errors="replace")
            .decode()
        )
    except (ValueError, RecursionError):  # As Python or PostgreSQL prints a list.
        return ",".join(word.strip().strip("'\"") for word in text[1:-1].split(","))


def _words(value: Any) -> list[str]:
    if isinstance(value, list):
        return [word for element in value for word in _words(element)]
    if isinstance(value, dict):
        return _words(next((value[key] for key in _TAG_KEYS if key in value), None))
    return [] if value is None else [str(value)]
