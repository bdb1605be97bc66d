"""Information geometry: tensors at a member, geodesics, and the contact flow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array
from ._conversion import asdistribution
from ._distribution import Distribution, wrap


@dataclass(frozen=True, eq=False)
class Geometry:
    """The tensors of a family at its members. The batch's axes come first."""

    coordinates: list[str]
    """The parameters along each of the last axes."""
    metric: Array
    """The Fisher information."""
    cubic: Array
    """The Amari–Chentsov tensor."""
    christoffel: Array
    """The α-connection, with all indices down."""
    scalar_curvature: Any
    """That of the α-connection."""
    errors: dict[str, Any]
    """The absolute error of each of those four, entry by entry."""


def geometry(p: Any, alpha: float = 0.0, *, tolerance: float | None = None) -> Geometry:
    """The metric, cubic tensor, α-connection and curvature at each member.

    For one member whose metric is singular, the curvature is `None`; in a batch it is masked.

    >>> import mutua as mu
    >>> found = mu.geometry(mu.Normal(0, 2))
    >>> found.coordinates, found.metric.diagonal(), round(found.scalar_curvature, 9)
    (['mean', 'sd'], array([0.25, 0.5 ]), -1.0)
    """
    coordinates, values, errors = _native.geometry(asdistribution(p)._batch, alpha, tolerance)
    names = ("metric", "cubic", "christoffel", "scalar_curvature")
    return Geometry(coordinates, *_masked(values), dict(zip(names, _masked(errors), strict=True)))


def _masked(parts: list[Array]) -> tuple[Array, Array, Array, Any]:
    """The extension gives NaN for a curvature that does not exist."""
    metric, cubic, christoffel, curvature = parts
    if np.isnan(curvature).any():
        return (
            metric,
            cubic,
            christoffel,
            np.ma.masked_invalid(curvature) if curvature.ndim else None,
        )
    return metric, cubic, christoffel, curvature if curvature.ndim else float(curvature)


def geodesic(
    p: Any, q: Any, points: int = 11, alpha: float = 0.0, *, return_error: bool = False
) -> Any:
    """The α-geodesic from `p` to `q`, as a batch whose last axis has `points` members.

    They include both ends, and are equally spaced in the affine parameter. α = 0 gives the
    shortest path, 1 the e-geodesic and -1 the m-geodesic. The error is how far a point may be
    from the true path, in the Fisher metric.

    >>> import mutua as mu
    >>> mu.geodesic(mu.Poisson(1), mu.Poisson(9), points=3).rate
    array([1., 4., 9.])
    """
    paths, error = _native.geodesic(
        asdistribution(p)._batch, asdistribution(q)._batch, points, alpha
    )
    return (wrap(paths), error) if return_error else wrap(paths)


@dataclass(frozen=True)
class Flow:
    """Where the contact flow ends."""

    first: Distribution
    """The convolution of so many copies of the start."""
    second: Distribution
    """The Bayesian product of so many copies of the start's partner."""
    copies: float
    time: float


def flow(p: Any, time: float | None = None, *, copies: float | None = None) -> Flow:
    """Follow the contact flow from normals, for a `time`, or to `copies` = exp(time / 2).

    >>> import mutua as mu
    >>> round(mu.flow(mu.Normal(1, 0.5), copies=4).first.sd, 9)
    1.0
    """
    first, second, copies, time = _native.flow(asdistribution(p)._batch, time, copies)
    return Flow(wrap(first), wrap(second), copies, time)
