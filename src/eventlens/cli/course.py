"""What `show` prints of the course of an event or story."""

import polars as pl

from eventlens.cli.terminal import counted, say, say_table
from eventlens.query.course import Course

LISTED_DAYS, LISTED_STOPS = 31, 50


def show_course(course: Course) -> None:
    parts, start = course.sub_events, pl.col("start").dt.to_string("%Y-%m-%d %H:%M")
    sizes = ("items", "users")
    day = pl.col("day").dt.to_string("%a %Y-%m-%d")
    _table(course.days.select(day, *sizes, "place"), "<>><", LISTED_DAYS)
    if parts["event"].count():
        _table(parts.select(start.alias("stop"), "event", *sizes, "place", "name"), "<>>><<")
    elif parts["headline"].count():
        told = pl.coalesce("headline", "name")
        _table(parts.select(start.alias("development"), *sizes, told), "<>><")
    else:
        until = pl.col("end").dt.to_string("%H:%M").alias("until")
        _table(parts.select(start.alias("sub-event"), until, *sizes, about="name"), "<<>><")


def _table(table: pl.DataFrame, align: str, most: int = LISTED_STOPS) -> None:
    """Without its empty columns. The first column says what a row is."""
    if table.is_empty():
        return
    used = {
        name: side for name, side in zip(table.columns, align, strict=True) if table[name].count()
    }
    shown = table.head(most).select(*used)
    shown = shown.with_columns(pl.Series("items", [f"{count:,}" for count in shown["items"]]))
    say()
    say_table([shown.columns, *shown.rows()], "".join(used.values()), "  ")
    if table.height > most:
        say(f"  ... and {counted(table.height - most, f'more {table.columns[0]}')} (--json)")
