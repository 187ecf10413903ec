"""What `register` is asked, and what it reports."""

from typing import Annotated, Literal

from pydantic import Field

from fda_engine.registration.features import Feature
from fda_engine.registration.warp_misfit import WarpCriterion
from fda_methods.method import JobSpec
from fda_methods.schema import WHOLE, Matrix, Number, Result, Spec, Vector
from fda_methods.vocabulary.bases import BasisSpec
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, FunctionSet
from fda_methods.vocabulary.penalties import WarpPenalty
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Rows
from fda_methods.vocabulary.sources import Preparations


class Landmark(Spec):
    """The highest peak, the deepest trough or the steepest crossing of zero in each curve."""

    feature: Feature
    window: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """[from, to]: look only here."""
    derivative: Annotated[int, Field(ge=0, le=8), WHOLE] = 0
    """Look in this derivative of the curves."""
    dimension: str | None = None
    """Of vector-valued curves; by default the first."""


Features = Feature | Landmark | Annotated[list[Feature | Landmark], Field(min_length=1, max_length=100)]


class Alignment(Spec):
    """How warps are found."""

    warping: Literal["shift", "landmark", "continuous", "elastic"] = "continuous"
    landmarks: Rows | Features | None = None
    """For "landmark": increasing times as [curve][mark], or one for each curve; or features to find."""
    target_landmarks: Vector | None = None
    """Where the landmarks go. By default their means, or the target's features."""
    criterion: WarpCriterion | None = None
    """For "continuous". By default "min_eigenvalue", which ignores heights; centred if the levels call for it."""
    warp_basis: BasisSpec | None = None
    """For "continuous": that of W. By default cubic splines, with more for curves that swing more often."""
    warp_penalty: WarpPenalty | None = None
    """For "continuous". By default on DW."""
    stiffness: Annotated[float, Field(ge=0, le=1e100)] | None = None
    """For "elastic": adds this much of ∫(√Dh − 1)² to the squared distance. By default 0."""


class RegisterSpec(Alignment, CurvesBlock, JobSpec):
    """Align curves in time: registered curve i is xᵢ(hᵢ(t))."""

    method: Literal["register"]
    target: CurvesBlock | None = None
    """One curve to align to. By default the registered mean."""
    apply_to: Annotated[dict[str, CurvesBlock], Field(max_length=100)] = {}  # noqa: RUF012
    """Matched curves, by name, to carry through the same warps."""


class Decomposition(Result):
    """Kneip and Ramsay's split of the mean squared variation."""

    amplitude: float
    phase: float
    r_squared: float
    """phase / (amplitude + phase)."""


class Template(Result):
    """Samples of the mean to which the warps were last fitted, as [dimension][point]."""

    t: Vector
    values: Matrix
    offset: float = 0
    """What is taken off a shift to it, which made the shifts sum to 0."""


class WarpFields(Result):
    warps: CoefficientSet | None = None
    """From a registration: each hᵢ."""
    inverse_warps: CoefficientSet | None = None
    converged: bool | None = None
    shifts: Vector | None = None
    """For "shift": hᵢ(t) = t + shifts[i]."""
    landmarks: Matrix | None = None
    """For "landmark", as given or as found."""
    amplitude_distances: Vector | None = None
    """For "elastic": to the template, with t scaled to [0, 1]."""
    phase_distances: Vector | None = None
    """For "elastic": arccos ∫√Dh."""


class RegisterResult(WarpFields, PerCurveResult):
    warps: CoefficientSet
    inverse_warps: CoefficientSet
    converged: bool
    curves: FunctionSet
    template: FunctionSet
    """The target, or the registered mean."""
    decomposition: Decomposition
    target_landmarks: Vector | None = None
    applied: dict[str, FunctionSet] | None = None
    """The curves of `apply_to`, registered."""
    alignment: Alignment
    """With the defaults that were chosen. It serves `predict`, as do `aligned_to` and `preparation`."""
    aligned_to: Template | None = None
    preparation: Preparations
