"""Words that make poor names. All are folded, as the tokenizer leaves them.

These are what frequencies cannot tell. Words that are merely common are in `frequencies.py`.
"""

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import numpy as np

# They join the words of a phrase, and neither open nor close one.
JOINING = """
    the a an of to in and is are was were be been for on at with by from this that these it its i
    you my our your his her their we they he she me us so as or but not no if has have had will
    would can do does did about into over after during near s t m re ve ll d just what who when
    how why there than then very too im dont am all some out up vs via amp see also
    le la les l un une des du de et en au aux sur dans pour par avec est sont ce cette ces qui que
    qu ou ne pas se sa ses mon ma mes je j il elle nous vous c n y chez sous vers lors depuis
    votre vos nos
    el los las del al con por para una es su lo mi
    di da della delle dei degli dell nel nella alla e per che non sul gli
    der die das den dem ein eine und im von vom mit zu zum zur auf fur ist bei aus
    het een van op voor met o os dos em na um uma com ao och av pa til og w z ve ng sa ang
    и в на с по из к у о за от для не что
""".split()  # noqa: SIM905

# Cameras, apps, filters, files and the chatter of sharing sites: never part of a name.
NOISE = """
    img dsc dscf dscn dscr imgp imag pict cimg mg dcim mvi vid pxl gopr dji wp jpg jpeg png
    tif tiff nef cr dng heic mov untitled unnamed sanstitre screenshot
    edited resized hdr tonemapped photomatix photoshop lightroom gimp picasa hugin
    canon nikon nikkor sony pentax fujifilm leica lumix panasonic minolta ricoh tamron
    zeiss samyang kodak ilford hasselblad mamiya yashica holga lomo lomography gopro eos dslr slr
    usm
    ef efs mm iso powershot coolpix finepix cybershot ixus velvia provia portra ektar trix tmax
    htc cameraphone mobilephone moblog shozu eyefi vsco vscocam snapseed foursquare
    squareformat xproii lofi earlybird amaro lordkelvin inkwell nofilter
    bw nb blackandwhite blackwhite noiretblanc noirblanc monochrome bokeh dof longexposure
    geo lat lon uploaded copyright creativecommons cc ccby
    photooftheday picoftheday explored rt http https www com lol lmao omg
""".split()  # noqa: SIM905
GEAR_PATTERN = (
    r"^(?:iphon|ipad|insta(?:gr|good|mood|daily)|hipstam|geotag|flickr|nikon|nikkor|canon(?:e|p|d|\d)"
    r"|eos|pentax|olympus|fuji[fx]|sony[adn]|sigma|tamron|lumix|kodak|ilford|leica|www|http)"
)
NOISE_PATTERN = "|".join(
    [
        ":",  # a machine tag
        GEAR_PATTERN,
        r"^(?:img|dsc|imag|pict|cimg|mvi|vid|pxl|gopr|photo|image|file|scan|project)[a-z]?\d",
        r"^(?:[a-z]?|[a-z]{2}\d|[a-z]{3,4})\d{3,}[a-z]{0,3}$",
        r"\dmm|^\d+[a-z]{1,2}$|^[dfk]\d\d$|\d[a-z]+\d|\d{5}",
        r"^(?:photo(?:sby|by|credit)|creditphoto|copyright)|photoaward$|^a(?:bigfave|nawesomeshot)$",
        r"^[a-z]{3,}(?:photography|photographie|photographe|photos|fotos|com)$",
    ]
)

# True of too many pictures to tell one occasion from another: a last resort.
VAGUE = """
    photo photos photography photographie photograph photographer foto fotos picture pictures pic
    image images video camera digital film analog argentique square normal color colour couleur
    colors couleurs black white noir blanc day jour city ville town urban street rue travel trip
    voyage europe europa asia africa america world new taken view vue outdoor outdoors exterieur
    interieur portrait people geolocated rise hudson valencia sierra walden hefe nashville sutro
    brannan toaster mayfair fisheye macro panorama photostream tag tags page sam raw scan copy
    copie edit crop olympus fuji sigma nokia mt
    spring summer autumn winter printemps ete automne hiver primavera verano otono invierno
    usa us unitedstates uk unitedkingdom england france francia frankreich frankrijk franca
    frankrike frankrig francja
    french francais germany deutschland allemagne alemania germania italy italia italie italien
    spain espana espagne spanien spagna netherlands nederland holland belgium belgique belgie
    switzerland suisse schweiz austria osterreich portugal brazil brasil canada mexico australia
    japan japon china india russia sweden sverige norway norge poland polska fr fra франция россия
    フランス 法国 法國 日本 中国 프랑스
""".split()  # noqa: SIM905

# The name gives the date already.
CALENDAR = """
    january february march april may june july august september october november december
    jan feb apr jun jul aug sep sept oct nov dec
    janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    januar februar marz juni juli oktober dezember
    monday tuesday wednesday thursday friday saturday sunday
    lundi mardi mercredi jeudi vendredi samedi dimanche
""".split()  # noqa: SIM905

PLAIN, WEAK, DATE, JOINER, NUMBER, JUNK = range(6)
WORTH = (1, 0.15, 0.1, 0, 0, 0)
"""What a word of each kind counts for in a name."""

_KINDS = {
    word: kind
    for kind, listed in ((WEAK, VAGUE), (DATE, CALENDAR), (JOINER, JOINING), (JUNK, NOISE))
    for word in listed
}


def classify(tokens: pl.Series) -> "np.ndarray":
    return tokens.to_frame().select(kind_of(pl.first())).to_series().to_numpy(writable=True)


def kind_of(token: pl.Expr) -> pl.Expr:
    """The kind of a folded token."""
    by_shape = (
        pl.when(token.str.contains(r"^\d+(?:st|nd|rd|th|e|er|eme)?$"))
        .then(NUMBER)
        .when(token.str.contains(NOISE_PATTERN))
        .then(JUNK)
        # The same tag without its year is a term too, and the better one.
        .when(token.str.contains(r"(?:19|20)[0-9]{2}$"))
        .then(WEAK)
        .when(token.str.len_bytes() == 1)
        .then(JOINER)
        .otherwise(PLAIN)
    )
    return token.replace_strict(_KINDS, default=by_shape, return_dtype=pl.Int8)
