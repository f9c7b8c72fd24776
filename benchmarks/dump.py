"""Generate a collection of any size, as a YFCC100M dump or as CSV, or one of the worst cases.

Simulating 100 million photos would take longer than finding their events. So four worlds of
250,000 photos and 60 days are simulated, and every further block repeats one of them: moved by
whole weeks within ten years, with new ids and users, and with a new spelling for each invented
word, so that the vocabulary grows. Places, everyday words and the sizes of events repeat.
Rows come in shuffled runs, in no order of time or user.
"""

import argparse
import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from urllib.parse import quote_plus

import numpy as np
import polars as pl

from eventlens.evaluate.simulator import Knobs, simulate
from eventlens.evaluate.simulator.knobs import START
from eventlens.evaluate.simulator.lexicon import INVENTED
from eventlens.read.content import ZSTD
from eventlens.read.values import each_distinct

SEED = 2000
WORLDS, BLOCK_ROWS, FILES = 4, 250_000, 10
FIRST_MONDAY, WEEKS = datetime(2004, 4, 26), 511
TIME = "%Y-%m-%d %H:%M:%S"
TEXTS = ["title", "description", "tags"]
# A world is rendered once, with these characters in place of its block's digits and letters.
DIGITS, LETTERS = "\x01\x02\x03\x04", "\x05\x06\x07\x08"
MAX_ROWS = BLOCK_ROWS * 10 ** len(DIGITS)
RUN_ROWS = 2_500
# As in the real dump, a few photos of one user stand together.
USER_RUN = 4
LICENCES = {"by": "", "by-nc": "-NonCommercial", "by-nc-sa": "-NonCommercial-ShareAlike"}


@dataclass(frozen=True)
class Run:
    """Some consecutive rows of a block."""

    block: int
    weeks: int
    start: int
    rows: int


def write_csv(rows: int, target: Path, truth: Path | None = None) -> None:
    worlds, runs = _plan(rows, truth)
    with target.open("wb") as file:
        file.write(",".join(worlds[0].columns).encode() + b"\n")
        file.writelines(_render(worlds, runs, partial(_text, datetime_format=TIME)))


def write_dump(rows: int, folder: Path, truth: Path | None = None, *, long: bool = False) -> None:
    """Ten zstd files of 23 columns or, if `long`, of 25."""
    worlds, runs = _plan(rows, truth)
    worlds = [_as_yfcc(world, long) for world in worlds]
    folder.mkdir(parents=True, exist_ok=True)

    def text(rows: pl.DataFrame) -> bytes:
        rows = rows.with_columns(pl.col("uploaded").dt.epoch("s"))
        return _text(rows, separator="\t", quote_style="never", datetime_format=f"{TIME}.0")

    def write(number: int) -> None:
        path = folder / f"yfcc100m_dataset-{number}.zst"
        with import_module(ZSTD).open(path, "wb", level=1) as file:
            file.writelines(_render(worlds, runs[number::FILES], text))

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        list(pool.map(write, range(min(FILES, len(runs)))))


def crowd(rows: int) -> pl.DataFrame:
    """Simulated people who all photograph in one hour, at one place and under one tag."""
    items = simulate(rows, seed=SEED).items
    seconds = np.random.default_rng(SEED).integers(0, 3600, rows)
    taken = pl.lit(START) + pl.duration(hours=20, seconds=pl.lit(pl.Series(seconds)))
    return items.with_columns(
        taken=taken,
        uploaded=taken + pl.duration(days=1),
        lat=48.8584,
        lon=2.2945,
        tags=pl.lit("fireworks"),
    )


def strangers(rows: int) -> pl.DataFrame:
    """Such a crowd, in which no two items have the same user."""
    return crowd(rows).with_columns(user="visitor" + pl.col("id"))


def one_user(rows: int) -> pl.DataFrame:
    """A whole simulated world under one account, such as an agency's."""
    return simulate(rows, seed=SEED).items.with_columns(user=pl.lit("agency"))


