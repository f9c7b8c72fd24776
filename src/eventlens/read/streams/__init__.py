"""Bluesky and Mastodon: posts, with the edits, reposts and deletes that follow them."""
