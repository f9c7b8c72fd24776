"""Event types as CERTH found them at MediaEval 2013: pLSA, VLAD, SMaL and linear SVMs."""

from eventlens.event_types.paper.fitting import Fitted, fit, fit_runs
from eventlens.event_types.paper.model import RUNS, Run, TypeModel, is_model, load

__all__ = ["RUNS", "Fitted", "Run", "TypeModel", "fit", "fit_runs", "is_model", "load"]
