"""Every job method. Routes, tasks, the OpenAPI document and the common tests know methods only from here."""

from fda_methods.method import AnyMethod
from fda_methods.methods import (
    anova,
    combine,
    density,
    describe,
    evaluate,
    fpca,
    fpls,
    kernel_smooth,
    predict,
    register,
    regression,
    simulate,
    smooth,
    t_test,
)

_METHODS: list[AnyMethod] = [
    smooth.METHOD,
    kernel_smooth.METHOD,
    density.METHOD,
    evaluate.METHOD,
    combine.METHOD,
    describe.METHOD,
    simulate.METHOD,
    fpca.METHOD,
    register.METHOD,
    regression.METHOD,
    fpls.METHOD,
    t_test.METHOD,
    anova.METHOD,
    predict.METHOD,
]

CATALOGUE = {method.name: method for method in _METHODS}
