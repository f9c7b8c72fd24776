"""Look back at a store's events: why two items share one, and how many joins are chance."""
