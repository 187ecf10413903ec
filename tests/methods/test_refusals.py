"""Each refusal points at the field, and names the cause."""

import pytest

from tests.methods.support import refusal

DATA = {"t": [0, 1, 2, 3, 4], "values": [[1, 3, 2, 5, 4], [2, 1, 4, 3, 6]], "ids": ["north", "south"]}
SPLINE = {"type": "bspline", "size": 4}
LINE = {"basis": {"type": "polynomial", "size": 2, "domain": [0, 1]}, "coefficients": [[1, 2]]}

CASES = [
    ({"method": "smoth"}, "/method", "Did you mean 'smooth'"),
    ({"method": None}, "/method", "names no method"),
    ({"penality": {}}, "/penality", "Did you mean 'penalty'"),
    ({"penalty": {"lamda": 1}}, "/penalty/lamda", "Did you mean 'lambda'"),
    ({"penalty": {"lambda": True}}, "/penalty/lambda", "not true"),
    ({"penalty": {"lambda": "1.5"}}, "/penalty/lambda", "Expected a number or 'gcv', 'cv'"),
    ({"penalty": {"lambda": -2}}, "/penalty/lambda", "greater than or equal to 0, not -2"),
    ({"penalty": {"lambda": {"df": "many"}}}, "/penalty/lambda/df", "Expected a number"),
    ({"penalty": {"operator": [1, None]}}, "/penalty/operator/1", "not null"),
    ({"penalty": {"operator": 4}, "basis": SPLINE}, "/penalty/operator", "cannot carry"),
    ({"derivative": 4, "basis": SPLINE}, "/derivative", "cannot carry"),
    ({"basis": {"type": "spline"}}, "/basis/type", "Did you mean 'bspline'"),
    ({"basis": {"size": 4}}, "/basis/type", "required"),
    ({"basis": {"type": "bspline", "size": 4.5}}, "/basis/size", "whole number"),
    ({"basis": {"type": "bspline", "size": 3}}, "/basis/size", "too small"),
    ({"basis": {"type": "bspline", "size": 10**9}}, "/basis/size", "less than or equal to 2097152"),
    ({"basis": {"type": "bspline", "breaks": [0, 3, 2, 4]}}, "/basis/breaks", "must increase"),
    ({"basis": {"type": "bspline", "breaks": [0, 4], "domain": [0, 5]}}, "/basis/domain", "differs"),
    ({"basis": {**SPLINE, "domain": [4, 0]}}, "/basis/domain", "empty"),
    ({"basis": {"type": "periodic_bspline", "size": 4}}, "/basis/domain", "domain or a period"),
    ({"data": {**DATA, "values": [[1, 2, "3", 4, 5]]}}, "/data/values/0/2", 'not "3"'),
    ({"data": {**DATA, "values": [[1, 2, True, 4, 5]]}}, "/data/values/0/2", "not true"),
    ({"data": {**DATA, "values": [1, 2, 3, 4, 5]}}, "/data/values/0", "Expected a list"),
    ({"data": {**DATA, "values": [[1e300] * 5] * 2}}, "/data/values", "units"),
    ({"data": {**DATA, "values": [[1] * 5, [None] * 5]}}, "/data", "curve 'south'"),
    ({"data": {**DATA, "t": [0, 1, None, 3, 4]}}, "/data/t/2", "not null"),
    ({"data": {**DATA, "t": [1] * 5}}, "/data", "same t"),
    ({"data": {**DATA, "ids": [1, 2]}}, "/data/ids/0", "Expected text"),
    ({"data": {**DATA, "ids": ["a"]}}, "/data/ids", "1 ids for 2"),
    ({"data": {"t": [0, 1], "value": [[1, 2]]}}, "/data/value", "Did you mean 'values'"),
    ({"data": {"t": [0, 1]}}, "/data/values", "required"),
    ({"data": {"datset": "example:gait_hip"}}, "/data/datset", "Did you mean 'dataset'"),
    ({"data": {"dataset": "example:gait_hips"}}, "/data/dataset", "Did you mean 'example:gait_hip'"),
    ({"data": {"curves": [{"t": [0, 1], "values": [1]}]}}, "/data/curves/0/values", "1 values for 2"),
    ({"data": {**LINE, "coefficients": [[1, 2, 3]]}}, "/data/coefficients", "3 coefficients"),
    ({"data": {**LINE, "basis": {"type": "polynomial", "size": 2}}}, "/data/basis/domain", "Spell it out"),
    ({"data": [1, 2]}, "/data", "Expected an object"),
    ({"select": ["nort"]}, "/select/0", "Did you mean 'north'"),
    ({"select": []}, "/select", "at least 1"),
    ({"weights": [1, 1]}, "/weights", "2 weights for the 5 points"),
    ({"weights": [1, 1, -1, 1, 1]}, "/weights/2", "not -1"),
    ({"weights": [[1] * 5, [1, -1, 1, 1, 1]]}, "/weights/1/1", "not -1"),
    ({"grid": [0, 9]}, "/grid", "outside the domain"),
    ({"grid": 1}, "/grid", "greater than or equal to 2"),
    ({"seed": -1}, "/seed", "not -1"),
    ({"method": "fpca", "components": 0}, "/components", "not 0"),
    ({"method": "fpca", "components": 1.5}, "/components", "not 1.5"),
    ({"method": "register", "warping": "landmark"}, "/landmarks", "needs landmarks"),
    ({"method": "register", "warping": "landmark", "landmarks": [[1], [4]]}, "/landmarks", "'south'"),
    ({"method": "register", "warping": "shift", "target": {"data": DATA}}, "/target", "2 curves"),
]


@pytest.mark.parametrize(
    ("change", "pointer", "words"), CASES, ids=[f"{at} {words}" for _, at, words in CASES]
)
def test_refusal(change, pointer, words):
    fault = refusal({"method": "smooth", "data": DATA, **change})
    assert (fault.pointer, words in fault.detail) == (pointer, True), fault.detail


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_what_is_not_finite_is_not_a_number(word):
    fault = refusal(b'{"method": "smooth", "data": {"t": [0, 1], "values": [[1, %s]]}}' % word.encode())
    assert (fault.pointer, "finite" in fault.detail) == ("/data/values/0/1", True)


def test_a_pointer_escapes_the_names_of_terms():
    terms = {
        "a/b.c": {"type": "scalar", "covariate": [1, 2], "basis": {"type": "fourier", "size": 2, "period": 4}}
    }
    assert (
        refusal({"method": "regression", "response": {"data": DATA}, "terms": terms}).pointer
        == "/terms/a~1b.c/basis/size"
    )
