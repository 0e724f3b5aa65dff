"""The engine of Ensemble Lab: experiments on bias, variance, bagging and random forests."""

from ensemble_lab.api import compare, decompose, grow, importance, load, sweep
from ensemble_lab.datasets.simulation import Simulation
from ensemble_lab.exceptions import InputError
from ensemble_lab.plotting import builders as _builders  # noqa: F401 (registers Result.plot)

__all__ = ["InputError", "Simulation", "compare", "decompose", "grow", "importance", "load", "sweep"]
