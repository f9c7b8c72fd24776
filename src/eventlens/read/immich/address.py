"""How an Immich server is named: `immich:https://photos.example.org`."""

import re
from pathlib import Path

from eventlens.base.errors import InputError

PREFIX = "immich:"
# Inputs pass through `Path`, which folds the two slashes into one.
_ADDRESS = re.compile(
    r"(https?):/+([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?((?:/[\w.~-]+)*?)(?:/api)?/?", re.IGNORECASE
)


def is_immich(given: Path | str) -> bool:
    return str(given).startswith(PREFIX)


def parse_address(given: Path | str) -> str:
    """The server's address in one spelling, without `/api`."""
    found = _ADDRESS.fullmatch(str(given).removeprefix(PREFIX).replace("\\", "/"))
    if not found:  # It is not quoted, as it may hold a password.
        raise InputError(
            "write an Immich server's address like https://photos.example.org, with no user, "
            "password or query. The key belongs in IMMICH_API_KEY."
        )
    scheme, host, port, path = found.groups("")
    return f"{scheme.lower()}://{host.lower()}{port}{path}"
