"""Functional linear models: one model built from terms, on one solver.

Every term has the form Σ_c z_c(t)·β_c(t): some channels z of a covariate, each with an effect over t.
A scalar response is a curve that does not vary with t.
"""

from fda_engine.regression.covariates import Concurrent, Covariate, Factor, Integral, Numbers
from fda_engine.regression.f_test import FTest
from fda_engine.regression.historical import Historical
from fda_engine.regression.model import Fit, Model, as_response
from fda_engine.regression.terms import Term

__all__ = [
    "Concurrent",
    "Covariate",
    "FTest",
    "Factor",
    "Fit",
    "Historical",
    "Integral",
    "Model",
    "Numbers",
    "Term",
    "as_response",
]
