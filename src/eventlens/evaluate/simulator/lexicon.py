"""The words of simulated worlds."""

import polars as pl

from eventlens.evaluate.simulator.dice import Dice


def _words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


# Things that people photograph on any day, the most common first.
EVERYDAY = _words("""
    street night city architecture sky light art people river sunset portrait blue nature urban
    water bridge building travel red park tree music clouds green church reflection flower food
    graffiti summer garden white black sun car window old colour shadow family friends tower sign
    spring train bike dog cat wall statue museum morning rain market yellow boat door bird station
    square coffee view skyline macro road lights evening lake fountain stairs glass house leaves
    beach tram bus cafe shop roof fog mural panorama silhouette orange pink lamp bench clock
    harbour crowd live party dance girl boy man woman child smile beer wine cake lunch dinner
    abstract pattern texture lines stone metal wood brick rust neon mirror alley corner facade
    balcony dome arch column gate fence path hill field forest grass rose tulip bee butterfly duck
    swan pigeon horse moon storm rainbow dawn dusk puddle umbrella hat shoes book poster toy
    kitchen bread fruit tea pizza taxi metro airport crane factory ruin castle canal pier sand wave
""")
GEAR = _words("""
    canon nikon iphone bw hdr sony photography blackandwhite 50mm film bokeh fujifilm 365
    streetphotography geotagged olympus pentax lightroom raw analog 35mm leica dslr longexposure
""")
DEVICES = _words("""
    Apple_iPhone_13 Canon_EOS_R6 Nikon_D750 Sony_ILCE-7M3 Apple_iPhone_15 Google_Pixel_7
    Canon_EOS_80D Fujifilm_X-T4 Nikon_Z_6 Samsung_SM-G991B Olympus_E-M10 Pentax_K-70 Ricoh_GR_III
""")
FILE_PREFIXES = ["IMG_", "DSC_", "DSC0", "P101", "DSCF", "_MG_", "DSCN"]
BOILERPLATE = [
    "All rights reserved. Please ask before using any of my pictures. Photo by {}",
    "Thanks for your visits, comments and faves! More in the albums of {}",
    'Prints and more work on <a href="https://example.org/{}">my website</a>',
    "Copyright {}. Free to share with credit and a link back to this page.",
    "Best viewed large on black. Follow {} for a new picture every day.",
]
APP_POSTS = [
    "My week in numbers: {} new followers, see yours at",
    "I just finished a {} minute run with my tracker",
    "I added {} videos to my favourites playlist",
]
FILLER = _words("""
    the a of to in and is for on at with this that it i you my so just was are be have not but
    we they all what from about out up now like new get one will can no more today time good
    people who how when day love know see going really think still got back great after over
    lol right want need much here some never why last first news watch make say best well omg
    look again always please thanks everyone tonight happy ever thing wow big bad week home work
""")
QUALITIES = _words("""
    Harbour Riverside Lantern Midsummer Northern Golden Silver Velvet Copper Amber Crimson Indigo
    Emerald Willow Maple Cedar Juniper Orchard Meadow Lakeside Hilltop Seaside Twilight Moonlight
    Starlight Sunrise Electric Paper Wild Royal Grand Little Hidden Painted Flying Rolling Ivory
    Scarlet Cobalt Saffron Jasmine Magnolia Linden Heron Falcon Otter Compass Anchor Beacon Aurora
    Horizon Canyon Prairie Island Granite Marble Crystal Ember Thistle Clover Bramble Mosaic
""")
CREATURES = _words("""
    Foxes Owls Wolves Sparrows Tigers Pilots Sailors Giants Comets Ravens Lions Kites Engines
    Mirrors Strangers Rivers Bells Arrows Badgers Dolphins Rockets Hornets Pirates Rangers Moths
""")
VENUES = _words("""
    Hall Park Arena Theatre Square Gardens Stadium Club Gallery Quay Pavilion Common Warehouse Yard
""")
LANDMARKS = _words("Cathedral Tower Bridge Palace Museum Castle Basilica Fountain")
OUTINGS = _words("""
    Walk Birthday Picnic Dinner Bike_Ride Barbecue Photo_Walk Brunch Hike Wedding Housewarming
    Graduation Boat_Trip Reunion Portrait_Session Farewell_Party Zoo_Visit Game_Night Road_Trip
""")
CELEBRATIONS = _words("Birthday Wedding Housewarming Graduation Reunion Farewell_Party")
# How a public event's name ends, its usual hour, its type, and words that go with it.
THEMES = [
    ("Jazz Festival", 18, "concert", "jazz music saxophone stage live band"),
    ("Folk Festival", 16, "concert", "folk music fiddle stage singer crowd"),
    ("Light Festival", 20, "other", "lights night projection installation art colour"),
    ("Film Festival", 17, "other", "cinema film premiere director screening audience"),
    ("Food Fair", 11, "other", "food market chef tasting stall wine"),
    ("Book Fair", 10, "exhibition", "book author reading signing publisher stall"),
    ("Marathon", 8, "sports", "running race runners finish sport medal"),
    ("Regatta", 10, "sports", "boat sailing race water rowing crew"),
    ("Cycle Race", 11, "sports", "bike cycling race peloton sport sprint"),
    ("Carnival", 13, "other", "parade costume dance mask drums street"),
    ("Parade", 12, "other", "parade float street crowd flags band"),
    ("Climate March", 13, "protest", "protest march banner demonstration crowd placard"),
    ("Fireworks", 21, "other", "fireworks night sky sparks crowd display"),
    ("Design Conference", 9, "conference", "conference talk speaker keynote workshop slides"),
    ("Science Forum", 9, "conference", "conference lecture panel research speaker poster"),
    ("Art Show", 17, "exhibition", "exhibition art opening painting gallery artist"),
    ("Fashion Show", 18, "fashion", "fashion runway model catwalk dress designer"),
    ("Dance Night", 20, "theater_dance", "dance ballet stage performance dancer theatre"),
    ("Motor Show", 10, "exhibition", "car classic engine vintage chrome show"),
    ("Comic Convention", 10, "other", "cosplay costume comic convention anime fans"),
    ("", 20, "concert", "concert live music gig band guitar"),
    ("", 15, "sports", "football match sport goal team fans"),
]
CONCERT, MATCH = len(THEMES) - 2, len(THEMES) - 1

