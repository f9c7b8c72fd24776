"""Pixels as evidence: decoding, stacks of near-duplicates and descriptors."""
