"""Find events or stories by their words.

`match` reads a `Query` once. `search` lists a page of what it found, and its `where()`
lets any statement on their table count or group all of it.
"""

from eventlens.query.search.matching import Matching, match
from eventlens.query.search.results import search, search_stats
from eventlens.query.search.suggestions import suggest

__all__ = ["Matching", "match", "search", "search_stats", "suggest"]
