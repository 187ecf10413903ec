"""New curves, aligned to the template of a `register`."""

from fda_engine.basis import Grid
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_methods.method import Work
from fda_methods.methods.predict.spec import PredictResult, PredictSpec, RegisterModel, open_new
from fda_methods.methods.register.aligner import Aligner
from fda_methods.vocabulary.sources import Sources, read_dimensions


def prepare(spec: PredictSpec, model: RegisterModel) -> Work[PredictResult]:
    spec.takes_only("register", "landmarks")
    with within("model", "template"):
        names, template = read_dimensions(model.template)
        if len(template[0]) != 1:
            raise InputError("The template must be one curve.")
    target = template
    if mean := model.aligned_to:
        if mean.values.shape != (len(template), len(mean.t)):
            raise InputError(
                "This needs a row for each dimension, with a value at each t.", "model", "aligned_to"
            )
        with within("model", "aligned_to"):
            target = [Curves(Grid(mean.t), row[None]) for row in mean.values]
    sources = Sources.of(open_new(spec.data, None, "data"), names, model.preparation)
    for each in template:
        check_covers(each.domain, sources.domain, "the new curves'", "model", "template")
    options = model.alignment.model_copy(
        update={} if spec.landmarks is None else {"landmarks": spec.landmarks}
    )
    aligner = Aligner.of(options, sources)
    cost = aligner.cost(to_target=True)

    def compute() -> PredictResult:
        return PredictResult(**aligner.fields(aligner.align(target, mean.offset if mean else 0), template))

    return Work(compute, cost, sources.domain)
