"""Linear models with a curve response."""

from fda_engine.regression.design import Design
from fda_engine.regression.f_test import FTest
from fda_engine.regression.fit import Regression, regress
from fda_engine.regression.terms import Term, default_effect

__all__ = ["Design", "FTest", "Regression", "Term", "default_effect", "regress"]
