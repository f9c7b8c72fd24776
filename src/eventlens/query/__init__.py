"""Questions to a store: listings, search, summaries and series."""
