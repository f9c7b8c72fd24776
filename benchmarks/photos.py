"""Time the import of generated twelve-megapixel JPEGs against exiftool and a Pillow loop."""

# This process loads no large library: a child's peak memory starts at its parent's.
import argparse
import io
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.report import note, print_table
from benchmarks.speed import Cost, run

SIZE = (4000, 3000)
SCENES = 24
EXIFTOOL_TAGS = ["DateTimeOriginal", "OffsetTimeOriginal", "GPSPosition", "Make", "Model"]


def generate(folder: str, files: str) -> None:
    """A few scenes, with detail at every scale, under EXIF blocks that all differ."""
    import numpy as np
    from PIL import Image
    from PIL.ExifTags import GPS, IFD, Base

    random = np.random.default_rng(0)
    for scene in range(min(SCENES, int(files))):
        image = Image.new("RGB", (4, 3), "grey")
        for width, contrast in ((8, 70), (64, 35), (500, 18), (2000, 9), (SIZE[0], 4)):
            levels = np.asarray(image.resize((width, width * 3 // 4), Image.BICUBIC), np.int16)
            noise = random.integers(
                -contrast, contrast + 1, (*levels.shape[:2], 3 if width < 100 else 1), np.int16
            )
            image = Image.fromarray((levels + noise).clip(0, 255).astype(np.uint8))
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=92)
        for number in range(scene, int(files), SCENES):
            occasion, person = number // 40, number % 5
            taken = datetime(2023, 6, 1, 12) + timedelta(days=occasion, minutes=number % 40)
            exif = Image.Exif()
            exif.update({Base.Make: "Maker", Base.Model: f"Phone {person}", Base.Orientation: 1})
            # Phones write many more tags, and a maker's note.
            exif[IFD.Exif] = (
                dict.fromkeys(range(0xA401, 0xA40B), 1)
                | dict.fromkeys(range(0x9201, 0x9207), 2.5)
                | {
                    Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}",
                    Base.OffsetTimeOriginal: "+02:00",
                    Base.MakerNote: random.bytes(2000),
                }
            )
            exif[IFD.GPSInfo] = {
                GPS.GPSLatitudeRef: "N",
                GPS.GPSLatitude: (45, occasion % 60, number % 7),
                GPS.GPSLongitudeRef: "E",
                GPS.GPSLongitude: (9, 10, number % 5),
            }
            block = exif.tobytes()
            header = b"\xff\xd8\xff\xe1" + (len(block) + 2).to_bytes(2) + block
            path = Path(folder, f"person {person}", f"IMG_{number:05}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(header + jpeg.getvalue()[2:])


def exiftool(folder: str, files: str) -> None:
    command = ["exiftool", "-r", "-csv", "-n", *(f"-{tag}" for tag in EXIFTOOL_TAGS), folder]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    assert output.count(b"+02:00") == int(files)


def metadata(folder: str, files: str) -> None:
    """The import's walk, metadata and parsing, without its hashing and decoding."""
    from eventlens.read.media.metadata import read_metadata
    from eventlens.read.media.table import tabulate
    from eventlens.read.media.walk import walk

    table = tabulate([read_metadata(file.path, file.name) for file in walk(Path(folder))[0]])
    assert table["utc_offset"].count() == table["lat"].count() == int(files)


def pillow(folder: str, files: str) -> None:
    with ProcessPoolExecutor(2) as pool:
        made = list(pool.map(_thumbnail, Path(folder).rglob("*.jpg"), chunksize=8))
    assert len(made) == int(files)


def _thumbnail(path: Path) -> bytes:
    from PIL import Image

    with Image.open(path) as image:
        image.thumbnail((400, 400))
        image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def ingest(folder: str, files: str, database: str) -> None:
    from eventlens.read import read
    from eventlens.read.pictures.pictures import Pictures

    reading = read([folder], pictures=Pictures(Path(database)))
    assert reading.items.height == int(files) and reading.problems.is_empty()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.photos", description=__doc__)
    parser.add_argument("--files", type=int, default=2000, help="about 3 MB each")
    parser.add_argument("--scratch", type=Path, help="where to put them for the run")
    parser.add_argument("--no-detect", action="store_true", help="skip the whole command")
    options = parser.parse_args(arguments)
    if not shutil.which("exiftool"):
        parser.error("exiftool is not installed")

    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        folder, costs = Path(scratch, "photos"), dict[str, Cost]()

        def job(name: str, *more: object) -> Cost:
            note(name)
            return run("benchmarks.photos", "job", name, folder, options.files, *more)

        job("generate")
        size = sum(path.stat().st_size for path in folder.rglob("*.jpg")) / options.files / 1e6
        costs |= {name: job(name) for name in ("exiftool", "metadata", "pillow")}
        costs |= {name: job("ingest", Path(scratch, "db")) for name in ("import", "import again")}
        for name in () if options.no_detect else ("detect", "detect again"):
            costs[name] = run(
                "eventlens",
                "detect",
                folder,
                "--store",
                Path(scratch, "store"),
                "--vision",
                "basic",
            )

    def against(name: str) -> str:
        if name.endswith(" again"):
            return f"{costs[name].seconds / costs[name.split()[0]].seconds:.1%} of the first"
        peer = {"metadata": "exiftool", "import": "pillow", "detect": "pillow"}.get(name)
        return f"{costs[peer].seconds / costs[name].seconds:.2f}x {peer}'s speed" if peer else ""

    print(f"{options.files:,} JPEGs of {size:.1f} MB; whole processes\n")
    print_table(
        ["Process", "Seconds", "CPU seconds", "Peak MiB", "Compared"],
        [
            [
                name,
                f"{c.seconds:.2f}",
                f"{c.cpu_seconds:.2f}",
                f"{c.peak_bytes >> 20}",
                against(name),
            ]
            for name, c in costs.items()
        ],
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["job"]:
        jobs = {job.__name__: job for job in (generate, exiftool, metadata, pillow, ingest)}
        jobs[sys.argv[2]](*sys.argv[3:])
    else:
        main()
