"""Generalised Procrustes alignment (Gower 1975, Psychometrika 40), in the L2 norm of the outlines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from fda_engine.approximation import constant_in
from fda_engine.arrays import Array, Indices
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name


@dataclass(frozen=True)
class Procrustes:
    """Aligned outline i is rotations[i] @ (xᵢ − centers[i]), divided by sizes[i] if they were scaled."""

    dimensions: list[Curves]
    centers: Array
    sizes: Array
    rotations: Array
    distances: Array


def procrustes(dimensions: Sequence[Curves], *, scale: bool, reflect: bool) -> Procrustes:
    """The dimensions share a basis. A size is the root mean square distance from the centre.

    The mean shape is turned to lie nearest to the plain mean of the outlines, so their order cannot matter.
    """
    basis = dimensions[0].basis
    rule = rule_for(basis.domain, [basis])
    values, shares = np.stack([each(rule.nodes) for each in dimensions], axis=1), rule.weights / basis.length
    centers = values @ shares
    points = (values - centers[:, :, None]) * np.sqrt(shares)
    sizes = np.linalg.norm(points, axis=(1, 2))
    if (collapsed := sizes <= 1e-13 * np.abs(centers).max(axis=1)).any():
        raise InputError(
            f"The outline of {curve_name(collapsed.argmax())} is a single point. Leave it out.", "data"
        )
    factors = 1 / sizes[:, None, None] if scale else np.ones((len(sizes), 1, 1))
    points *= factors

    plain = points.mean(axis=0)
    mean = points[np.argmax(np.einsum("cdp,dp->c", points, plain))]
    for _ in range(200):
        rotations = _rotations(mean @ points.mT, reflect)
        before, mean = mean, (rotations @ points).mean(axis=0)
        if np.abs(mean - before).max() <= 1e-11 * np.abs(mean).max():
            break
    distances = np.linalg.norm(rotations @ points - mean, axis=(1, 2))
    rotations = _rotations((plain + 1e-9 * before) @ mean.T, reflect) @ rotations
    coefficients = np.stack([each.coefficients for each in dimensions], axis=1)
    aligned = rotations @ (coefficients - centers[:, :, None] * constant_in(basis).coefficients) * factors
    curves = [Curves(basis, np.ascontiguousarray(each)) for each in aligned.swapaxes(0, 1)]
    return Procrustes(curves, centers, sizes, rotations, distances)


def best_starts(outlines: Array, *, reflect: bool) -> Indices:
    """For closed outlines as [curve, dimension, point]: the point at which each should start to match the others."""
    centered = outlines - outlines.mean(axis=2, keepdims=True)
    spectra = fft.rfft(centered / np.linalg.norm(centered, axis=(1, 2), keepdims=True))
    count, mean = outlines.shape[2], spectra[0]
    starts = np.zeros(len(outlines), dtype=np.int64)
    turns = np.exp(2j * np.pi / count * np.arange(spectra.shape[2]))
    for _ in range(3):
        turned = np.empty_like(spectra)
        for row, spectrum in enumerate(spectra):
            crosses = np.moveaxis(fft.irfft(mean.conj()[:, None] * spectrum, count), 2, 0)
            singular = np.linalg.svd(crosses, compute_uv=False)
            singular[:, -1] *= 1 if reflect else np.sign(np.linalg.det(crosses))
            starts[row] = singular.sum(axis=1).argmax()
            turned[row] = _rotations(crosses[starts[row]], reflect) @ spectrum * turns ** starts[row]
        mean = turned.mean(axis=0)
    return starts


def _rotations(crosses: Array, reflect: bool) -> Array:
    """The orthogonal R nearest to each matrix (Kabsch 1976, Acta Crystallographica A 32)."""
    left, _, right = np.linalg.svd(crosses)
    if not reflect:
        left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right, dtype=float)
