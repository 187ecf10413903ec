"""Methods that treat each dimension of vector-valued curves by itself."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from pydantic import create_model

from fda_engine.arrays import Interval
from fda_engine.resampling import Plans, Tally
from fda_methods.cost import Cost
from fda_methods.method import Pending, Work
from fda_methods.schema import Result
from fda_methods.vocabulary.block import OpenBlock
from fda_methods.vocabulary.roster import PerCurveResult

# These classes have no source, and pydantic would search the whole stack for it.
_MADE = {"use_attribute_docstrings": False}


@cache
def nested(result: type[PerCurveResult]) -> type[PerCurveResult]:
    """`result` for vector-valued curves: every field but the ids holds `dimensions`."""
    fields: dict[str, Any] = {}
    for name, field in result.model_fields.items():
        if name not in PerCurveResult.model_fields:
            each = create_model(
                f"{result.__name__}{name.title().replace('_', '')}ByDimension",
                __base__=Result,
                __cls_kwargs__=_MADE,
                dimensions=(dict[str, field.rebuild_annotation()], ...),  # type: ignore[arg-type, misc]
            )
            fields[name] = (each, ...) if field.is_required() else (each | None, None)
    return create_model(
        f"{result.__name__}ByDimension", __base__=PerCurveResult, __cls_kwargs__=_MADE, **fields
    )


def each_dimension(
    lead: OpenBlock, prepare: Callable[[str | None], Work[PerCurveResult]]
) -> Work[PerCurveResult]:
    """Do the work that `prepare` gives for each dimension of `lead`, and nest the results."""
    if not lead.dimensions:
        return prepare(None)
    works = {name: prepare(name) for name in lead.dimensions}

    def compute() -> PerCurveResult | Pending[PerCurveResult]:
        outcomes = {name: work.compute() for name, work in works.items()}
        joint = Plans([each.plan for each in outcomes.values() if isinstance(each, Pending)])

        def finish(tally: Tally) -> PerCurveResult:
            return _nest(
                {
                    name: each.finish(joint.part(tally, each.plan)) if isinstance(each, Pending) else each
                    for name, each in outcomes.items()
                }
            )

        return Pending(joint, finish) if joint.count else finish({})

    domain = common_domain(work.domain for work in works.values())
    return Work(compute, sum((work.cost for work in works.values()), Cost()), domain)


def common_domain(domains: Iterable[Interval | None]) -> Interval | None:
    known = [domain for domain in domains if domain]
    return (max(start for start, _ in known), min(end for _, end in known)) if known else None


def by_dimension[H, T](holder: Callable[..., H], names: Sequence[str], each: Sequence[T]) -> H | T:
    """What plain curves have one of, vector-valued ones have in a `holder`, by name."""
    return holder(dimensions=dict(zip(names, each, strict=True))) if names else each[0]


def _nest(results: dict[str, PerCurveResult]) -> PerCurveResult:
    first = next(iter(results.values()))
    fields = {
        field: value
        if field in PerCurveResult.model_fields
        else {"dimensions": {name: getattr(result, field) for name, result in results.items()}}
        for field, value in vars(first).items()
        if any(getattr(result, field) is not None for result in results.values())
    }
    return nested(type(first)).model_validate(fields)
