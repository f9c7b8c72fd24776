"""Corrections for cameras whose clocks were wrong."""

from eventlens.detection.clocks.repair import Repairs, repair_clocks

__all__ = ["Repairs", "repair_clocks"]
