"""How large a table may be, and how much larger than its file. docs/inputs.md lists these."""

from zipfile import ZipFile

from eventlens.base.errors import InputError

MAX_COLUMNS = 5_000
MAX_LINE_BYTES = 64 << 20
# Real tables shrink 5 to 30 times.
MAX_EXPANSION = 200
FREE_BYTES = 32 << 20
FREE_CELLS = 20_000_000

TOO_DEEP = "nested too deeply: the limit is about 900 levels"


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def check_line(size: int) -> None:
    if size >= MAX_LINE_BYTES:
        raise InputError(f"has a line or value of {MAX_LINE_BYTES >> 20} MiB or more")


def check_cells(rows: int, columns: int, text_bytes: int) -> None:
    """An empty cell takes memory too, although it may take no room in the file."""
    if rows * columns > max(FREE_CELLS, text_bytes):
        raise InputError(
            f"spans {rows:,} rows and {columns:,} columns but is nearly empty; the limit is then "
            f"{FREE_CELLS:,} cells. Remove stray cells, columns or blank rows"
        )


def check_expansion(unpacked: int, packed: int, times: int = MAX_EXPANSION) -> None:
    if unpacked > max(FREE_BYTES, times * packed):
        raise InputError(
            f"expands to more than {times:,} times its size, which is the limit; "
            "if you trust it, give it uncompressed"
        )


def check_zip(archive: ZipFile) -> None:
    """For the zips that are read whole: workbooks and NumPy's archives."""
    parts = archive.infolist()
    check_expansion(sum(p.file_size for p in parts), sum(p.compress_size for p in parts))
