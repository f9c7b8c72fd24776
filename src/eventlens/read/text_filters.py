"""The filters on language and words."""

import re
from collections.abc import Sequence

import polars as pl
import polars.selectors as cs

from eventlens.base.errors import InputError
from eventlens.base.text.tokens import UNSPACED, fold, strip_markup
from eventlens.read.model import Reading

_LANGUAGE_COLUMNS = cs.matches(r"(?i)^lang(uage)?s?$")
UNSTATED = "und"  # The standard's code for an undetermined language.
MOST_WORDS = 1_000
_BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}]+"
_EDGE = rf"(?:^|$|[ {UNSPACED}])"


def in_languages(languages: Sequence[str]) -> pl.Expr:
    """True for items that state one of these. `pt` also covers `pt-BR`."""
    codes = [code.lower().replace("_", "-") for code in _listed(languages)]
    for code in codes:
        if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", code):
            raise InputError(f"--language: {code!r} is no language code such as nl or pt-BR")
    stated = pl.concat_str(
        pl.repeat("", pl.len()), _LANGUAGE_COLUMNS.cast(pl.String), separator=" ", ignore_nulls=True
    )
    stated = stated.str.to_lowercase().str.replace_all("_", "-")
    stated = pl.when(stated.str.contains("[a-z]")).then(stated).otherwise(pl.lit(UNSTATED))
    return stated.str.contains(rf"(?:^|[^\w-])(?:{'|'.join(codes)})\b")


def lacks_language(reading: Reading) -> bool:
    """Whether items were left out, and none of them stated a language."""
    is_filtered = reading.items.is_empty() and any(one.filtered for one in reading.inputs)
    return is_filtered and not reading.items.select(_LANGUAGE_COLUMNS).width


def with_words(words: Sequence[str]) -> pl.Expr:
    """True for items whose text or tags hold one of these. A * at an end allows more letters."""
    given = _listed(words)
    if len(given) > MOST_WORDS:
        raise InputError(f"--word: at most {MOST_WORDS:,} can be given")
    folded = pl.select(_plain(pl.lit(pl.Series(given))).str.strip_chars()).to_series()
    patterns = []
    for word, plain in zip(given, folded, strict=True):
        if not plain:
            raise InputError(f"--word: {word!r} has no letter or digit")
        # Scripts that are written without spaces show no word's edge.
        first, last = pl.Series([plain[0], plain[-1]]).str.contains(f"[{UNSPACED}]")
        before = "" if first or word.startswith("*") else _EDGE
        patterns.append(before + plain + ("" if last or word.endswith("*") else _EDGE))
    texts = (_plain(strip_markup(pl.col(name))) for name in ("title", "description", "tags"))
    return pl.any_horizontal(text.str.contains("|".join(patterns)) for text in texts)


def _plain(text: pl.Expr) -> pl.Expr:
    return fold(text).str.replace_all(_BETWEEN_WORDS, " ")


def _listed(given: Sequence[str]) -> list[str]:
    lists = [given] if isinstance(given, str) else given
    return [one.strip() for listed in lists for one in listed.split(",")]
