"""Which events are rising at a moment, and by how much more than is usual."""
