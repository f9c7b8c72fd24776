"""Tell a file's format from its content, and hand it to that format's reader."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from eventlens.base.errors import InputError
from eventlens.base.suffixes import MEDIA
from eventlens.read.content import Content
from eventlens.read.delimited import read_delimited
from eventlens.read.frames import read_parquet
from eventlens.read.immich.address import is_immich
from eventlens.read.json_files import SCRIPT_PREFIX, SERVER_SENT, read_json
from eventlens.read.media.files import ARCHIVES
from eventlens.read.model import RawTable
from eventlens.read.yfcc import read_yfcc, yfcc_columns

_FORMATS = "CSV, TSV, JSON, JSON Lines, Parquet, xlsx, YFCC100M or MediaEval XML"
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d]|null|$))')
_PACKED = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# JSON is UTF-8 by its standard, and XML states its encoding.
_SELF_DESCRIBED = re.compile(rb"\s*([<{\[][^\x00]|(event|data):|window\.)")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def holds_pictures(path: Path) -> bool:
    """Whether this is a folder, a picture, a video, an archive or Immich, and so no table."""
    return is_immich(path) or path.is_dir() or path.name.lower().endswith((*MEDIA, *ARCHIVES))


def read_file(
    path: Path, mapping: Mapping[str, str], private: bool = False, encoding: str | None = None
) -> list[RawTable]:
    with opening(path, encoding) as content:
        return read_content(content, path.name, mapping, private)


@contextmanager
def opening(path: Path, encoding: str | None = None) -> Iterator[Content]:
    try:
        if path.is_dir():
            raise InputError("is a folder; name the files in it")
        # A pipe can be read only once.
        content = Content(path if path.is_file() else path.read_bytes())
        as_stored = content.head.startswith(_PACKED) or (
            not encoding and _SELF_DESCRIBED.match(content.head)
        )
        yield content if as_stored else content.decoded(encoding)
    except FileNotFoundError as error:
        is_address = path.parts[0] in ("http:", "https:")
        hint = "; put `immich:` before the address of an Immich server" * is_address
        raise InputError(f"no such file{hint}") from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from error


def read_content(
    content: Content, name: str, mapping: Mapping[str, str], private: bool
) -> list[RawTable]:
    tables = _read_format(content, name, mapping, private)
    return [replace(table, encoding=content.encoding) for table in tables]


def _read_format(
    content: Content, name: str, mapping: Mapping[str, str], private: bool
) -> list[RawTable]:
    # Only the two readers that load a library of their own are imported on demand.
    match tell_format(content.head, name):
        case "parquet":
            return [read_parquet(content)]
        case "workbook":
            from eventlens.read.spreadsheet import read_workbook

            return read_workbook(content, mapping)
        case "xml":
            from eventlens.read.xml_files import read_xml

            return [read_xml(content)]
        case "json":
            return [read_json(content.with_line_feeds(), mapping, private)]
    content = content.with_line_feeds()
    if names := yfcc_columns(content.head):
        return [read_yfcc(content, names)]
    return [read_delimited(content, mapping)]


def tell_format(head: bytes, name: str) -> str:
    start = head[:4096].decode(errors="replace").lstrip()
    if not head.strip():
        raise InputError("is empty")
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if start.startswith("<") or ".xml" in name.lower()[-8:]:
        return "xml"
    if len(_BINARY.findall(head[:4096])) > len(head[:4096]) / 20:
        raise InputError(f"is in no known format; give {_FORMATS}. For text, try --encoding")
    is_named_json = re.search(r"(?i)\.(geo|nd)?jsonl?(\.\w+)?$", name)
    if is_named_json or any(
        form.match(start) for form in (_JSON_START, SCRIPT_PREFIX, SERVER_SENT)
    ):
        return "json"
    return "yfcc" if yfcc_columns(head) else "delimited"
