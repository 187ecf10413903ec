"""A stated term, as the engine takes it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine import regression as engine
from fda_engine.arrays import Array, Interval
from fda_engine.basis import Basis
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.regression.terms import INTERCEPT
from fda_methods.methods.regression.outline import window_of
from fda_methods.methods.regression.result import TermModel, TermType
from fda_methods.problems import suggestion
from fda_methods.vocabulary.bases import Setting
from fda_methods.vocabulary.coefficients import CoefficientSet, SurfaceSet


@dataclass(frozen=True)
class StatedTerm:
    """`coefficients` are [channel, function of t]."""

    name: str
    type: TermType
    model: TermModel
    coefficients: Array
    t_basis: Basis | None = None
    s_basis: Basis | None = None
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, model: TermModel, *, scalar_response: bool, given_curves: bool) -> Self:
        """A type that is not stated follows from the forms of the effect and of the covariate."""
        effect, stated = model.effect, "intercept" if name == INTERCEPT else model.type
        allowed: tuple[TermType, ...]
        if isinstance(effect, SurfaceSet):
            with within("effect"):
                s_basis, t_basis = effect.s_basis.build(Setting()), effect.t_basis.build(Setting())
            if effect.coefficients.shape != (s_basis.size, t_basis.size):
                raise InputError(
                    f"These bases need {s_basis.size} rows of {t_basis.size}.", "effect", "coefficients"
                )
            found = cls(name, stated or "integral", model, effect.coefficients, t_basis, s_basis)
            allowed = ("integral", "historical")
        elif isinstance(effect, CoefficientSet):
            with within("effect"):
                roster, curves = effect.read_plain()
            guess: TermType = ("integral" if scalar_response else "concurrent") if given_curves else "scalar"
            kind = stated or ("factor" if len(curves) > 1 else guess)
            if kind == "integral" or model.stationary:
                found = cls(name, kind, model, curves.coefficients.T, None, curves.basis)
                allowed = ("integral", "historical")
            else:
                found = cls(name, kind, model, curves.coefficients, curves.basis, levels=tuple(roster.ids))
                allowed = ("intercept", "scalar", "factor", "concurrent")
            allowed = allowed if len(curves) == 1 else ("factor",)
        elif isinstance(effect, dict):
            found = cls(
                name, stated or "factor", model, np.array([[*effect.values()]]).T, levels=tuple(effect)
            )
            allowed = ("factor",)
        else:
            found = cls(name, stated or "scalar", model, np.array([[effect]]))
            allowed = ("intercept", "scalar")
        if (
            found.type not in allowed
            or not found.coefficients.size
            or not np.isfinite(found.coefficients).all()
        ):
            raise InputError(f"This is not the effect of a term of type {found.type}.", "effect")
        return found

    @property
    def takes_curves(self) -> bool:
        return self.type in ("concurrent", "integral", "historical")

    def check(self, covariate: Basis, response: Interval) -> None:
        if self.type == "integral":
            check_covers(covariate.domain, self._domain(), "the model's covariate's")
        else:
            check_covers(covariate.domain, response, "the response's")

    def _domain(self) -> Interval:
        assert self.s_basis is not None
        stated = self.model.domain
        return (stated[0], stated[-1]) if stated and stated[0] < stated[-1] else self.s_basis.domain

    def level_codes(self, labels: list[str | None]) -> Array:
        places = {level: place for place, level in enumerate(self.levels)}
        if unknown := [label for label in labels if label not in places]:
            raise InputError(
                f"The model has no level {unknown[0]!r}. {suggestion(str(unknown[0]), self.levels)}"
            )
        return np.array([places[str(label)] for label in labels], dtype=float)

    def term(self, values: Curves | Array) -> engine.Term:
        covariate: engine.Covariate
        if not isinstance(values, Curves):
            covariate = (
                engine.Factor(values.astype(int), len(self.levels))
                if self.type == "factor"
                else engine.Numbers(values)
            )
        elif self.s_basis is None:
            covariate = engine.Concurrent(values)
        elif self.type == "integral":
            covariate = engine.Integral(values, self._domain(), self.s_basis)
        else:
            window = window_of(values.basis, self.model.lag, bool(self.model.periodic))
            covariate = engine.Historical(
                values, window, self.s_basis, stationary=bool(self.model.stationary)
            )
        return engine.Term(self.name, covariate, self.t_basis)
