"""Bluesky, Mastodon and Twitter: posts, with the edits, reposts and deletes that follow them."""
