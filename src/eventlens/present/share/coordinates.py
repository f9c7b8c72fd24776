"""Find positions that are written in text: degrees in any notation, grid codes and map links."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote_plus

MARK = "[place left out]"

_LABEL = (
    r"(?<![^\W_])(?:geo[:_]?|gps[ _]?)?(?:lat(?:itude?|itudine)?|lon(?:g(?:itude?|itudine)?)?|lng"
    r"|breite(?:ngrad)?|länge(?:ngrad)?|широта|долгота|gps|geo|coord[a-zé]*|koord[a-z]*)(?![^\W\d_])"
    r"|[緯纬経经經]度|[北南][緯纬]|[東东西][経经經]|[위경]도|[북남]위|[동서]경"
)
_LABELS = rf"(?:(?:{_LABEL})[\s\"'.:=/,(\[]{{0,5}}){{1,3}}"
# Not within a longer number, a date or a time of day.
_START = r"(?<!\d)(?<!\d[.:])"
_DECIMAL = r"\d{1,3}[.,]\d+"
_PART = r"\d{1,2}(?:[.,]\d+)?"
_NORTH, _EAST = r"(?:north|south|nord|s[uü]d|[NS])", r"(?:east|west|o?u?est|ost|[EWO])"
_SIDE = rf"(?:{_NORTH}|{_EAST})"
_BEFORE, _AFTER = rf"(?:(?<![^\W\d_]){_SIDE} ?)?", rf"(?: ?{_SIDE}(?![^\W\d_]))?"
_SIGN = r"[-+−–]?"
_GAP = r"[\s,;/|_x&-]{0,5}"
_DEGREES = r"(?:[°º˚度도*]|deg(?:rees?)?|(?-i:[do]))"
_MINUTES = r"(?:['′’‘´`分분]|min(?:utes?)?|m)"
_WORD_END = rf"(?={_SIDE}?(?![^\W\d_]))"
_SECONDS = rf"(?:[\"″”“秒초]|['′’´]{{2}}|sec(?:onds?)?|s{_WORD_END})"
_SEXAGESIMAL = (
    rf"{_START}\d{{1,3}} ?{_DEGREES},? ?"
    rf"(?:{_PART} ?{_MINUTES}(?:,? ?{_PART} ?{_SECONDS}?|(?<![a-z])|{_WORD_END})|\d\d?[.,]\d\d+)"
)
# An angle that needs a label or a side to be one: 45.76, 45 45 38.9, 45:45.6 or 454539.
_ANGLE = r"(?:\d{1,3}(?:[°º]? ?[ :,_°º-]\d\d?){1,2}(?:[.,]\d+)?|\d{1,7}[.,]\d+|\d{4,7})[°º'\"]?"
_PLUS = "[2-9CFGHJMPQRVWX]"
_FORMS = re.compile(
    "|".join(
        [
            rf"(?:{_LABELS})?{_BEFORE}{_SIGN}{_SEXAGESIMAL}{_AFTER}",
            rf"(?:{_LABELS})?{_SIGN}{_START}{_ANGLE},? ?{_NORTH}"
            rf"{_GAP}{_ANGLE},? ?{_EAST}(?![^\W\d_])",
            rf"(?<![^\W_]){_NORTH}[ :]{{0,2}}{_ANGLE}{_GAP}{_EAST}[ :]{{0,2}}{_ANGLE}",
            # Flickr's tags also come with their punctuation removed, as in "geolat4576".
            rf"{_LABELS}{_BEFORE}{_SIGN}(?:{_DECIMAL}[°º]?{_AFTER}"
            rf"(?:{_GAP}{_BEFORE}{_SIGN}{_DECIMAL}[°º]?{_AFTER})?|\d{{5,}}|\d\d? \d\d? {_PART})",
            r"geo(?:lat|lon|long)\d+",
            rf"{_BEFORE}{_SIGN}{_START}\d{{1,3}}[.,]\d\d+ ?[°º](?![CF]){_AFTER}",
            r"[-+]\d\d(?:\d\d){0,2}\.\d+[-+]\d{3}(?:\d\d){0,2}\.\d+(?:[-+][\d.]+)?/?",  # ISO 6709
            rf"{_SIGN}{_START}\d{{1,3}}[.,]\d{{4,}}{_GAP}{_SIGN}\d{{1,3}}[.,]\d\d+",
            # So many decimals, unless they are the year in 06.2021.
            rf"{_BEFORE}{_SIGN}{_START}\d{{1,3}}[.,](?!(?:19|20)\d\d(?!\d))\d{{4,}}{_AFTER}",
            rf"(?<![^\W_])(?:{_PLUS}{{2}}){{2,4}}\+{_PLUS}{{2,7}}(?![^\W_])",
            r"(?<![^\W_])\d\d? ?[C-X] ?\d{6}(?:\.\d+)? ?m?E?"
            r"[ ,/]{1,3}\d{7}(?:\.\d+)?(?: ?m?N\b)?",  # UTM
            r"(?<![^\W_])\d\d?[C-X] ?[A-Z]{2} ?\d{3,5} ?\d{3,5}(?![^\W_])",  # MGRS
            r"\b(?-i:[HNOST][A-HJ-Z]) ?(?:\d{3} \d{3}|\d{4} \d{4}|\d{5} \d{5})\b",  # Britain's grid
            r"(?:geohash|grid ?ref(?:erence)?|locator)[\s:=]{1,3}(?=[a-z ]{0,11}\d)\w{5,12}",
            r"(?:(?<![:/])///|(?:what3words|w3w)[\s:=]{1,3})\w+\.\w+\.\w+",
        ]
    ),
    re.IGNORECASE,
)
# Prices and opening hours look the same, so these count only near the event.
_SHORT_PAIR = re.compile(
    rf"{_SIGN}{_START}(\d{{1,3}}[.,]\d{{2,3}})(?!\d){_GAP}{_SIGN}(\d{{1,3}}[.,]\d\d+)"
)
_FINE_PAIR = re.compile(r"\d\.\d{3}\s*[,;/]\s*[-+−]?\d+\.\d{3}")
_LINK = re.compile(r"(?i)(?:https?://|(?<![\w.-])(?:[\w-]{1,63}\.){1,4}[a-z]{2,6}/)[^\s<>\"]+")
# Their short links and place ids show no numbers.
_MAP = re.compile(
    r"(?i)(?:^|[/.])(?:maps?[./?]|(?:openstreetmap|osm|what3words|w3w|waze|mapy|mapquest|amap"
    r"|geohash|wikimapia|mapillary|osmand|omaps|here|2gis|earth\.google)\.|plus\.codes|g\.page)"
    r"|/geohack|[?&#](?:m?lat|latitude|ll|sll|center|cp|coords?)="
)


@dataclass(frozen=True)
class Censor:
    """Takes coordinates out of text. `near` is the event's latitude and longitude."""

    near: tuple[float, float] | None = None

    def __call__(self, text: str, mark: str = MARK) -> str:
        kept: list[str] = []
        at = 0
        for start, end in sorted(self.spans(text)):
            between = text[at:start]
            if not kept or between.strip(" ,;/|_"):  # A latitude and its longitude get one mark.
                kept += [between, mark]
            at = max(at, end)
        return "".join([*kept, text[at:]])

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        text = _narrow(text)
        yield from (found.span() for found in _FORMS.finditer(text))
        yield from (found.span() for found in _SHORT_PAIR.finditer(text) if self._is_place(found))
        for link in _LINK.finditer(text):
            address = unquote_plus(link[0])
            pairs = _SHORT_PAIR.finditer(address)
            if _MAP.search(address) or _FORMS.search(address) or any(map(self._is_place, pairs)):
                yield link.span()

    def finds(self, text: str) -> bool:
        return any(self.spans(text))

    def quoting(self, text: str, sources: Iterable[str]) -> str:
        """For a name or tag made from `sources`, which may hold a mere piece of a position."""
        text = self(text, "")
        if pieces := list(re.finditer(r"\w*\d\w*(?:[\W_]{1,3}\w*\d\w*)*", text)):
            written = " ".join(_bare(s[a:b]) for s in sources for a, b in self.spans(s))
            for piece in reversed(pieces):
                bare = _bare(piece[0])
                if len(bare) > 3 and bare in written and not re.fullmatch(r"(19|20)\d\d", bare):
                    text = text[: piece.start()] + text[piece.end() :]
        return text

    def _is_place(self, pair: re.Match[str]) -> bool:
        if _FINE_PAIR.search(pair[0]):
            return True
        numbers = sorted(float(number.replace(",", ".")) for number in pair.groups())
        if not self.near:
            return bool(re.fullmatch(r"\S+\.\d+, ?\S+\.\d+", pair[0])) and numbers[0] <= 90
        return all(
            abs(a - b) < 1 for a, b in zip(numbers, sorted(map(abs, self.near)), strict=True)
        )


def _narrow(text: str) -> str:
    """Full-width signs and odd spaces as ASCII, letter for letter, so that spans still fit."""
    return re.sub(r"[\uff01-\uff5e\xa0\u2000-\u200a\u202f\u3000]", _plain, text)


def _plain(letter: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", letter[0])


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
