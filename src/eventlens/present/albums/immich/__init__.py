"""Albums in an Immich server."""
