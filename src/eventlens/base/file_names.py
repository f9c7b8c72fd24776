"""File names that every system accepts."""

import re
import unicodedata
from collections import Counter
from pathlib import PurePosixPath

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u2028-\u202e\u2066-\u2069]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)")
_LONGEST_BYTES = 200


def safe(name: str, longest: int = _LONGEST_BYTES) -> str:
    name = _UNSAFE.sub("_", name).encode(errors="replace").replace(b"?", b"_").decode()
    name = name.encode()[:longest].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE.match(name) else name


def leaf(path: str) -> PurePosixPath:
    """The last part of a path from any system."""
    return PurePosixPath(safe(re.split(r"[/\\]", path)[-1]))


def folded(name: str) -> str:
    """As a disk that ignores case and Unicode form sees it."""
    return unicodedata.normalize("NFC", name).casefold()


class Names:
    """Counts the uses of `folded` names."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def use(self, name: str) -> int:
        key = folded(name)
        self._uses[key] += 1
        return self._uses[key]
