"""Follow a folder, a growing file or standard input, and tell how the events change."""
