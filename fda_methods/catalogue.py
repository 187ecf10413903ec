"""Every job method. Routes, tasks, the OpenAPI document and the common tests know methods only from here."""

from fda_methods.method import AnyMethod
from fda_methods.methods import (
    anova,
    cca,
    combine,
    density,
    describe,
    evaluate,
    fpca,
    fpls,
    item_response,
    kernel_smooth,
    pda,
    predict,
    register,
    regression,
    shape,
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
    cca.METHOD,
    register.METHOD,
    regression.METHOD,
    fpls.METHOD,
    t_test.METHOD,
    anova.METHOD,
    pda.METHOD,
    shape.METHOD,
    item_response.METHOD,
    predict.METHOD,
]

CATALOGUE = {method.name: method for method in _METHODS}
