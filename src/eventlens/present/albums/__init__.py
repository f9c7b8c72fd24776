"""A library's events and stories, given back to photo tools as folders, sidecars or albums."""
