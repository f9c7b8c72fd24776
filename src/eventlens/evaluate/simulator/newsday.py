"""The live demo's stream: everyday talk, a weather bot, and invented news in real towns."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

Post = dict[str, Any]

# The replay begins here. The days before it show what is usual.
START = datetime(2024, 5, 16, 7, 30)
HISTORY, LENGTH = timedelta(days=2), timedelta(hours=1)
PEOPLE = 3000
# Everyday posts a minute, for each hour of the day.
PACE = (0.5, 0.3, 0.2, 0.2, 0.2, 0.5, 1.5, 3, 3, *[2] * 8, 2.5, 2.5, 2.5, 2, 2, 1.5, 1)
TOWNS = {
    "Leeds": (53.797, -1.548),
    "Bristol": (51.452, -2.597),
    "Dundee": (56.461, -2.970),
    "York": (53.959, -1.082),
    "London": (51.507, -0.128),
    "Cardiff": (51.481, -3.179),
    "Glasgow": (55.864, -4.252),
    "Norwich": (52.629, 1.297),
}

# In a pattern, (a|b) is a choice, and <name> is one of these words.
WORDS = {
    "food": "soup|pancakes|curry|noodles|porridge|lasagne|dumplings|risotto|crumble|tacos|pie|"
    "scones|chips|falafel|waffles|stew|sushi|bagels|brownies|omelette|paella|toast|salad|pizza",
    "thing": "keys|umbrella|glasses|wallet|scarf|charger|headphones|passport|gloves|notebook|"
    "helmet|diary|slippers|watch|camera|jumper|ticket|lunchbox|trainers|racket|hat|torch",
    "who": "sister|brother|neighbour|flatmate|boss|aunt|uncle|cousin|dentist|landlord|nephew|"
    "niece|teacher|barber|grandad|colleague|daughter|coach",
    "hobby": "knitting|swimming|baking|chess|gardening|pottery|running|painting|yoga|climbing|"
    "juggling|fishing|sewing|cycling|singing|rowing|drawing|dancing|tennis|birdwatching",
    "chore": "ironing|hoovering|laundry|homework|paperwork|weeding|packing|shopping|dusting|"
    "revision|filing|recycling",
    "pet": "cat|dog|rabbit|puppy|kitten|parrot|hamster|tortoise",
    "spot": "sofa|kitchen|attic|garden|car|shed|library|office|gym|hallway|cupboard|bus",
    "good": "lovely|brilliant|perfect|glorious|decent|wonderful|superb|underrated|cracking",
    "day": "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday",
}
TALK = (
    "(Made|Burnt|Craving|Ordered|Sharing) <food> (with|for) my <who>",
    "(Lost|Found|Forgot|Dropped) my <thing> in the <spot>(| again)",
    "My <who> (has taken up|is teaching me|swears by|gave up) <hobby>",
    "The <pet> (stole|is asleep on|chewed|hid) my <thing>",
    "Should be doing the <chore>, (thinking about|went for|chose) <hobby> instead",
    "<hobby> and then <food>. <good>",
    "Anyone up for <hobby> on <day>?",
    "(Swapped|Traded) the <chore> for <food>, no regrets",
    "<food> in the <spot> is <good>",
    "(Bought|Borrowed|Mended) my <who>'s <thing>",
    "(So much|Endless|Finally finished the) <chore> before <day>",
    "Why is the <pet> in the <spot>?",
)
GREETING = "Good morning(| everyone| all| world)(!|.|, coffee first)"
REMARK = "(||||Wow. |Blimey. |Well. |Just now: )"


@dataclass(frozen=True)
class News:
    town: str
    minute: int  # When it breaks, counted from START.
    posts: int
    first: str
    patterns: tuple[str, ...]  # In the order in which things become known.


NEWS = (
    News(
        "Leeds",
        1,
        220,
        "Lights just went out in our whole street in Leeds. Power cut?",
        (
            "(Big|Huge|Major) power cut (across|in) Leeds city centre(| this morning)",
            "Power cut in Leeds, (traffic lights are out|trains have stopped|shops are dark)",
            "Anyone else in Leeds (got|sitting through) a power cut? #powercut",
            "Power cut in Leeds, so no <food> for my <who> #powercut",
            "Engineers say a substation fault caused the Leeds power cut",
        ),
    ),
    News(
        "Dundee",
        10,
        70,
        "Is that a whale in the river at Dundee?",
        (
            "A humpback whale is swimming (up|in) the river at Dundee",
            "(Crowds|Dozens of people) on the Dundee waterfront watching a humpback whale",
            "My <who> (saw|filmed) the humpback whale (off|at) Dundee #whale",
            "Boats asked to keep clear of the humpback whale near Dundee",
        ),
    ),
    News(
        "Bristol",
        22,
        160,
        "Thick black smoke over Bristol harbour, looks like a warehouse fire",
        (
            "(Huge|Large|Big) warehouse fire at Bristol harbour",
            "Firefighters are tackling a warehouse fire at Bristol harbour, nobody hurt",
            "Can (see|smell) smoke from the Bristol warehouse fire in our <spot>",
            "Roads (closed|shut) around Bristol harbour because of the warehouse fire",
        ),
    ),
    News(
        "York",
        38,
        90,
        "Water pouring down the road by York station. Burst main?",
        (
            "A burst water main has flooded the road outside York station",
            "(Buses diverted|Long queues|Avoid the area): burst water main at York station",
            "Burst water main in York, (taps are dry|no water) at my <who>'s",
        ),
    ),
)


def newsday(seed: int = 1) -> list[Post]:
    """Posts in order of time, from `HISTORY` before `START` until `LENGTH` after it."""
    dice = random.Random(seed)
    posts = [*_talk(dice), *_weather(dice), *(post for n in NEWS for post in _news(n, dice))]
    posts.sort(key=lambda post: post["created_at"])
    return [{"id": f"post-{number}", **post} for number, post in enumerate(posts)]


def _talk(dice: random.Random) -> Iterator[Post]:
    time = START - HISTORY
    while time < START + LENGTH:
        greets = 6 <= time.hour < 9 and dice.random() < 0.15
        text = _write(GREETING if greets else dice.choice(TALK), dice)
        yield _post(time, text, dice.choice(list(TOWNS)), dice)
        time += timedelta(minutes=dice.expovariate(PACE[time.hour]))


def _weather(dice: random.Random) -> Iterator[Post]:
    step = timedelta(minutes=10)
    for number in range((HISTORY + LENGTH) // step):
        text = (
            f"Norwich weather: {dice.uniform(9, 15):.1f} °C, humidity {dice.randint(60, 90)}%, "
            f"wind {dice.randint(2, 18)} mph"
        )
        post = _post(START - HISTORY + number * step, text, "Norwich", dice)
        yield post | {"user": "weather-bot"}


def _news(news: News, dice: random.Random) -> Iterator[Post]:
    """Talk of it rises within minutes, and fades slowly."""
    start = START + timedelta(minutes=news.minute)
    yield _post(start, news.first, news.town, dice)
    for _ in range(news.posts - 1):
        minutes = 0.3 + dice.gammavariate(2, 6)
        pattern = dice.choice(news.patterns[: 2 + int(minutes // 3)])
        if (time := start + timedelta(minutes=minutes)) < START + LENGTH:
            yield _post(time, _write(REMARK + pattern, dice), news.town, dice)


def _write(pattern: str, dice: random.Random) -> str:
    pattern = re.sub(r"<(\w+)>", lambda name: f"({WORDS[name[1]]})", pattern)
    text = re.sub(r"\((.*?)\)", lambda choice: dice.choice(choice[1].split("|")), pattern)
    return re.sub(r"(?:^|\. )\w", lambda opening: opening[0].upper(), text)


def _post(time: datetime, text: str, town: str, dice: random.Random) -> Post:
    post: Post = {
        "user": f"user-{dice.randrange(PEOPLE)}",
        "created_at": time.isoformat(timespec="seconds"),
        "text": text,
    }
    if dice.random() < 0.4:
        lat, lon = (round(dice.gauss(centre, 0.015), 5) for centre in TOWNS[town])
        post |= {"lat": lat, "lon": lon}
    return post
