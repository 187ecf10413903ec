"""Every result has plots that Vega can draw, and they show the result's own numbers."""

from xml.etree import ElementTree

import numpy as np
import orjson
import pytest
from numpy.testing import assert_allclose

from fda_api.local import run_here
from fda_api.pictures import offered, picture
from fda_client.packing import pack
from tests.harness import encode
from tests.methods.test_every_method import T, X, cases

DATA = {"t": T, "values": X}
BOTH = {"dimensions": {"a": DATA, "b": {"t": T, "values": X * T}}}
HOSTILE = [
    "<script>x</script>",
    '"\\);x//',
    "__proto__",
    "constructor",
    "a\x00b",
    "toString",
    *"abcde",
    "w" * 999,
]
NAMED = {**DATA, "ids": HOSTILE}
SPECS = {name: case.spec for name, case in cases().items()} | {
    "vector smooth": {"method": "smooth", "data": BOTH},
    "vector outliers": {"method": "outliers", "data": BOTH, "detector": "outliergram", "factor": 0},
    "bands and groups": {
        "method": "describe",
        "data": NAMED,
        "groups": HOSTILE[:6] * 2,
        "bootstrap": {"count": 9},
        "y": {"data": DATA},
    },
    "tree": {"method": "cluster", "data": NAMED, "linkage": "ward"},
    "classes": {"method": "classify", "data": NAMED, "labels": HOSTILE[1:5] * 3, "classifier": "knn"},
    "few curves": {"method": "evaluate", "data": NAMED, "select": HOSTILE[:8], "penalty": {"operator": 4}},
    "grouped depth": {"method": "depth", "data": DATA, "groups": HOSTILE[2:4] * 6},
    "tables": {
        "method": "cca",
        "x": {"scalars": {"__proto__": X[:, 9].copy(), "b": X[:, 20].copy()}},
        "y": {"scalars": {"c": X[:, 30].copy()}},
    },
    "numbers": {
        "method": "regression",
        "response": {"scalars": X[:, 20].copy()},
        "terms": {
            HOSTILE[1]: {"type": "factor", "covariate": HOSTILE[:4] * 3},
            "z": {"type": "scalar", "covariate": X[:, 9].copy()},
        },
        "level": 0.9,
    },
}


def stored(spec):
    return spec["method"], pack(run_here(encode(spec))["result"])


def drawn(spec, name, *steps):
    chart = orjson.loads(picture(*stored(spec), name, "json"))
    for step in steps:
        chart = chart[step]
    return chart


@pytest.mark.parametrize("name", SPECS)
def test_every_plot_is_an_image_with_marks(name):
    result = stored(SPECS[name])
    plots = offered(*result)
    assert plots
    for plot in plots:
        svg = picture(*result, plot["name"], "svg")
        tags = [each.tag.partition("}")[2] for each in ElementTree.fromstring(svg).iter()]
        assert "script" not in tags
        assert b"role-mark" in svg
        assert plot["title"].encode() in svg
        assert b"NaN" not in svg


@pytest.mark.parametrize(
    "options",
    [{"warping": "elastic"}, {"warping": "shift", "basis": {"type": "fourier", "size": 21, "period": 1}}],
)
def test_the_curves_before_registration_are_the_originals(options):
    rows = drawn(
        {"method": "register", "data": DATA, **options},
        "registration",
        "concat",
        0,
        "layer",
        0,
        "data",
        "values",
    )
    for row, values in zip(rows, X, strict=True):
        assert_allclose(row["y"], np.interp(row["x"], T, values), atol=0.12)


def test_a_plot_stays_small_and_keeps_a_spike():
    many, long = np.random.default_rng(0).random((10_000, 41)), np.zeros((1, 100_000))
    long[0, 54_321] = 7
    assert (
        len(picture(*stored({"method": "evaluate", "data": {"t": T, "values": many}}), "curves", "json"))
        < 500_000
    )
    spec = {"method": "evaluate", "data": {"t": np.arange(100_000.0), "values": long}}
    (row,) = drawn(spec, "curves", "layer", 0, "data", "values")
    assert (len(row["y"]) < 500, max(row["y"])) == (True, 7)
