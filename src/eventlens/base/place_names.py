"""Towns, regions and countries in one table, and the names by which people write of them.

Many names are also words or surnames. A place's name is written about as often as its population
suggests, so one that a language uses far more often mostly means something else there.
"""

import gettext
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

from eventlens.base import geonames
from eventlens.base.gazetteer import LANGUAGES, cached, read_towns, to_points
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import fold, is_unspaced, tokenize

TOWN, REGION, COUNTRY = range(3)
# Smaller towns are not looked for in texts.
LEAST_POPULATION = 5_000
LONGEST_NAME = 4  # In words.
# A place that holds all speakers of a language would be this share of the words that they write.
NAMED_RATE = 0.01
# In a language of other countries, a place is named as if it had this many speakers.
FOREIGN_SPEAKERS = 1e9
FEWEST_SPEAKERS, MOST_SPEAKERS = 5e6, 4e8
# A capital and a region are written about as a town of so many times their population.
CAPITAL, PROVINCE = 4, 0.2
# wordfreq's small lists end at the first frequency. Words that follow each other by chance do so
# at about the second share of the rarer one's frequency.
RAREST, IN_A_ROW = 1e-6, 0.03
# GeoNames lists nicknames and ancient names among a town's others, so they earn less trust.
OTHER_NAME = 0.7
LEAST_TRUST, TRUSTED = 0.02, 0.3
# So many places of one name are kept, and so many of a place's other names are searched.
NAMESAKES, COMMON_NAMES = 4, 4
# Words with which GeoNames says what kind of thing a region is.
_KIND_OF_REGION = (
    r"^(?:City state|State of|Province of|Region of|Canton of) "
    r"| (?:Province|Region|County|District|Governorate|Department|Prefecture|State|Oblast)$"
)


def load_places() -> pl.DataFrame:
    """name, level, the rows of its region and country, lat, lon, extent, population and terms.

    The towns come first, row for row with `load_towns`. `extent` is the mean km of its people
    from its centre, and `terms` are the words of its common names, its region's and its country's.
    """
    return _load()[0]


def load_names() -> pl.DataFrame:
    """key, place and trust, by key. Trust is the share of a name's uses that mean the place.

    A key is the fingerprint of a name's tokens with spaces between them, or with nothing.
    """
    return _load()[1]


@cache
def _load() -> tuple[pl.DataFrame, pl.DataFrame]:
    build = cache(_build)
    return cached("places", lambda: build()[0]), cached("place-names", lambda: build()[1])


def _build() -> tuple[pl.DataFrame, pl.DataFrame]:
    facts = geonames.countries()
    places = _list_places(facts)
    names = _trust_names(_list_names(places), places, facts)
    places = places.with_columns(terms=_list_terms(places, names))
    columns = "name", "level", "region", "country", "lat", "lon", "extent", "population", "terms"
    return places.select(columns), _key_names(names, places)


def _list_places(facts: pl.DataFrame) -> pl.DataFrame:
    towns = read_towns().rename({"latitude": "lat", "longitude": "lon"})
    points = to_points(towns["lat"].to_numpy(), towns["lon"].to_numpy()).astype(np.float64)
    towns = towns.with_columns(
        pl.col("population").clip(1),
        *pl.DataFrame(points, schema=["x", "y", "z"], orient="row"),
        code=pl.col("countrycode") + pl.col("admin1code"),
    )
    listed = (files("eventlens.base") / "regions.tsv").read_bytes()
    regions = pl.read_csv(listed, separator="\t", comment_prefix="#")
    regions = _centres(towns, "countrycode", "code").join(regions, "code").sort("code")
    regions = regions.with_columns(
        pl.col("name").str.replace_all(_KIND_OF_REGION, ""), pl.col("population") * PROVINCE
    )
    lands = _centres(towns, "countrycode").drop("population").join(facts, "countrycode")
    capitals = facts.select("countrycode", name="capital", times=CAPITAL)
    towns = towns.join(capitals, ["countrycode", "name"], "left", maintain_order="left")
    towns = towns.with_columns(pl.col("population") * pl.col("times").fill_null(1), extent=0.0)
    tables = enumerate([towns, regions, lands.sort("countrycode")])
    places = pl.concat(
        [table.with_columns(level=pl.lit(level, pl.Int8)) for level, table in tables],
        how="diagonal_relaxed",
    ).with_columns(place=pl.int_range(pl.len(), dtype=pl.Int32))
    place, level = pl.col("place"), pl.col("level")
    return places.with_columns(
        region=pl.when(level == REGION).then(place).max().over("code"),
        country=pl.when(level == COUNTRY).then(place).max().over("countrycode"),
    )