def _plan(rows: int, truth: Path | None) -> tuple[list[pl.DataFrame], list[Run]]:
    rng, blocks = np.random.default_rng(SEED), -(-rows // BLOCK_ROWS)
    size = -(-rows // blocks)
    worlds = [_world(size, SEED + number) for number in range(min(WORLDS, blocks))]
    runs = []
    for block in range(blocks):
        weeks = (FIRST_MONDAY - START).days // 7 + block * WEEKS // max(1, blocks - 1)
        end = min(size, rows - block * size)
        runs += [Run(block, weeks, at, min(RUN_ROWS, end - at)) for at in range(0, end, RUN_ROWS)]
    runs = [runs[index] for index in rng.permutation(len(runs))]
    if truth:
        with truth.open("wb") as file:
            file.write(b"id,event\n")
            file.writelines(_render(worlds, runs, lambda some: _text(some.select("id", "event"))))
    return [world.drop("event") for world in worlds], runs


def _world(rows: int, seed: int) -> pl.DataFrame:
    world = simulate(rows, seed=seed, knobs=Knobs(no_user=0))
    respelled = pl.col(TEXTS).str.replace_all(INVENTED, f"${{1}}{LETTERS}${{2}}")
    run = pl.struct("user", pl.int_range(pl.len()).over("user") // USER_RUN)
    return (
        world.items.with_columns(respelled, event=pl.format("{}" + DIGITS, world.truth["event"]))
        .with_columns(
            pl.col("user", *TEXTS).str.replace_all("user([0-9]+)", f"user${{1}}{DIGITS}"),
            id=pl.col("id").str.tail(6).str.pad_start(7, "1") + DIGITS,
        )
        .sort("user", "taken", "id")
        .sort(run.hash(seed), maintain_order=True)
    )


def _as_yfcc(world: pl.DataFrame, long: bool) -> pl.DataFrame:
    """The two times, between the text that comes before and after them."""
    encode = partial(quote_plus, safe=DIGITS + LETTERS)
    world = world.with_columns(each_distinct(world[name], encode) for name in [*TEXTS, "device"])
    rng = np.random.default_rng(SEED)
    digest = pl.lit(pl.Series([rng.bytes(16).hex() for _ in range(world.height)]))
    secret, user = digest.str.head(10), pl.col("user").str.strip_prefix("user") + "@N00"
    server = pl.col("uploaded").dt.ordinal_day() + 3000
    licence = pl.lit(pl.Series(list(LICENCES))).gather(user.hash() % len(LICENCES))
    before = [pl.col("id"), user, pl.col("user")]
    if long:
        before = [pl.int_range(pl.len()), before[0], digest, *before[1:]]
    after = [
        pl.col("device", "title", "description"),
        pl.col("tags").str.replace_all("%2C", ",", literal=True),
        pl.lit(""),
        pl.col("lon", "lat"),
        pl.when(pl.col("lat").is_not_null()).then(16),
        pl.format("http://www.flickr.com/photos/{}/{}/", user, "id"),
        pl.format("http://farm4.staticflickr.com/{}/{}_{}.jpg", server, "id", secret),
        pl.format("Attribution{} License", licence.replace(LICENCES)),
        pl.format("http://creativecommons.org/licenses/{}/2.0/", licence),
        *(server, pl.lit(4), secret, digest.str.tail(10), pl.lit("jpg"), pl.lit(0)),
    ]
    return world.select(_tabbed(before).alias("before"), "taken", "uploaded", after=_tabbed(after))


def _tabbed(fields: Sequence[pl.Expr]) -> pl.Expr:
    return pl.concat_str([field.cast(pl.String).fill_null("") for field in fields], separator="\t")


def _render(
    worlds: Sequence[pl.DataFrame], runs: Sequence[Run], text: Callable[[pl.DataFrame], bytes]
) -> Iterator[bytes]:
    for run in runs:
        times = pl.col("taken", "uploaded")
        # A clock that was reset shows the same factory date in every block.
        moved = pl.when(times.dt.year() >= START.year).then(times + pl.duration(weeks=run.weeks))
        rows = worlds[run.block % WORLDS].slice(run.start, run.rows)
        digits = f"{run.block:0{len(DIGITS)}}"
        letters = "".join(
            ("bdfgklmnpt", "aeiouyhrsw")[place % 2][int(digit)]
            for place, digit in enumerate(digits)
        )
        own = bytes.maketrans((DIGITS + LETTERS).encode(), (digits + letters).encode())
        yield text(rows.with_columns(moved.otherwise(times))).translate(own)


def _text(rows: pl.DataFrame, **style: str) -> bytes:
    buffer = io.BytesIO()
    rows.write_csv(buffer, include_header=False, **style)  # type: ignore[call-overload]
    return buffer.getvalue()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dump", description=__doc__)
    worst_cases = {"crowd": crowd, "strangers": strangers, "one-user": one_user}
    parser.add_argument("kind", choices=["yfcc", "yfcc25", "csv", *worst_cases])
    parser.add_argument("rows", type=int)
    parser.add_argument("target", type=Path, help="a folder for a dump, and else a CSV file")
    parser.add_argument("--truth", type=Path, help="a CSV file for each id's event")
    options = parser.parse_args(arguments)
    if not 0 < options.rows <= MAX_ROWS:
        parser.error(f"rows must be between 1 and {MAX_ROWS:,}")
    if worst := worst_cases.get(options.kind):
        if options.truth:
            parser.error("the worst cases have no truth")
        worst(options.rows).write_csv(options.target, datetime_format=TIME)
    elif options.kind == "csv":
        write_csv(options.rows, options.target, options.truth)
    else:
        write_dump(options.rows, options.target, options.truth, long=options.kind == "yfcc25")


if __name__ == "__main__":
    main()
