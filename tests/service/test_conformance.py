"""Reference cases that are kept beside the checkout. Skipped where they are absent."""

import importlib.util
import json
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "conformance"
FINISHED = [
    "smooth_*",
    "kernel_smooth_*",
    "density_*",
    "evaluate_*",
    "describe_*",
    "fpca_*",
    "cca_*",
    "pda_*",
    "distance_*",
    "depth_*",
    "outliers_*",
    "cluster_*",
    "classify_*",
    "register_*",
    "regression_*",
    "fpls_*",
    "t_test_*",
    "anova_*",
]

CASES = [
    path for path in sorted(FOLDER.glob("cases/*.json")) if any(fnmatch(path.stem, each) for each in FINISHED)
]
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="the conformance cases are not here"))


@pytest.fixture(scope="module")
def runner():
    spec = importlib.util.spec_from_file_location("conformance", FOLDER / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("path", CASES or [ABSENT], ids=lambda path: path and path.stem)
def test_case(client, runner, path):
    case = json.loads(path.read_text(encoding="utf-8"))
    reply = client.submit(runner.expand(case["spec"]), wait=60)
    assert runner.faults(case, reply.status_code, reply.json()) == []


@pytest.mark.skipif(not CASES, reason="the tecator data are not here")
def test_defaults_predict_tecator_fat_from_held_out_spectra(client, runner):
    spectra, fat = runner.expand([{"$curves": "tecator_absorbance"}, {"$column": "tecator_contents.fat"}])
    term = {
        "type": "integral",
        "covariate": {"data": spectra, "select": spectra["ids"][:172], "derivative": 2},
    }
    model = client.start({"method": "regression", "response": {"scalars": fat}, "terms": {"spectrum": term}})
    found = client.result(
        {
            "method": "predict",
            "model": {"job": model},
            "data": {"data": spectra, "select": spectra["ids"][172:]},
        }
    )
    assert np.sqrt(np.mean(np.subtract(found["predictions"], fat["values"][172:]) ** 2)) < 3
