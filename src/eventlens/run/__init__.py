"""One run, from its settings and inputs to a published state of the store."""
