"""A hide is of a shot, so it passes to that shot's files that come later."""

import sqlite3

from eventlens.read.media.pairs import live_partners
from eventlens.store.identity import KEY, Merge


def pass_on(db: sqlite3.Connection, merged: Merge, first_new: int) -> None:
    """Hide the new twins and Live partners of hidden items, as part of the edit that hid those."""
    if not (merged.added or merged.twins) or not db.execute("SELECT 1 FROM hidden").fetchone():
        return
    keys, live = merged.items[KEY], live_partners(merged.items)
    halves = list(zip(keys[live["still"]], keys[live["video"]], strict=True))
    halves += [(video, still) for still, video in halves]
    for new, old in [*merged.twins, *(pair for pair in halves if pair[0] >= first_new)]:
        copy = "INSERT OR IGNORE INTO hidden SELECT ?, home FROM hidden WHERE key = ?"
        if db.execute(copy, [new, old]).rowcount:
            db.execute(
                "INSERT OR IGNORE INTO edit_items SELECT edit, ?, part, was FROM edit_items "
                "JOIN edits ON id = edit WHERE key = ? AND kind = 'hide' AND NOT undone",
                [new, old],
            )
