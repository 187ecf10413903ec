"""Item response curves: how the chance of a right answer grows with ability."""

from fda_engine.items.curves import ItemCurves, arc_length, chances, fit_item_curves, group_curves
from fda_engine.items.likelihood import Answers
from fda_engine.items.logistic import LogisticFit, fit_logistic

__all__ = [
    "Answers",
    "ItemCurves",
    "LogisticFit",
    "arc_length",
    "chances",
    "fit_item_curves",
    "fit_logistic",
    "group_curves",
]
