"""Corrections by hand, kept as constraints on every later run."""
