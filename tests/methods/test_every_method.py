"""What holds for all methods. Each is run on the same simulated curves, changed in ways that must not matter."""

from typing import NamedTuple

import numpy as np
import orjson
import pytest
from numpy.testing import assert_allclose

from fda_api.local import run_here
from fda_api.summaries import job_summary
from fda_client.packing import pack
from fda_methods.catalogue import CATALOGUE
from fda_methods.documents import pick, to_document, to_json
from fda_methods.runner import check, parse_spec
from fda_methods.vocabulary.coefficients import CoefficientSet
from tests.harness import encode
from tests.methods.support import result

_rng = np.random.default_rng(5)
T = np.linspace(0, 1, 41)
PEAKS = _rng.uniform(0.4, 0.6, 12)
X = np.exp(-(((T - PEAKS[:, None]) / 0.15) ** 2)) * _rng.uniform(1, 2, (12, 1)) + 0.03 * _rng.normal(
    size=(12, 41)
)
Y = X * np.sin(6 * T) + np.cos(5 * T) + 0.1 * _rng.normal(size=(12, 41))
GAPS = (_rng.random(X.shape) < 0.1) & (T % 1 > 0)
IDS = np.array([f"c{row}" for row in range(12)])


class Case(NamedTuple):
    """The numbers at `path` grow as these powers of the unit of t and of the scale of the values."""

    spec: dict
    path: str
    unit_power: float = 0
    scale_power: float = 1
    has_curves: bool = True


def cases(rows=slice(None), points=slice(None), origin=0.0, unit=1.0, scale=1.0):
    def data(values, rows=rows):
        values = np.ascontiguousarray(scale * values[rows][:, points])
        return {"t": origin + unit * T[points], "values": values, "ids": IDS[rows].tolist()}

    smoothed = {"data": data(X), "penalty": {}, "grid": 9}
    both = {"dimensions": {"x": data(X), "y": data(Y, slice(None))}}
    landmarks = {"values": origin + unit * PEAKS, "ids": IDS.tolist()}
    peaks = {"values": scale * PEAKS[rows], "ids": IDS[rows].tolist()}
    late = {"values": (PEAKS > 0.5).tolist(), "ids": IDS.tolist()}
    term = {"type": "concurrent", "covariate": {"data": data(X, slice(None))}}
    return {
        "smooth": Case(
            {"method": "smooth", "data": data(X), "penalty": {"per_curve": True}, "grid": 9}, "curves.values"
        ),
        "smooth with gaps": Case(
            {"method": "smooth", "data": data(np.where(GAPS, np.nan, X)), "level": 0.9, "grid": 9},
            "band.upper",
        ),
        "positive smooth": Case(
            {"method": "smooth", "data": data(X), "constraint": "positive", "grid": 9}, "curves.values"
        ),
        "monotone smooth": Case(
            {"method": "smooth", "data": data(X + 9 * T), "constraint": "increasing", "grid": 9},
            "curves.values",
        ),
        "wavelet smooth": Case(
            {
                "method": "smooth",
                "data": data(X),
                "basis": {"type": "wavelet"},
                "threshold": "sure",
                "grid": 9,
            },
            "curves.values",
        ),
        "kernel_smooth": Case({"method": "kernel_smooth", "data": data(X), "grid": 9}, "curves.values"),
        "density": Case(
            {"method": "density", "data": scale * Y[rows][:, points].ravel(), "grid": 9}, "quantiles"
        ),
        "continuous register": Case({"method": "register", **smoothed}, "curves.values"),
        "elastic register": Case({"method": "register", **smoothed, "warping": "elastic"}, "curves.values"),
        "evaluate": Case({"method": "evaluate", **smoothed}, "curves.values"),
        "combine": Case(
            {
                "method": "combine",
                "operation": "subtract",
                "x": {"data": data(Y)},
                "y": {"data": data(X, slice(None)), "penalty": {}},
                "grid": 9,
            },
            "curves.values",
        ),
        "describe": Case({"method": "describe", **smoothed}, "norms.sup"),
        "fpca": Case({"method": "fpca", **smoothed, "components": 3}, "scores", unit_power=0.5),
        "smoothed fpca": Case(
            {
                "method": "fpca",
                "data": data(X),
                "components": 2,
                "component_penalty": {},
                "rotation": "varimax",
                "grid": 9,
            },
            "scores",
            unit_power=0.5,
        ),
        "hybrid fpca": Case(
            {"method": "fpca", "data": both, "components": 2, "scalars": {"peak": peaks}, "grid": 9},
            "scores",
            unit_power=0.5,
        ),
        "sparse fpca": Case(
            {
                "method": "fpca",
                "data": data(np.where(GAPS, np.nan, X)),
                "components": 2,
                "estimator": "pace",
                "grid": 9,
            },
            "scores",
            unit_power=0.5,
        ),
        "cca": Case(
            {
                "method": "cca",
                "x": {"data": data(X)},
                "y": {"data": data(Y, slice(None))},
                "components": 1,
                "grid": 9,
            },
            "x_scores",
            unit_power=0.5,
        ),
        "pda": Case({"method": "pda", "data": data(Y), "order": 1, "grid": 9}, "fitted.values"),
        "shape": Case(
            {"method": "shape", "data": both, "parameterization": "arc_length", "grid": 9},
            "curves.dimensions.x.values",
        ),
        "item_response": Case(
            {
                "method": "item_response",
                "responses": {"values": 1.0 * (Y > 0)[rows, ::4], "ids": IDS[rows].tolist()},
                "penalty": {"lambda": 1},
                "grid": 9,
            },
            "abilities",
            scale_power=0,
        ),
        "distance": Case(
            {"method": "distance", "data": data(X), "y": {"data": data(Y, slice(3))}, "metric": {"p": "inf"}},
            "distances",
            has_curves=False,
        ),
        "distance_correlation": Case(
            {"method": "distance_correlation", "x": {"data": data(X)}, "y": {"data": data(Y, slice(None))}},
            "t_statistic",
            scale_power=0,
            has_curves=False,
        ),
        "depth": Case({"method": "depth", **smoothed}, "depths", scale_power=0),
        "modal depth": Case(
            {"method": "depth", "data": both, "depth": "modal", "grid": 9}, "depths", scale_power=0
        ),
        "projection depth": Case(
            {"method": "depth", "data": both, "depth": "random_projection", "seed": 1, "grid": 9},
            "depths",
            scale_power=0,
        ),
        "outliers": Case(
            {"method": "outliers", "data": data(X), "detector": "magnitude_shape"},
            "scores",
            scale_power=0,
            has_curves=False,
        ),
        "bootstrap outliers": Case(
            {"method": "outliers", "data": data(X), "detector": "depth_weighted", "resamples": 3},
            "depths",
            scale_power=0,
            has_curves=False,
        ),
        "cluster": Case({"method": "cluster", **smoothed, "seed": 1}, "silhouettes", scale_power=0),
        "classify": Case({"method": "classify", **smoothed, "labels": late}, "scores", unit_power=0.5),
        "register": Case({"method": "register", **smoothed, "warping": "shift"}, "curves.values"),
        "register by landmarks": Case(
            {"method": "register", **smoothed, "warping": "landmark", "landmarks": landmarks}, "curves.values"
        ),
        "fpls": Case(
            {"method": "fpls", **smoothed, "response": peaks, "components": 2}, "scores", unit_power=0.5
        ),
        "t_test": Case(
            {"method": "t_test", **smoothed, "groups": late, "permutation_test": {"count": 9}}, "means.values"
        ),
        "anova": Case(
            {
                "method": "anova",
                **smoothed,
                "groups": late,
                "contrasts": True,
                "permutation_test": {"count": 9},
            },
            "means.values",
        ),
        "regression of a number": Case(
            {
                "method": "regression",
                "response": {"scalars": peaks},
                "terms": {"x": {**term, "type": "integral"}},
                "grid": 9,
            },
            "fitted",
        ),
        "regression on a surface": Case(
            {
                "method": "regression",
                "response": {"data": data(Y)},
                "terms": {"x": {**term, "type": "integral"}},
                "level": 0.9,
                "grid": 9,
            },
            "band.upper",
        ),
        "regression": Case(
            {"method": "regression", "response": {"data": data(Y)}, "terms": {"x": term}, "grid": 9},
            "fitted.values",
        ),
    }


