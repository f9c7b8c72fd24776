"""The secret that a server asks for, in files that only their owner can read."""

import hashlib
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_state_path

from eventlens.base.errors import InputError

SHORTEST = 8
_FORM = re.compile(rf"[!-~]{{{SHORTEST},}}")

Served = Path | str
"""A store's folder, or the name of a published copy."""


def check_token(token: str) -> None:
    if not _FORM.fullmatch(token):
        raise InputError(f"a token takes {SHORTEST} or more ASCII characters, and no spaces")


def kept_token(served: Served) -> tuple[str, Path | None]:
    """The token, made on first use, and its file. There is none if nothing can be written."""
    token = secrets.token_urlsafe(24)
    for path in private_paths(served, "token"):
        if kept := _read(path):
            return kept, path
        if write_private(path, f"{token}\n"):
            return token, path
    return token, None


def private_paths(served: Served, name: str) -> list[Path]:
    """Best first: in the store or, as that may be read-only, among the user's own state."""
    state = user_state_path("eventlens", appauthor=False)
    if isinstance(served, str):
        return [state / "published" / served / name]
    key = hashlib.sha256(os.fsencode(served.resolve())).hexdigest()[:16]
    return [served / name, state / "stores" / key / name]


def write_private(path: Path, text: str) -> bool:
    """False if the file is another user's, cannot be written, or would be open to others."""
    with suppress(OSError):
        if path.exists() and not _is_mine(path.lstat()):
            return False
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = NamedTemporaryFile("w", dir=path.parent, prefix=".", delete=False)  # noqa: SIM115
        try:
            with draft:
                # A memory card or a network disk may ignore the mode.
                if not _is_private(os.fstat(draft.fileno())):
                    return False
                draft.write(text)
            Path(draft.name).replace(path)
            return True
        finally:
            Path(draft.name).unlink(missing_ok=True)
    return False


def _read(path: Path) -> str | None:
    """A token that others could read is no longer a secret."""
    with suppress(OSError, UnicodeError):
        if _is_private(path.stat()) and _FORM.fullmatch(token := path.read_text("ascii").strip()):
            return token
    return None


def _is_mine(status: os.stat_result) -> bool:
    return os.name != "posix" or status.st_uid == os.geteuid()


def _is_private(status: os.stat_result) -> bool:
    return os.name != "posix" or (_is_mine(status) and not status.st_mode & 0o077)
