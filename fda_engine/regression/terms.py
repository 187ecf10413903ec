"""The terms of a model: yᵢ(t) = Σⱼ zᵢⱼ(t)βⱼ(t) + error."""

from dataclasses import dataclass

from fda_engine.arrays import Array
from fda_engine.basis import Basis, BSpline, Fourier, Grid, PeriodicBSpline
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.curves import Curves
from fda_engine.errors import Field

INTERCEPT = "intercept"


@dataclass(frozen=True)
class Term:
    """An effect β in `basis`, times a covariate: curves (a concurrent term) or one number to a curve.

    The solver sees a term only through `column` and `factors`.
    """

    name: str
    covariate: Curves | Array
    basis: Basis
    penalty: Penalty = NO_PENALTY

    @property
    def field(self) -> Field:
        return term_field(self.name)

    @property
    def factors(self) -> list[Basis]:
        """The bases whose functions are multiplied in z(t)β(t)."""
        return [self.basis, self.covariate.basis] if isinstance(self.covariate, Curves) else [self.basis]

    def column(self, t: Array) -> Array:
        """z as [curve, point], or as [curve, 1] if it does not vary with t."""
        return self.covariate(t) if isinstance(self.covariate, Curves) else self.covariate[:, None]


def term_field(name: str) -> Field:
    return (INTERCEPT,) if name == INTERCEPT else ("terms", name)


def default_effect(response: Basis, penalty: Penalty, *, intercept: bool) -> Basis:
    """The basis of an effect that names none: as fine as the response, and periodic if that is.

    The intercept may be finer, because what it misses of the mean would be put down to the covariates.
    """
    most, order = 129 if intercept else 65, max(4, penalty.order + 2)
    if isinstance(response, Fourier):
        return Fourier(response.domain, min(response.size, most), response.period)
    if isinstance(response, PeriodicBSpline):
        return PeriodicBSpline(response.domain, max(order, min(response.size, most)), order)
    if (
        isinstance(response, BSpline)
        and response.size <= most
        and response.order - response.repeats >= order - 2
    ):
        return response
    if isinstance(response, BSpline | Grid):
        return BSpline.following(response.breaks, most + 2 - order, order)
    return BSpline.uniform(response.domain, min(4 * response.size + order, most), order)
