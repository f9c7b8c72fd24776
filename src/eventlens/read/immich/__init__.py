"""An Immich server: its API, and its library as an input."""
