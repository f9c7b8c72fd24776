"""Fetch the pictures at rows' URLs. Only what one decode gives is kept."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from eventlens.base.errors import InputError
from eventlens.base.progress import Progress, silent
from eventlens.read.pictures.pictures import Pictures

_THREADS = 8
_BATCH = 500
_STAMP = "fetched"
_UNCHECKED = "downloaded"  # By a version that took Flickr's placeholder for the photo.


@dataclass(frozen=True)
class DownloadOptions:
    # Private, loopback and link-local addresses.
    allow_private: bool = False
    # Requests a second, and requests at once, to one host.
    rate: float = 4.0
    per_host: int = 2
    max_bytes: int = 50 << 20
    # Seconds for one attempt.
    timeout: float = 60.0
    retries: int = 3
    # Seconds before the first retry; each further one waits twice as long.
    backoff: float = 1.0

    def __post_init__(self) -> None:
        for name in ("rate", "per_host", "max_bytes", "timeout"):
            if not getattr(self, name) > 0:
                raise InputError(f"download: {name} must be above 0")
        if self.retries < 0 or self.backoff < 0:
            raise InputError("download: retries and backoff cannot be negative")


def download_pictures(
    urls: Iterable[str], pictures: Pictures, options: DownloadOptions, progress: Progress = silent
) -> tuple[dict[str, str], dict[str, str]]:
    """By URL, the ids of the pictures and the causes of the failures. None is fetched twice."""
    from eventlens.read.pictures import decode, web

    distinct = list(dict.fromkeys(urls))
    ids = _fetched_before(distinct, pictures)
    wanted = _hosts_in_turn(url for url in distinct if url not in ids)
    causes = {}
    client = web.Client(options)

    def fetch(url: str) -> None:
        try:
            data = client.get(url)
            id = decode.content_id(data)
            if not pictures.has(id):
                name = re.split("[?#]", url)[0]
                pictures.put(id, pictures.compute(decode.decode, data, name))
        except (web.Refused, decode.UnreadablePicture) as error:
            causes[url] = str(error)
        else:
            pictures.remember(url, _STAMP, json.dumps({"id": id}))
            ids[url] = id

    # The client closes first, so that an interrupt does not wait for sleeping threads.
    with ThreadPoolExecutor(_THREADS) as pool, closing(client):
        for start in range(0, len(wanted), _BATCH):
            for done, _ in enumerate(pool.map(fetch, wanted[start : start + _BATCH]), start):
                if done % 20 == 0:
                    progress(f"downloading pictures: {done:,} of {len(wanted):,}")
    return ids, causes


def _fetched_before(urls: list[str], pictures: Pictures) -> dict[str, str]:
    """Ids by URL. One picture for several of Flickr's URLs may be the placeholder."""
    known = pictures.recall(urls)
    stamps = {url: stamp for url, (stamp, _) in known.items() if stamp in (_STAMP, _UNCHECKED)}
    ids = {url: json.loads(known[url][1])["id"] for url in stamps}
    uses = Counter(ids.values())
    return {
        url: id
        for url, id in ids.items()
        if stamps[url] == _STAMP or uses[id] == 1 or "flickr" not in url
    }


def _hosts_in_turn(urls: Iterable[str]) -> list[str]:
    """An order in which one host's limits do not hold up the rest."""
    by_host = defaultdict(list)
    for url in urls:
        by_host[url.partition("//")[2].partition("/")[0]].append(url)
    turns = [(turn, url) for some in by_host.values() for turn, url in enumerate(some)]
    return [url for _, url in sorted(turns)]