def _centres(towns: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Of each group of towns: the one nearest to its people's middle, and their extent."""
    people = pl.col("population")

    def mean(value: pl.Expr) -> pl.Expr:
        return (value * people).sum() / people.sum()

    km = pl.sum_horizontal((pl.col(axis) - mean(pl.col(axis)).over(by)) ** 2 for axis in "xyz")
    return (
        towns.with_columns(km=km.sqrt())
        .group_by(by)
        .agg(
            pl.col("lat", "lon").get(pl.col("km").arg_min()),
            people.sum(),
            extent=mean(pl.col("km")),
        )
    )


def _list_names(places: pl.DataFrame) -> pl.DataFrame:
    """place, `words` (a name's tokens, with spaces), and whether that is its `own` name."""
    from babel import Locale

    level = pl.col("level")
    places = places.filter((level != TOWN) | (pl.col("population") >= LEAST_POPULATION))
    towns = places.filter(level == TOWN).select("place", name="names").explode("name")
    # Airport codes.
    towns = towns.filter(~pl.col("name").str.contains("^[A-Z]{2,4}$"))
    translated = [
        pair
        for language in LANGUAGES.split()
        for pair in Locale.parse(language).territories.items()
    ]
    countries = pl.DataFrame(translated, schema=["countrycode", "name"], orient="row").join(
        places.filter(level == COUNTRY).select("countrycode", "place"), "countrycode"
    )
    others = [towns, _translate_regions(places.filter(level == REGION)), countries]
    names = pl.concat(
        [
            places.select("place", "name", own=True),
            *(table.select("place", "name", own=False) for table in others),
        ]
    )
    names = names.select("place", "own", words=_spaced(names["name"])).drop_nulls()
    return names.unique(["place", "words"], keep="first", maintain_order=True)


def _translate_regions(regions: pl.DataFrame) -> pl.DataFrame:
    import pycountry

    catalogues = [
        gettext.translation("iso3166-2", pycountry.LOCALES_DIR, [language], fallback=True)
        for language in LANGUAGES.replace("zh_Hant", "zh_CN").split()
    ]
    rows = [
        (one.code, name)
        for one in pycountry.subdivisions
        for name in {one.name, *(catalogue.gettext(one.name) for catalogue in catalogues)}
    ]
    names = pl.DataFrame(rows, schema=["iso", "name"], orient="row")
    # A second name or a remark may follow in brackets or after a comma.
    names = names.with_columns(pl.col("name").str.replace(r" *[\[(,].*", ""))
    return names.join(regions.select("iso", "place"), "iso")


def _spaced(names: pl.Series) -> pl.Series:
    words = tokenize(names).group_by("row").agg(pl.col("token").str.join(" "))
    return names.clear(len(names)).scatter(words["row"], words["token"])


def _trust_names(names: pl.DataFrame, places: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Add `trust`, and `use`: the name's highest frequency in English or the place's languages."""
    names = names.join(places.select("place", "level", "population", "countrycode"), "place")
    parts = names.select("words").unique().with_columns(word=pl.col("words").str.split(" "))
    parts = parts.with_columns(size=pl.col("word").list.len()).explode("word")
    used = (
        parts.join(_word_frequencies(parts["word"].unique()), "word")
        .group_by("words", "language", "size")
        .agg(pl.len(), pl.min("use"))
        .filter(pl.col("len") == pl.col("size"))
        .with_columns(pl.col("use") * IN_A_ROW ** (pl.col("size") - 1))
    )
    first = facts.group_by(language=pl.col("languages").list.first())
    speakers = first.agg(speakers=pl.sum("population").clip(FEWEST_SPEAKERS, MOST_SPEAKERS))
    spoken = facts.select("countrycode", language="languages", home=True).explode("language")
    use, at_home = pl.col("use"), pl.col("home").is_not_null()
    size = pl.col("speakers").fill_null(FEWEST_SPEAKERS)
    rate = pl.when(at_home).then(NAMED_RATE / size).otherwise(NAMED_RATE / FOREIGN_SPEAKERS)
    meant = pl.min_horizontal(rate * pl.col("population"), use)
    judged = (
        names.join(used, "words")
        .join(speakers, "language", "left")
        .join(spoken.unique(), ["countrycode", "language"], "left")
        .group_by("place", "words")
        .agg(
            use.filter(at_home | (pl.col("language") == "en")).max(),
            trust=((size * meant).sum() / (size * use).sum()).round(3),
        )
    )
    unlisted = NAMED_RATE * pl.col("population") / FOREIGN_SPEAKERS / (RAREST / 2)
    doubt = pl.when(pl.col("own") | (pl.col("level") != TOWN)).then(1).otherwise(OTHER_NAME)
    return names.join(judged, ["place", "words"], "left").with_columns(
        pl.col("use").fill_null(0), trust=pl.col("trust").fill_null(unlisted).clip(0, 1) * doubt
    )


def _word_frequencies(wanted: pl.Series) -> pl.DataFrame:
    """word, language and `use`, for those of the `wanted` words that a language often uses."""
    import wordfreq

    tables = []
    for language, path in wordfreq.available_languages("small").items():
        # List n holds the words whose frequency is 10 to the power of -n / 100.
        bands = pl.Series(wordfreq.read_cBpack(path), dtype=pl.List(pl.String))
        table = bands.to_frame("word").with_columns(use=10 ** (pl.int_range(pl.len()) / -100))
        table = table.explode("word").with_columns(fold(pl.col("word")), language=pl.lit(language))
        tables.append(table)
    found = pl.concat(tables).filter(pl.col("word").is_in(wanted.implode()))
    return found.group_by("word", "language").agg(pl.max("use"))


def _list_terms(places: pl.DataFrame, names: pl.DataFrame) -> pl.Series:
    common = (pl.col("use") >= RAREST / 2) & (pl.col("trust") >= TRUSTED / 3)
    listed = (
        names.filter(pl.col("own") | common)
        .sort("own", "use", "words", descending=True)
        .group_by("place")
        .agg(pl.col("words").head(1 + COMMON_NAMES).str.join(" "))
    )
    own = _spaced(places["name"]).scatter(listed["place"], listed["words"])
    every = pl.concat_str(
        own, own[places["region"]].alias("r"), own[places["country"]].alias("c"),
        separator=" ", ignore_nulls=True,
    )  # fmt: skip
    return pl.select(
        every.str.split(" ").list.unique(maintain_order=True).list.join(" ")
    ).to_series()


def _key_names(names: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    words, level = pl.col("words"), pl.col("level")
    names = names.filter(
        pl.col("trust") >= LEAST_TRUST,
        words.str.len_bytes() >= 4,
        # With no spaces to go by, a town's two characters turn up inside other names.
        ~is_unspaced(words) | (level != TOWN),
        words.str.count_matches(" ") < LONGEST_NAME,
    ).join(places.select("place", "region", "country"), "place")
    # "Mexico" is the country, not its capital, and "Utrecht" the city, not its province.
    names = names.filter((level == COUNTRY) | (level.max().over("words", "country") < COUNTRY))
    names = names.filter((level != REGION) | (level.min().over("words", "region") == REGION))
    names = pl.concat([names, names.with_columns(words.str.replace_all(" ", ""))])
    return (
        names.with_columns(key=fingerprint(names["words"]).value)
        .sort("key", -pl.col("population"), "place", -pl.col("trust"))
        .unique(["key", "place"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("key") < NAMESAKES)
        .select("key", "place", pl.col("trust").cast(pl.Float32))
    )
