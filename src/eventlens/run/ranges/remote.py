"""A work folder at an fsspec URL. Needs the `cluster` extra."""

import re
from pathlib import Path
from typing import Any, cast

from upath.extensions import ProxyUPath

from eventlens.base.errors import InputError
from eventlens.run.ranges.jobs import put_by_renaming

# A user with a password, or a signed query. Greedy, as people leave a password's `/` unescaped.
_SECRET = re.compile(r"(?<=://)[^/]*:.*@|\?.+", re.DOTALL)
# Here a file appears whole anyway, and renaming it would be a copy and six more requests.
_OBJECT_STORES = ("s3", "s3a")


class Remote(ProxyUPath):
    """Adds what `Work` expects of a path."""

    def upload(self, name: str, content: bytes | memoryview) -> None:
        if self.protocol in _OBJECT_STORES:
            self.fs.pipe_file((self / name).path, bytes(content))
        else:
            put_by_renaming(cast(Path, self), name, content)

    def replace(self, target: Any) -> Any:
        return self.rename(target)

    def open(self, mode: Any = "r", *arguments: Any, **options: Any) -> Any:
        # A job reads one slice of a file, and S3 would fetch the next 50 MB with it.
        return super().open(mode, *arguments, cache_type="none", **options)


def open_folder(url: str) -> Path:
    """Make the folder. No path in it shows a password, so neither does a message or log."""
    shown, secrets = _SECRET.sub("", url), _SECRET.findall(url)
    try:
        # Other machines write here, so a remembered listing is soon wrong.
        folder = Remote(url, use_listings_cache=False)
        if not (is_exposed := bool(secrets and re.search("[@?]", str(folder)))):
            folder.mkdir(exist_ok=True)  # With its parents, a mistyped bucket would be made.
    except Exception as error:  # Each filesystem has its own errors, which may quote the URL.
        cause = type(error).__name__ if secrets and not isinstance(error, ImportError) else error
        raise InputError(f"--work {shown}: {cause}") from None
    if is_exposed:
        raise InputError(f"--work {shown}: give the credentials in fsspec's configuration instead")
    return cast(Path, folder)
