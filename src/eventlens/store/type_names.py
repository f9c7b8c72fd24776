"""The types that a store's events have, and how it spells them."""

import sqlite3
from collections.abc import Callable, Sequence

from eventlens.base.choices import CLASSES, FAMILY_TYPES, UNKNOWN

BUILT_IN = (*CLASSES, *FAMILY_TYPES, UNKNOWN)


def stored_types(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT type FROM events ORDER BY 1")]


def spell_types(stored: Callable[[], list[str]], given: Sequence[str]) -> list[str]:
    """Types as the store spells them. A new one stays as it was given."""

    def fold(name: str) -> str:
        return "_".join(name.casefold().replace("-", " ").split())

    # Users may have spelled a family type in their own way.
    plain = (*CLASSES, UNKNOWN)
    known = [*plain, *(stored() if set(given) - set(plain) else [])]
    spellings = {fold(name): name for name in (*FAMILY_TYPES, *known)}
    return [name if name in known else spellings.get(fold(name), name) for name in given]
