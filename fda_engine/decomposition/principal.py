"""Functional principal components."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, row_squares
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.curves import Curves
from fda_engine.decomposition.axes import principal_axes
from fda_engine.decomposition.smoothed import Smoother
from fda_engine.decomposition.space import Elements, Space
from fda_engine.decomposition.varimax import varimax
from fda_engine.errors import InputError, within
from fda_engine.smoothing.search import Search

_MOST_SEARCHED = 10


@dataclass(frozen=True)
class PrincipalComponents:
    """`axes` are the components' coordinates in `space`."""

    space: Space
    axes: Array
    scores: Array
    variances: Array
    total_variance: float
    explained: Array
    lambda_: float = 0.0
    search: Search | None = None
    rotation: Array | None = None

    @property
    def means(self) -> Elements:
        return self.space.elements((self.space.center * self.space.scales)[None])

    @property
    def modes(self) -> Elements:
        return self.space.elements(self.axes)

    @property
    def mean(self) -> Curves:
        """In the first dimension, as are `components`."""
        return self.means.dimensions[0]

    @property
    def components(self) -> Curves:
        return self.modes.dimensions[0]


def fpca(
    data: Curves | Space,
    components: int | float = 0.95,
    penalty: Penalty = NO_PENALTY,
    *,
    rotate: bool = False,
) -> PrincipalComponents:
    """The ξ that in turn maximise var⟨x, ξ⟩ / (‖ξ‖² + λ‖Lξ‖²) (Ramsay and Silverman 2005, chapters 8 to 10).

    `components` is a count or, as a float, the share of the variance to reach. `rotate` applies varimax.
    """
    space = data if isinstance(data, Space) else Space.of(Elements.of([data]))
    count = len(space.data)
    squares, axes, total = leading_axes(space.data, space.center, space.scales, components, space.rounding)
    lambda_, search, rotation = penalty.lambda_, None, None
    if lambda_ != 0:
        smoother = Smoother(space, penalty.operator)
        if not isinstance(lambda_, float | int):
            with within("component_penalty"):
                lambda_, search = smoother.choose(min(len(axes), _MOST_SEARCHED))
        axes = _leading(space, smoother.directions(lambda_), components, total)
    if rotate:
        rotation = varimax(*space.at_nodes(axes * (signs := space.orientation(axes))[:, None]))
        axes = _unit(rotation @ (axes * signs[:, None]))
        order = np.argsort(-space.scores(axes).var(axis=0), kind="stable")
        axes, rotation = axes[order], (rotation * space.orientation(axes)[:, None])[order]
    scores = space.scores(axes := axes * space.orientation(axes)[:, None])
    plain = lambda_ == 0 and not rotate
    return PrincipalComponents(
        space,
        axes,
        scores,
        (squares if plain else row_squares(scores.T)) / (count - 1),
        total / (count - 1),
        (squares if plain else _gains(space, axes)) / total,
        float(lambda_) if isinstance(lambda_, float | int) else 0.0,
        search,
        rotation,
    )


def leading_axes(
    data: Array,
    center: Array,
    scales: Array,
    components: int | float,
    rounding: float,
    *,
    exactly: bool = True,
) -> tuple[Array, Array, float]:
    """Those of `principal_axes` that are more than `rounding`. If `exactly`, it is an error that they are too few."""
    check_components(len(data), len(scales), components)
    squares, axes, total = principal_axes(data, center, scales, components)
    rank = min(int((squares > 1e-28 * total + rounding).sum()), len(data) - 1)
    if rank == 0:
        raise InputError("The curves are all the same, so they have no components. Check the data.", "data")
    if exactly and isinstance(components, int) and components > rank:
        raise too_many(components, rank)
    return squares[:rank], axes[:rank], total


def _unit(axes: Array) -> Array:
    unit: Array = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    return unit


def _gains(space: Space, axes: Array) -> Array:
    """The sum of squares that each adds to the span of those before it."""
    return row_squares(space.scores(np.linalg.qr(axes.T).Q.T).T)


def _leading(space: Space, directions: Array, components: int | float, total: float) -> Array:
    if not len(directions) or components > len(directions):
        raise InputError(
            f"Under this much smoothing the curves have only {len(directions)} components. Use a smaller lambda.",
            "component_penalty",
        )
    if isinstance(components, float):
        reached = np.cumsum(_gains(space, _unit(directions)))
        components = int(np.searchsorted(reached, (components - 1e-14) * total)) + 1
    return _unit(directions[:components])


def check_components(curve_count: int, size: int, components: int | float) -> None:
    if curve_count < 2:
        raise InputError("One curve has no variance to decompose. Give two or more curves.", "data")
    if components > min(curve_count - 1, size):
        raise too_many(components, min(curve_count - 1, size))


def too_many(components: int | float, rank: int) -> InputError:
    return InputError(
        f"{components} components were asked for, but the centred curves span only {rank} directions. "
        f"Ask for at most {rank}.",
        "components",
    )
