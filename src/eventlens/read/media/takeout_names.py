"""Which Takeout sidecar belongs to which picture, by a few dictionary look-ups each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from eventlens.base.suffixes import MEDIA, VIDEOS
from eventlens.read.media.exports import directory, leaf
from eventlens.read.media.files import MediaFile, suffix_of
from eventlens.read.media.names import fold

# Takeout cuts a sidecar's name to this length before ".json", and a picture's to one more.
_CUT = 46
_MAX_NAMESAKES = 500  # Sidecars of one name in folders of one name.
_SUPPLEMENT = "supplemental-metadata"
_COUNTER = re.compile(r"(\(\d+\)){1,3}$")
_EDIT_WORDS = (
    "edited,effects,smile,mix,motion,animation,collage,bearbeitet,bewerkt,edytowane,"
    "modificato,modifié,ha editado,editado,editada,editat,redigerad,redigeret,redigert,"
    "muokattu,upraveno,szerkesztett,düzenlendi,изменено,измененный,編集済み,편집,수정됨,编辑,已修改,"
    "已編輯"
)
_EDITS = frozenset(_EDIT_WORDS.split(","))
_CUT_EDITS = frozenset(edit[:length] for edit in _EDITS for length in range(len(edit)))

_Key = tuple[str, ...]


class _Name(NamedTuple):
    stem: str
    counter: str
    suffix: str

    @classmethod
    def of(cls, name: str) -> "_Name":
        end = len(name) - len(suffix_of(name))
        return cls(*_split_counter(name[:end]), name[end:])


def folder_name(file: MediaFile) -> str:
    """The name of the folder that holds it, which is all that the parts of an export share."""
    folder = directory(file).rpartition("/")[2]
    return "" if folder.endswith("!") else fold(folder)


def is_sidecar_name(name: str) -> bool:
    base = _split_counter(name.lower()[: -len(".json")])[0]
    return suffix_of(_described(base)) in MEDIA or ".supp" in base


def without_edit_words(stem: str) -> str:
    """The stem of the original that a file with this folded stem is an edit of, or its own."""
    stem, counter = _split_counter(stem)
    while (parts := stem.rpartition("-"))[1] and parts[2] in _EDITS:
        stem = parts[0]
    return stem + counter


def pair(
    pictures: Sequence[MediaFile], titles: Mapping[MediaFile, str]
) -> dict[MediaFile, MediaFile]:
    """Picture -> sidecar. A sidecar's title only tells apart names that were cut alike."""
    index: dict[str, list[MediaFile]] = defaultdict(list)
    for sidecar, title in titles.items():
        folder = folder_name(sidecar)
        for key in set(_sidecar_keys(leaf(sidecar)[: -len(".json")], title)):
            index["/".join((folder, *key))].append(sidecar)

    pairs: dict[MediaFile, MediaFile] = {}

    def join(keys_of: Callable[[str], Iterator[_Key]], *, may_share: bool) -> None:
        for is_near in (True, False):
            # A sidecar that has its picture is not for a namesake in someone else's export.
            claimed = set() if may_share else set(pairs.values())
            for picture in (picture for picture in pictures if picture not in pairs):
                folder, home = folder_name(picture), directory(picture)
                for key in keys_of(leaf(picture)):
                    fitting = [
                        sidecar
                        for sidecar in index.get("/".join((folder, *key)), [])[:_MAX_NAMESAKES]
                        if (directory(sidecar) == home if is_near else sidecar not in claimed)
                    ]
                    if len(fitting) == 1:
                        pairs[picture] = fitting[0]
                        break

    join(lambda name: iter([("exact", name)]), may_share=False)
    join(_own_keys, may_share=False)
    edits = _EDITS | _frequent_endings(pictures, pairs)
    join(lambda name: _borrowed_keys(fold(name), edits), may_share=True)
    return pairs


