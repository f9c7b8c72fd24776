"""What the names of files and folders tell."""

import re
import time
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache

# Folders that cameras, phones and exports make, whatever was photographed.
_GENERIC = re.compile(
    r"(?i:dcim|camera( roll| uploads)?|(my |google |icloud |amazon )?(ph|f)otos?|(my )?pictures"
    r"|pics|bilder|images?|videos?|movies|media|raws?|jpe?gs?|originals?|masters|edit(s|ed)"
    r"|exports?|imports?|downloads?|desktop|documents|backups?|archive|misc|unsorted|sent|private"
    r"|screenshots|whatsapp( images| video)?|(new|untitled)( folder)?( ?\(?\d+\)?)?"
    r"|(part|teil|dis[ck]|cd|dvd|export)[-_ ]?\d{1,3}( of \d+)?"
    r"|takeout([- ]\d.*)?|data-download(-\d+)?|(ph|f)otos (from|von|de|del|van|uit) \d{4})"
    # DCF: three digits and five characters, such as 100CANON or 101_PANA.
    r"|[1-9]\d\d(?!\d)[A-Z0-9_]{5}|[\W_]*"
)
_YEAR = re.compile(r"(?<![^\W_])(18[4-9]\d|19\d\d|20\d\d)(?![^\W_])")
_EXPORT = re.compile(r"(?i)takeout|export|backup|download|scan|instagram|facebook|twitter")
_STAMP = re.compile(
    r"(?<![0-9])(?P<year>19[0-9]{2}|20[0-9]{2})(?P<mark>[-_.]?)(?P<month>0[1-9]|1[0-2])(?P=mark)"
    r"(?P<day>[0-2][0-9]|3[01])"
    r"(?:(?:[-_ T]| [a-zà]{1,3} )?(?P<hour>[01][0-9]|2[0-4]|(?<= )[0-9](?=[.:]))(?P<gap>[-_.:]?)"
    r"(?P<minute>[0-5][0-9])(?P=gap)(?P<second>[0-5][0-9])(?:[0-9]{3})?(?P<half>\s?[AP]M\b)?)?"
    r"(?![0-9])"
)
# Times since 1970, from 2008 on, as messengers name what they save. Ten digits are as often an
# id, so they count as seconds only after a known prefix.
_SECONDS = "(1[2-9][0-9]{8}|2[01][0-9]{8})"
_MESSENGERS = (
    r"fb_(?:img|vid)|received|mmexport(?:[0-9a-f]{32})?|wx_camera|micromsg|wechat(?:img)?|weixin"
    r"|line(?:_(?:movie|album|p))?|kakaotalk(?:_(?:photo|video))?|viber(?:_image)?|telegram|signal"
    r"|whatsapp|messenger|zalo|img|vid"
)
_COPY = r"(?:[-_ ~.]+(?:[0-9]{1,4}|[^\W\d_]+)| ?\([0-9]+\))*"
_EPOCHS = [
    re.compile(rf"(?i)(?:{_MESSENGERS})[-_. ]?{_SECONDS}(?:[0-9]{{3}})?{_COPY}"),
    re.compile(rf"(?:[^\W\d]+[-_. ]?)?{_SECONDS}[0-9]{{3}}{_COPY}"),
    # Facebook's app once added random digits.
    re.compile(rf"(?i)fb_img_{_SECONDS}[0-9]{{7}}{_COPY}"),
]
# Random names and the ids of Flickr, Snapchat and Messenger hold digits that look like dates.
_OPAQUE = re.compile(
    r"(?i)[0-9a-f]{24,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|_o$"
    r"|^snapchat-+[0-9]+$|^received_[0-9]{14,}"
)


def fold(name: str) -> str:
    """The same for the spellings that file systems take for one name."""
    return unicodedata.normalize("NFC", name).lower()


@lru_cache(maxsize=4096)
def telling_folders(folder: str) -> tuple[str, ...]:
    """The names in a posix path that a person chose."""
    names = (unicodedata.normalize("NFC", name).strip() for name in folder.split("/"))
    return tuple(name for name in names if not _GENERIC.fullmatch(name))


@lru_cache(maxsize=4096)
def year_in_folder(folder: str) -> int | None:
    """The year in the innermost name of a posix path that has one, unless it has several."""
    # An export is named after the day on which it was made.
    names = (name for name in folder.split("/")[::-1] if not _EXPORT.search(name))
    years = {*next(filter(None, map(_YEAR.findall, names)), [])}
    return int(min(years)) if len(years) == 1 and int(min(years)) <= time.gmtime().tm_year else None


def date_in_name(stem: str) -> str | None:
    """The date or time in a file's name, in ISO spelling."""
    epoch = next(filter(None, (pattern.fullmatch(stem) for pattern in _EPOCHS)), None)
    if epoch and int(epoch[1]) < time.time() + 86_400:
        return f"{datetime.fromtimestamp(int(epoch[1]), UTC):%Y-%m-%d %H:%M:%S}Z"
    if _OPAQUE.search(stem) or not (found := _STAMP.search(stem)):
        return None
    day = "{year}-{month}-{day}".format_map(found.groupdict())
    if not found["hour"]:
        return day
    clock = "{hour}:{minute}:{second}".format_map(found.groupdict()) + (found["half"] or "")
    # Pixel phones name their files in UTC.
    return f"{day} {clock}{'Z' if stem.startswith('PXL_') else ''}"
