"""Accuracy and speed of eventlens beside its peers. See docs/benchmarks.md."""
