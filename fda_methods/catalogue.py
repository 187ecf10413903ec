"""Every job method. Routes, tasks, the OpenAPI document and the common tests know methods only from here."""

from fda_methods.method import AnyMethod
from fda_methods.methods import combine, describe, evaluate, fpca, register, regression, simulate, smooth

_METHODS: list[AnyMethod] = [
    smooth.METHOD,
    evaluate.METHOD,
    combine.METHOD,
    describe.METHOD,
    simulate.METHOD,
    fpca.METHOD,
    register.METHOD,
    regression.METHOD,
]

CATALOGUE = {method.name: method for method in _METHODS}