def _sidecar_keys(written: str, title: str) -> Iterator[_Key]:
    base, counter = _split_counter(written)
    described = _described(base)
    if len(base) == _CUT and title.startswith(base) and base.startswith(_Name.of(title).stem + "."):
        described = title  # Cut within its extension.
    if suffix_of(described) in MEDIA:
        name = _Name.of(described)
        stem, counter = name.stem, name.counter + counter
        yield "exact", stem + counter + name.suffix
        yield "name", fold(stem), counter, name.suffix.lower()
        if name.suffix.lower() not in VIDEOS:
            yield "still", fold(stem), counter
    else:
        stem, inner = _split_counter(described)
        yield "bare", fold(stem), inner + counter
    # Some exports count bytes, and leave out a character that would be split.
    if len(base.encode(errors="replace")) >= _CUT - (0 if base.isascii() else 3):
        cut, whole = _plain(base), _plain(_Name.of(title).stem)
        if whole.startswith(cut):
            for start in (whole, whole[: _CUT + 1], whole[:_CUT]):
                yield "titled", start, counter
                yield "titled", start
        if not (whole.startswith(cut) and base.isascii()):
            yield "cut", fold(base)[:_CUT], counter


def _own_keys(written: str) -> Iterator[_Key]:
    stem, counter, suffix = _Name.of(fold(written))
    yield "name", stem, counter, suffix
    yield "bare", stem, counter
    whole = stem + suffix
    if len(whole.encode(errors="replace")) > _CUT - 3:
        yield "titled", _plain(stem), counter
        if not counter:
            yield "titled", _plain(stem)
        for length in range(min(len(whole), _CUT), _CUT // 4 - 1, -1):
            yield "cut", whole[:length], counter


def _borrowed_keys(written: str, edits: frozenset[str]) -> Iterator[_Key]:
    """An edit takes its original's sidecar, and a Live Photo's video its still's."""
    stem, counter, suffix = _Name.of(written)
    if suffix in VIDEOS:
        yield "still", stem, counter
        yield from _own_keys(stem)  # IMG_1.HEIC.mp4
        yield from _own_keys(written)
    for _ in range(3):  # IMG_1-effects-edited.jpg
        stem, dash, ending = stem.rpartition("-")
        if not dash or not (ending in edits or (ending in _CUT_EDITS and len(written) > _CUT)):
            return
        original = stem + counter + suffix
        yield from _own_keys(original)
        yield "still", *_Name.of(original)[:2]  # The edit of a HEIC is a JPEG.


def _frequent_endings(
    pictures: Sequence[MediaFile], pairs: Mapping[MediaFile, MediaFile]
) -> frozenset[str]:
    """The word for "edited" in other languages: several sidecar-less copies end in it."""
    originals = {_Name.of(fold(leaf(picture))).stem for picture in pairs}
    stems = {_Name.of(fold(leaf(p))).stem for p in pictures if p not in pairs}
    splits = (stem.rpartition("-") for stem in stems)
    counts = Counter(ending for start, _, ending in splits if start in originals)
    return frozenset(
        ending
        for ending, count in counts.items()
        if len(ending) > 1 and not re.search(r"\d", ending) and (count > 2 or not ending.isascii())
    )


def _described(base: str) -> str:
    """The name without ".supplemental-metadata", or whatever is left of that or stands for it."""
    start, dot, ending = base.rpartition(".")
    follows_name = suffix_of(start) in MEDIA and suffix_of(base) not in MEDIA
    return start if dot and (follows_name or _SUPPLEMENT.startswith(ending.lower())) else base


def _split_counter(stem: str) -> tuple[str, str]:
    match = _COUNTER.search(stem)
    return (stem[: match.start()], match[0]) if match else (stem, "")


def _plain(name: str) -> str:
    """Takeout writes an underscore for some of a title's punctuation."""
    return re.sub(r"""['"&?*:;%/\\<>|]""", "_", fold(name))