_OPENINGS = _words("""
    al bel bran cal cor dal dun el fal fen gal glen hal har is kel kin lan lin mal mar mel nor
    or pel quin ral ros sal sel tal tor ul val ver wen wil yar zel ash bir cas dor ed far
""")
_MIDDLES = ["", *_words("a e i o u an en in ar er or el is am ev ov id ad um et")]
_ENDINGS = _words("""
    by ton wick ford mont dale mere na ra lia via do lo ro ria nia ley more vale stead ven dor
    mar sa ta ka line rose wood holm berg lund gate well ris nox tis zo mi co
""")
# Matches an invented word: its opening, and the rest.
INVENTED = rf"(?i)\b({'|'.join(_OPENINGS)})((?:{'|'.join(_MIDDLES)})(?:{'|'.join(_ENDINGS)}))"


def invent(dice: Dice) -> pl.Series:
    """Pronounceable words that mean nothing."""
    return dice.pick(_OPENINGS) + dice.pick(_MIDDLES) + dice.pick(_ENDINGS)


def proper_name(dice: Dice, familiar: float) -> pl.Expr:
    """A capitalised word: a familiar one, which other names use too, or an invented one."""
    return dice.maybe(familiar, dice.pick(QUALITIES)).fill_null(invent(dice).str.to_titlecase())


def vocabulary(dice: Dice) -> pl.Series:
    """Everyday words, then a long tail of rare ones."""
    return pl.concat([pl.Series(EVERYDAY), invent(Dice(dice.rng, 20_000))])


def theme_word(dice: Dice) -> pl.Expr:
    """One of the words that go with each row's `theme`."""
    words = pl.Series([word for *_, six in THEMES for word in six.split()])
    return pl.lit(words).gather(pl.col("theme") * 6 + dice.rank(6, 2))


def event_type() -> pl.Expr:
    """From each row's `theme` and `name`. Of personal occasions only celebrations are events."""
    public = pl.lit(pl.Series([kind for _, _, kind, _ in THEMES])).gather(pl.col("theme"))
    celebration = pl.col("name").str.contains(f" ({'|'.join(CELEBRATIONS)})$")
    return public.fill_null(pl.when(celebration).then(pl.lit("other"))).fill_null("non_event")
