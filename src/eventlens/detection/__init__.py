"""The detector: items to bursts, bursts to events."""
