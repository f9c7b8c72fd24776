"""Choose the few items that stand for many."""
