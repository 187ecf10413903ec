"""Linear models, differential equations, test items and predictions."""

import numpy as np

from fda_engine.arrays import ratio
from fda_methods.documents import Document
from fda_methods.plots.chart import (
    BLUE,
    GREY,
    INK,
    MOST_PANELS,
    Chart,
    bars,
    by_name,
    dots,
    lines,
    notes,
    panel,
    panels,
    rule,
)
from fda_methods.plots.parts import (
    EACH_DEPTH,
    LABELS,
    SCORES,
    SEARCH,
    Shown,
    band_note,
    curves_panel,
    curves_plot,
    numbers_panel,
    ribbons,
    search_panel,
    surface_panel,
)
from fda_methods.plots.plot import Plot
from fda_methods.plots.testing import NULL, TEST
from fda_methods.plots.variation import REGISTRATION


def _effect(term: Document) -> Chart:
    effect, band = term["effect"], term.get("band")
    if isinstance(effect, dict) and isinstance(effect.get("coefficients"), np.ndarray):
        return (
            surface_panel(effect) if "s_basis" in effect else curves_panel(effect, "effect", band, zero=True)
        )
    numbers = effect if isinstance(effect, dict) else {"": effect}
    ends = [band["lower"][:, 0], band["upper"][:, 0]] if band else []
    return by_name("effect", list(numbers), np.array(list(numbers.values())), *ends)


def _effects(result: Document) -> Chart:
    terms = result["terms"]
    names = [name for name in terms if name != "intercept"] or list(terms)
    note = next((band_note(terms[name]["band"]) for name in names if "band" in terms[name]), None)
    chart = panels([(name, _effect(terms[name])) for name in names[:MOST_PANELS]], len(names), height=200)
    return chart | {"title": {"text": notes(chart.get("title", {}).get("text"), note)}}


def _searches(result: Document) -> Chart:
    return panels(
        [
            (name, search_panel(term["search"], term["lambda"]))
            for name, term in result["terms"].items()
            if "search" in term
        ]
    )


def _fitted(result: Document) -> Chart:
    if isinstance(fitted := result["fitted"], dict):
        return curves_panel(fitted, band=result.get("band"))
    ends = np.array([fitted.min(), fitted.max()])
    layers = (
        lines(ends, ends, color=GREY, strokeDash=[4, 3]),
        dots(fitted, fitted + result["residuals"], result["ids"]),
    )
    return panel("fitted", "observed", *layers, note=f"R² = {result['r_squared']:.3f}")


def _residuals(result: Document) -> Chart:
    if isinstance(residuals := result["residuals"], dict):
        return curves_panel(residuals, "residual", zero=True)
    return panel("fitted", "residual", rule("y", 0), dots(result["fitted"], residuals, result["ids"]))


def _r_squared(result: Document) -> Chart:
    t, values = result["pointwise_r_squared"]["t"], result["pointwise_r_squared"]["values"]
    return panel(
        "t",
        "R²",
        rule("y", 0),
        lines(np.sort(t), values[np.argsort(t)]),
        note=f"{result['r_squared']:.3f} overall",
    )


def _equation_weights(result: Document) -> Chart:
    sets = [
        *([result["weights"]] if "weights" in result else []),
        *result.get("forcing_weights", {}).values(),
    ]
    charts = [
        (name, panel("t", "weight", rule("y", 0), lines(shown.t, values)))
        for shown in map(Shown.of, sets)
        for name, values in zip(shown.ids, shown.values, strict=True)
    ]
    return panels(charts)


def _forcing(result: Document) -> Chart:
    each, mean = Shown.of(result["residuals"]), Shown.of(result["mean_residual"])
    return panel(
        "t",
        "residual",
        each.lines(GREY),
        *ribbons(result.get("band"), [0]),
        mean.lines(BLUE),
        note=band_note(result.get("band")),
    )


def _solutions(result: Document) -> Chart:
    shown = Shown.of(result["solutions"])
    peaks = np.abs(shown.values).max(axis=1, keepdims=True)
    return panel(
        "t", "share of its peak", rule("y", 0), lines(shown.t, ratio(shown.values, peaks), shown.ids)
    )


def _stability(result: Document) -> Chart:
    own = result["stability"]
    parts = {"growth rate": own["real"], "angular frequency": np.abs(own["imaginary"])}
    return panels(
        [
            (
                name,
                panel(
                    "t",
                    "per unit of t",
                    rule("y", 0),
                    dots(np.repeat(own["t"], values.shape[1]), values.ravel(), size=8),
                ),
            )
            for name, values in parts.items()
        ]
    )


def _abilities(result: Document) -> Chart:
    counts, edges = np.histogram(
        result["abilities"], 25, (result["abilities"].min() - 0.01, result["abilities"].max() + 0.01)
    )
    return panel("ability", "people", bars(edges, counts.astype(float)))


def _predictions(result: Document) -> Chart:
    found, band = result["predictions"], result.get("prediction_band", result.get("band"))
    if isinstance(found, dict):
        return curves_panel(found, "prediction", band)
    values, places = found.reshape(len(found), -1)[:, 0], np.arange(1.0, len(found) + 1)
    if band is None or len(found) > 100:
        return numbers_panel(result["ids"], values, "prediction")
    spans = lines(np.column_stack([places, places]), np.hstack([band["lower"], band["upper"]]), color=INK)
    return numbers_panel(
        result["ids"], values, f"prediction, with its {band['level']:.0%} interval", BLUE, spans
    )


REGRESSION = (
    TEST,
    Plot("effects", "Effects", "terms", _effects),
    Plot(
        "intercept",
        "Intercept",
        "terms.intercept.effect.basis",
        lambda result: _effect(result["terms"]["intercept"]),
    ),
    Plot("fitted", "Fitted values", "fitted", _fitted),
    Plot("residuals", "Residuals", "residuals", _residuals),
    Plot("r_squared", "Variance explained", "pointwise_r_squared", _r_squared),
    NULL,
    Plot(
        "search",
        "The choice of smoothing",
        "terms",
        _searches,
        lambda result: any("search" in each for each in result["terms"].values()),
    ),
)
PARTIAL = (
    curves_plot("effect", "Effect", "effect", "effect", zero=True),
    curves_plot("components", "Components", "components", "weight", zero=True),
    SCORES,
)
EQUATIONS = (
    Plot("weights", "Weights of the equation", "stability", _equation_weights),
    Plot("residuals", "Residual forcing and its mean", "residuals", _forcing),
    Plot("solutions", "Solutions of the homogeneous equation", "solutions", _solutions),
    Plot("stability", "Eigenvalues", "stability", _stability),
)
ITEMS = (
    curves_plot("items", "Item curves", "probabilities", "chance of a right answer", x="ability"),
    curves_plot("log_odds", "Log-odds", "log_odds", "log-odds", x="ability", zero=True),
    Plot("abilities", "Abilities", "abilities", _abilities),
    SEARCH,
)
PREDICTIONS = (
    Plot("predictions", "Predictions", "predictions", _predictions),
    LABELS,
    EACH_DEPTH,
    *REGISTRATION,
    curves_plot("curves", "Curves", "curves", band="band"),
    SCORES,
)
