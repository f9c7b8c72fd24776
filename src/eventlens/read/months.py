"""Month names in other languages than English, from the CLDR data that Babel carries."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

# Languages whose dates are Gregorian as a rule.
_LANGUAGES = (
    "af ar be bg bs ca cs cy da de de_AT el en es es_PE et eu fi fr fr_CA ga gl he hi hr hu hy id"
    " is it ka kk lt lv mk ms nb nl pl pt ro ru sk sl sq sr sr_Latn sv sw tr uk"
)
# As in "le 1er juin", "15 de junio de 2021 a las", "um 18:05 Uhr" and "2021 г. в".
_SMALL_WORDS = "a alle am as d de del den el er h kl klo la las le les m o om ore r uhr um uur"
_FILLERS = {*_SMALL_WORDS.split(), "в", "г", "года", "о", "р", "року", "ч"}
_WORD = re.compile(r"[^\W\d_]+")


def in_english(dates: Iterable[str]) -> list[str | None]:
    """Each date with its month in English and no other word; None if no language explains it.

    "listopad" is October in Croatian and November in Polish: the other dates may tell which.
    """
    texts = [_plain(date) for date in dates]
    words = [tuple(w for w in _WORD.findall(text) if w not in _FILLERS) for text in texts]
    meanings = {some: _meanings(some) for some in set(words) if some}
    explained = [set(found) for found in meanings.values() if found]
    common = set.intersection(*explained) if explained else set()
    results: list[str | None] = []
    for text, some in zip(texts, words, strict=True):
        found = meanings.get(some, {"": ("", "")})
        choices = {found[language] for language in common & found.keys() or found}
        results.append(_replace(text, *choices.pop()) if len(choices) == 1 else None)
    return results


def _replace(text: str, word: str, month: str) -> str:
    before, _, after = text.rpartition(word) if word else ("", "", text)
    parts = f"{_WORD.sub(' ', before)} {month} {_WORD.sub(' ', after)}"
    return " ".join(parts.split()).strip(" ,.-")


def _meanings(words: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """Language -> the word that is its month, and that month. Other words must be weekdays."""
    found = {}
    for language, (months, weekdays) in _names().items():
        others = [word for word in words if word not in weekdays]
        # The Spanish "mar" is both Tuesday and March.
        named = others or [word for word in words if word in months][-1:]
        if not named:
            found[language] = ("", "")
        elif len(named) == 1 and named[0] in months:
            found[language] = (named[0], months[named[0]])
    return found


@cache
def _names() -> dict[str, tuple[dict[str, str], set[str]]]:
    from babel.dates import get_day_names, get_month_names

    names = {}
    for language in _LANGUAGES.split():
        months: dict[str, str] = {}
        weekdays: set[str] = set()
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    months |= dict.fromkeys(_WORD.findall(_plain(name))[-1:], MONTHS[number - 1])
                for name in get_day_names(width, context, language).values():
                    weekdays.update(_WORD.findall(_plain(name)))
        names[language] = months, weekdays
    names["de"][0]["mrz"] = "mar"  # Excel's spelling.
    return names


def _plain(text: str) -> str:
    """Without accents, as people often type them."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if not unicodedata.category(c).startswith("M"))
