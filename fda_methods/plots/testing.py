"""Tests and their null distributions."""

import numpy as np
from scipy.special import stdtr, stdtrit

from fda_engine.arrays import Array
from fda_methods.documents import Document
from fda_methods.plots.chart import GREY, INK, RED, Chart, lines, panel, ribbon, rule, spans
from fda_methods.plots.parts import curves_plot
from fda_methods.plots.plot import Plot


def _verdict(test: Document) -> str:
    return f"p = {test['p_value']:.3g} from {test['count']:,} permutations"


def _pointwise(result: Document) -> Chart:
    test = result["permutation_test"]
    own, level = test["pointwise"], f"{test['alpha']:g}"
    rows = np.array([own["statistic"], own["critical_value"], np.full(len(own["t"]), test["critical_value"])])
    names = ["observed", f"pointwise {level} limit", f"overall {level} limit"]
    note = _verdict(test) + "; shaded where significant overall" * bool(len(test["significant_intervals"]))
    drawn = (
        lines(own["t"], rows[:1], color=names[:1], strokeWidth=2.2),
        lines(own["t"], rows[1:], color=names[1:], strokeDash=[5, 3]),
    )
    return panel("t", "statistic", spans(test["significant_intervals"]), *drawn, note=note)


def _tail(x: str, values: Array, tails: Array, observed: float, note: str) -> Chart:
    layers = (
        ribbon(values, 0 * tails, tails, GREY, 0.25),
        lines(values, tails, color=INK),
        rule("x", observed, RED, strokeWidth=2),
    )
    return panel(x, "share of the null at least as large", *layers, note=f"{note}; red: observed")


def _null(result: Document) -> Chart:
    test = result["permutation_test"]
    return _tail(
        "statistic",
        test["null"]["quantiles"],
        1 - test["null"]["probabilities"],
        test["statistic"],
        _verdict(test),
    )


def _student(result: Document) -> Chart:
    values = np.linspace(-1, 1, 100) * stdtrit(result["df"], 0.998)
    note = f"distance correlation {result['correlation']:.3f}, p = {result['p_value']:.3g}"
    return _tail("t", values, stdtr(result["df"], -values), result["t_statistic"], note)


TEST = Plot("test", "Permutation test", "permutation_test.pointwise", _pointwise)
NULL = Plot("null", "Null distribution", "permutation_test", _null)
COMPARISONS = (
    TEST,
    curves_plot("means", "Means of the groups", "means", "mean"),
    curves_plot("difference", "Difference of the means", "difference", "difference", zero=True),
    NULL,
)
DEPENDENCE = (NULL, Plot("t_test", "The t-test of independence", "t_statistic", _student))
