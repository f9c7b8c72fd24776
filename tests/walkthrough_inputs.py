"""What the manual's three walk-throughs start from, by page."""

import json
from datetime import datetime, timedelta

from PIL import ExifTags, Image

from eventlens.evaluate.simulator import Knobs, paint, simulate, simulate_trip
from eventlens.evaluate.simulator.newsday import START, newsday

AT_HOME = {
    "Mia's birthday": datetime(2023, 3, 11, 15),
    "DCIM": datetime(2022, 12, 25, 9),
}


def city(folder):
    simulate(5000, seed=1, days=1095, knobs=Knobs(cities=1)).items.write_csv(folder / "city.csv")


def family(folder):
    simulate_trip(folder / "Pictures", seed=1, size=(160, 120))
    for scene, (name, start) in enumerate(AT_HOME.items()):
        album = folder / "Pictures" / name
        album.mkdir()
        for shot in range(12):
            taken = start + timedelta(minutes=9 * shot)
            exif = Image.Exif()
            exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = "Apple", "iPhone 13"
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
            exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (35, 41, 0), 3: "E", 4: (139, 42, 0)}
            picture = paint(100 * scene + shot, 0, (160, 120))
            picture.save(album / f"IMG_{taken:%Y%m%d_%H%M%S}.jpg", exif=exif)


def live(folder):
    end = (START + timedelta(minutes=35)).isoformat()
    lines = [f"{json.dumps(post)}\n" for post in newsday() if post["created_at"] < end]
    (folder / "posts.jsonl").write_text("".join(lines))


WRITERS = {"city.md": city, "family.md": family, "live.md": live}
