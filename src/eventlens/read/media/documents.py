"""Which pictures are screenshots, or show a receipt or another document."""

import io
import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from eventlens.base.items import DOCUMENT, SCREENSHOT
from eventlens.base.suffixes import VIDEOS
from eventlens.read.media.files import MediaFile

if TYPE_CHECKING:
    from eventlens.read.pictures.decode import Picture

_SCREENSHOT_NAME = re.compile(
    r"(?i)screen[ _-]?(shot|cap)|bildschirmfoto|schermafbeelding"
    r"|capture[ _]d.[ée]cran|captura[ _]de[ _](pantalla|tela|ecr)|schermata|zrzut[ _]ekranu"
    r"|sk[äæj]e?rm(avbild|bild|bille)|снимок[ _]экрана|スクリーンショット|截屏|截图|截圖|스크린샷"
)
_DOCUMENT_NAME = re.compile(
    r"(?i)(?<![a-z])(receipts?|invoices?|camscanner|adobe scan|office lens|rechnung(en)?"
    r"|quittung(en)?|kassenbons?|factures?|facturas?|recibos?)(?![a-z])"
)
# The screens of phones and tablets, short side first. No camera makes pictures of these sizes.
_SCREENS = re.compile(
    r"640x1136|750x1334|828x1792|1125x2436|1170x2532|1179x2556|1206x2622|1242x(2208|2688)"
    r"|1284x2778|1290x2796|1320x2868|720x(1520|1600)|1080x2([2-4]\d0|316|412|424)"
    r"|1440x(2960|3040|3088|3120|3200)|1620x2160|1640x2360|1668x(2224|2388)|2048x2732"
)
# Of a document's middle, this share is blank paper, and ink is between these shares.
PAPER, INK = 0.55, (0.015, 0.3)
# Print has at least so many lines, with bare paper between them.
LINES = 8
_TILTS = np.tan(np.radians(np.arange(-8, 9, 2)))


def read_signs(picture: "Picture") -> dict[str, str]:
    """What the pixels tell, as fields that are kept with a file's own."""
    size = "{}x{}".format(*sorted((picture.width, picture.height)))
    signs = {"screen": _SCREENS.fullmatch(size), "print": _shows_print(picture.thumbnail)}
    return {name: "yes" for name, found in signs.items() if found}


def kind_of(file: MediaFile, fields: Mapping[str, str]) -> str:
    """By its name, its folder's, and its `fields`: its metadata and its signs."""
    if file.suffix in VIDEOS:
        return "video"
    own = unicodedata.normalize("NFC", "/".join(file.name.split("/")[-2:]))
    if not (fields.get("make") or fields.get("model")) and (
        _SCREENSHOT_NAME.search(own) or "screen" in fields or "screenshot" in fields
    ):
        return SCREENSHOT
    return DOCUMENT if "print" in fields or _DOCUMENT_NAME.search(own) else "photo"


def _shows_print(thumbnail: bytes) -> bool:
    """Whether the picture's middle is pale and even, but for lines of thin dark strokes."""
    from PIL import Image, ImageFilter

    image = Image.open(io.BytesIO(thumbnail))
    width, height = image.size
    if min(width, height) < 64:
        return False
    middle = image.crop((width // 4, height // 5, 3 * width // 4, 4 * height // 5))
    _, saturation, value = np.asarray(middle.reduce(4).convert("HSV")).T
    if ((saturation < 70) & (value > 120)).mean() < PAPER:
        return False
    grey = middle.convert("L")
    # Closing wipes out what is thin and dark, and leaves the paper with its shadows.
    paper = np.asarray(grey.filter(ImageFilter.MaxFilter(5)).filter(ImageFilter.MinFilter(5)))
    darker = 1 - np.asarray(grey) / paper.clip(1)
    ink = (darker > 0.15) & (paper > 120)
    if not INK[0] < ink.mean() < INK[1] or ((darker < 0.05) & (paper > 120)).mean() < PAPER:
        return False
    return max(_count_lines(ink), _count_lines(ink.T)) >= LINES


def _count_lines(ink: np.ndarray) -> int:
    """The most bands of ink with clear rows between them, at any slight tilt."""
    y, x = np.nonzero(ink)
    most = 0
    for tilt in _TILTS:
        rows = np.rint(y + tilt * x).astype(int)
        share = np.bincount(rows - rows.min()) / ink.shape[1]
        is_line, is_gap = share > 0.15, share < 0.03
        steps = is_line[is_line | is_gap]
        most = max(most, int((steps[1:] & ~steps[:-1]).sum()))
    return most