def per_curve(name, **changes):
    spec, path, *_ = cases(**changes)[name]
    found = result(spec)
    numbers = np.atleast_1d(pick(found, path))
    numbers = numbers[np.argsort(found["ids"])] if len(numbers) == len(IDS) else numbers
    return numbers / np.abs(numbers).max(), np.abs(numbers).max()


def test_every_method_has_a_case_here():
    assert set(CATALOGUE) - {"simulate", "predict"} <= set(cases())  # neither is fitted to curves


@pytest.mark.parametrize("name", cases())
@pytest.mark.parametrize(
    "changes",
    [
        {"rows": _rng.permutation(12)},
        {"points": _rng.permutation(41)},
        {"origin": 1.7e9, "unit": 3e7},
        {"unit": 1e-9},
        {"scale": 1e12},
        {"scale": 1e-12},
    ],
    ids=["curve order", "point order", "unix time", "tiny t", "huge values", "tiny values"],
)
def test_orders_and_units_do_not_matter(name, changes):
    (expected, size), (found, changed_size) = per_curve(name), per_curve(name, **changes)
    assert_allclose(found, expected, atol=3e-5)
    case = cases()[name]
    unit, scale = changes.get("unit", 1) ** case.unit_power, changes.get("scale", 1) ** case.scale_power
    assert_allclose(changed_size, size * scale * unit, rtol=3e-5)


@pytest.mark.parametrize("method", CATALOGUE.values(), ids=CATALOGUE)
def test_the_resolved_spec_gives_the_same_result_in_the_declared_form(method):
    resolved = orjson.loads(to_json(to_document(parse_spec(encode(method.example)))))
    found = result(resolved)
    assert found == result({**method.example, "seed": resolved["seed"]})
    assert orjson.loads(to_json(to_document(method.results[0].model_validate(found)))) == found


def coefficient_sets(node):
    if isinstance(node, dict):
        yield from (
            [node]
            if {"basis", "coefficients"} <= set(node)
            else (s for child in node.values() for s in coefficient_sets(child))
        )


@pytest.mark.parametrize("name", cases())
def test_every_coefficient_set_can_be_pasted_back(name):
    sets = list(coefficient_sets(result(cases()[name].spec)))
    assert sets or not cases()[name].has_curves
    for functions in sets:
        assert set(functions) <= set(CoefficientSet.model_fields)
        assert result({"method": "evaluate", "data": functions, "grid": 9})["curves"] == functions


@pytest.mark.parametrize("name", cases())
def test_the_room_reserved_holds_the_result(name):
    spec = encode(cases()[name].spec)
    assert len(pack(run_here(spec)["result"])) <= 8 * check(parse_spec(spec)).result


@pytest.mark.parametrize("name", cases())
def test_the_terminals_summary_has_a_line_for_the_result(name):
    spec, path, *_ = cases()[name]
    assert f"\n{path.partition('.')[0]}" in job_summary(run_here(encode(spec)))
