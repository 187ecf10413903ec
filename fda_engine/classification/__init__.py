"""Assigning curves to classes."""

from fda_engine.classification.base import Classifier, Verdict, cross_validate
from fda_engine.classification.linear import Discriminant, Logistic, PenalizedDiscriminant
from fda_engine.classification.nearest import LeastResidual, MaximumDepth, Neighbors

__all__ = [
    "Classifier",
    "Discriminant",
    "LeastResidual",
    "Logistic",
    "MaximumDepth",
    "Neighbors",
    "PenalizedDiscriminant",
    "Verdict",
    "cross_validate",
]
