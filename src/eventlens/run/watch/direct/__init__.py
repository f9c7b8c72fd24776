"""A WebSocket to Jetstream or to a Mastodon server, as a source of `watch`."""
