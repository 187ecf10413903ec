"""The `regression` method."""

from fda_methods.method import Method
from fda_methods.methods.regression.job import prepare
from fda_methods.methods.regression.result import RegressionResult
from fda_methods.methods.regression.spec import RegressionSpec
from fda_methods.plots.models import REGRESSION

_YEAR = {"type": "fourier", "domain": [0, 365], "size": 65}

METHOD = Method(
    "Linear models of numbers or curves on numbers, factors and curves, with permutation tests and bands.",
    RegressionSpec,
    (RegressionResult,),
    prepare,
    example={
        "method": "regression",
        "response": {"data": {"dataset": "example:weather_log_precipitation"}, "basis": _YEAR},
        "intercept": {"basis": _YEAR},
        "terms": {
            "temperature": {
                "type": "concurrent",
                "covariate": {"data": {"dataset": "example:weather_temperature"}, "basis": _YEAR},
                "basis": _YEAR,
            }
        },
        "permutation_test": {"count": 1000},
    },
    plots=REGRESSION,
)
