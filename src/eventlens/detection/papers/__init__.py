"""The detectors of the two CERTH papers (Schinas et al., 2013 and 2015)."""
