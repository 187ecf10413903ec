"""New curves in the components of an `fpca`."""

from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.norms import inner_products
from fda_methods.cost import Cost
from fda_methods.method import Work
from fda_methods.methods.predict.spec import FpcaModel, PredictResult, PredictSpec, open_new
from fda_methods.vocabulary.coefficients import coefficient_set
from fda_methods.vocabulary.preparation import Source


def prepare(spec: PredictSpec, model: FpcaModel) -> Work[PredictResult]:
    spec.takes_only("fpca")
    with within("model", "mean"):
        mean = model.mean.read_plain()[1]
    with within("model", "components"):
        components = model.components.read_plain()[1]
    if len(mean) != 1 or not mean.basis.same_as(components.basis):
        raise InputError("The mean must be one curve, in the basis of the components.", "model", "mean")
    source = Source.of(open_new(spec.data, model.preparation, "data"))
    roster, size = source.roster, components.basis.size
    check_covers(source.basis.domain, components.domain, "the components'", "data")

    def compute() -> PredictResult:
        scores = inner_products(components, source.curves()).T - inner_products(components, mean).T
        rebuilt = Curves(components.basis, mean.coefficients + scores @ components.coefficients)
        return PredictResult(
            ids=roster.ids, generated_ids=roster.mark, scores=scores, curves=coefficient_set(rebuilt, roster)
        )

    cost = source.cost + Cost.of_functions(len(roster), size + len(components))
    cost += Cost.of_passes(
        len(roster) * (source.basis.resolution + components.basis.resolution), passes=10, copies=2
    )
    return Work(compute, cost, components.domain)
