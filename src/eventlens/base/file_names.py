"""File names that every system accepts."""

import re
import unicodedata
from collections import Counter
from pathlib import PurePosixPath

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u2028-\u202e\u2066-\u2069]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_LONGEST_BYTES = 200


def safe(name: str) -> str:
    name = _UNSAFE.sub("_", name).encode(errors="replace").replace(b"?", b"_").decode()
    name = name.encode()[:_LONGEST_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE.match(name) else name


def leaf(path: str) -> PurePosixPath:
    """The last part of a path from any system."""
    return PurePosixPath(safe(re.split(r"[/\\]", path)[-1]))


class Names:
    """Counts the uses of names, as a disk that ignores case and Unicode form would."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def use(self, name: str) -> int:
        key = unicodedata.normalize("NFC", name).casefold()
        self._uses[key] += 1
        return self._uses[key]
