"""The basis and penalty of each effect: as the spec gives them, or chosen."""

from dataclasses import dataclass
from typing import Self

from fda_engine.arrays import Interval
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.base import check_covers
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.errors import InputError, within
from fda_engine.regression.defaults import default_basis
from fda_engine.regression.terms import term_field
from fda_engine.smoothing.axis import is_harmonic
from fda_methods.methods.regression.spec import ConcurrentTerm, Effect, HistoricalTerm, IntegralTerm, TermSpec
from fda_methods.vocabulary.bases import BasisSpec, Setting
from fda_methods.vocabulary.penalties import EffectPenalty

# A surface that does not fall apart costs the cube of its size, so it is kept coarse.
_COARSE, _OVER_S, _OVER_T, _FINE = 12, 35, 65, 129


@dataclass(frozen=True)
class Effects:
    """`response` is None if that is a number. In a `separable` model, effects over t share a default basis."""

    response: Basis | None
    separable: bool = False
    shared: Basis | None = None
    has_surface: bool = False

    @classmethod
    def of(cls, response: Basis | None, terms: dict[str, TermSpec | Effect]) -> Self:
        if response is None or any(
            isinstance(term, ConcurrentTerm | HistoricalTerm) for term in terms.values()
        ):
            return cls(response)
        named = []
        for name, term in terms.items():
            if term.basis is not None:
                with within(*term_field(name), "basis"):
                    named.append(term.basis.build(Setting(response.breaks, response.period)))
        has_surface = any(isinstance(term, IntegralTerm) for term in terms.values())
        if all(map(is_harmonic, [response, *named])) or not named:
            return cls(response, True, None, has_surface)
        alike = all(basis == named[0] for basis in named)
        fine_enough = len(named) == len(terms) or (has_surface and named[0].size >= min(response.size, 30))
        return cls(response, True, named[0], has_surface) if alike and fine_enough else cls(response)

    def over_t(
        self, effect: Effect, *, intercept: bool = False, surface: bool = False
    ) -> tuple[Basis | None, Penalty]:
        if self.response is None:
            refuse_given(effect, ("basis", "penalty"), "With a scalar response this effect is a number.")
            return None, NO_PENALTY
        if self.separable:
            most = _OVER_T if self.has_surface else _FINE
            if isinstance(self.response, Grid):  # the points must be able to tell the functions apart
                most = min(most, self.response.size // 2 + 2 if self.has_surface else self.response.size)
        else:
            most = _COARSE if surface else _FINE if intercept else _OVER_T
        basis, penalty = self._choose(effect.basis, effect.penalty, "", self.response, most, self.shared)
        check_covers(basis.domain, self.response.domain, "the response's", "basis")
        return basis, penalty

    def over_s(
        self, basis: BasisSpec | None, penalty: EffectPenalty | None, prefix: str, covariate: Basis
    ) -> tuple[Basis, Penalty]:
        most = _OVER_S if self.separable or not prefix else _COARSE
        chosen = self._choose(basis, penalty, prefix, covariate, most)
        check_covers(chosen[0].domain, covariate.domain, "the covariate's", f"{prefix}basis")
        return chosen

    def over_lags(self, effect: Effect, lags: Interval) -> tuple[Basis, Penalty]:
        return self.over_s(effect.basis, effect.penalty, "", BSpline.uniform(lags, 20))

    def _choose(
        self,
        basis: BasisSpec | None,
        penalty: EffectPenalty | None,
        prefix: str,
        curves: Basis,
        most: int,
        shared: Basis | None = None,
    ) -> tuple[Basis, Penalty]:
        if penalty is not None:
            built = penalty.build("gcv" if self.response is None else "cv")
        elif basis is None:
            # GCV's occasional gross undersmoothing does more harm to an effect than to a fit (Reiss and Ogden 2009).
            # For the same reason a surface's degrees of freedom are charged extra (Kim and Gu 2004).
            caution = 1.4 if self.has_surface else 1.0
            built = Penalty(2, "reml") if self.response is None else Penalty(2, "cv", caution=caution)
        else:
            built = NO_PENALTY
        if self.response is not None and built.lambda_ in ("gcv", "reml"):
            message = f'{built.lambda_} is not defined for a curve response. Use "cv", which leaves whole curves out.'
            raise InputError(message, f"{prefix}penalty", "lambda")
        if basis is None:
            return shared or default_basis(curves, built, most), built
        with within(f"{prefix}basis"):
            found = basis.build(Setting(curves.breaks, curves.period))
        built.check(found, f"{prefix}penalty")
        return found, built


def refuse_given(spec: object, fields: tuple[str, ...], reason: str) -> None:
    for field in fields:
        if getattr(spec, field) is not None:
            raise InputError(f"{reason} Remove {field}.", field)
