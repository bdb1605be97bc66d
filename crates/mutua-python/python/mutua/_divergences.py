"""Divergences, distances, entropy and densities: member by member, or of all pairs."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Indices, broadcast_shapes, numbers, split_shape
from ._conversion import asdistribution, pair, shifted
from ._native import Comparison

Method: TypeAlias = Literal["auto", "quadrature"]

_KL = Comparison("kl", None, "auto", None)
# A matrix in float32 is symmetric to about this fraction of its largest entry.
_ASYMMETRY = 1e-6


def kl(p: Any, q: Any, *, return_error: bool = False) -> Any:
    """KL(p ‖ q) in nats, as `divergence` gives it.

    >>> import mutua as mu
    >>> mu.kl(mu.Normal(1, 1), mu.Normal(0, 1))
    0.5
    """
    return _KL.rowwise(*pair(p, q), return_error)


def divergence(
    p: Any,
    q: Any,
    kind: str = "kl",
    *,
    order: float | None = None,
    method: Method = "auto",
    tolerance: float | None = None,
    return_error: bool = False,
) -> Any:
    """The divergence of each member of `p` from that of `q`, as the two batches broadcast.

    The answer is an array, or a float for two single members. Infinity means truly infinite.

    Args:
        kind: One of the command's: "kl", "cross_entropy", "jeffreys", "jensen_shannon",
            "hellinger" (squared), "bhattacharyya", "chernoff", "total_variation", "renyi" with
            its `order`, or "fisher_rao" for the `distance`.
        method: "quadrature" integrates even where there is a closed form.
        tolerance: The relative error accepted, 1e-10 by default.
        return_error: Return the values and their estimated absolute errors.

    Raises:
        NoAnswerError: The tolerance was missed, at the index that it names.

    >>> import mutua as mu
    >>> value, error = mu.divergence(
    ...     mu.Exponential(1), mu.Exponential(4), "hellinger", return_error=True
    ... )
    >>> round(value, 12), error < 1e-10
    (0.2, True)
    """
    return Comparison(kind, order, method, tolerance).rowwise(*pair(p, q), return_error)


def distance(p: Any, q: Any, *, tolerance: float | None = None, return_error: bool = False) -> Any:
    """The Fisher–Rao distance within the one family of `p` and `q`. It broadcasts as `divergence`.

    >>> import mutua as mu
    >>> mu.distance(mu.Poisson([1, 4]), mu.Poisson(9))
    array([4., 2.])
    """
    return divergence(p, q, "fisher_rao", tolerance=tolerance, return_error=return_error)


def _sides(p: Any, q: Any) -> tuple[_native.Batch, _native.Batch | None]:
    return (asdistribution(p)._batch, None) if q is None else pair(p, q, all_pairs=True)


def pairwise(
    p: Any,
    q: Any = None,
    kind: str = "kl",
    *,
    order: float | None = None,
    method: Method = "auto",
    tolerance: float | None = None,
    return_error: bool = False,
) -> Any:
    """The divergence of every member of `p` from every one of `q`, or of `p` itself.

    The answer has shape `p.shape + q.shape`. The options are those of `divergence`, but the error
    is one number: no entry's is more than that fraction of it.

    >>> import mutua as mu
    >>> mu.pairwise(mu.Normal([0, 1], 1), mu.Normal([0, 2, 4], 1))
    array([[0. , 2. , 8. ],
           [0.5, 0.5, 4.5]])
    """
    values, error = Comparison(kind, order, method, tolerance).matrix(*_sides(p, q))
    return (values, error) if return_error else values


def nearest(
    p: Any,
    q: Any = None,
    k: int = 1,
    kind: str = "kl",
    *,
    exclude_self: bool = False,
    order: float | None = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> tuple[Indices, Array]:
    """The indices and the values of the `k` smallest entries in each row of `pairwise(p, q)`.

    The search is exact, and never holds the matrix. Both arrays have shape `p.shape + (k,)`,
    nearest first, with ties in order. The indices are into `q` flattened. Without `q`,
    `exclude_self` keeps each member from being its own neighbour.

    >>> import mutua as mu
    >>> mu.nearest(mu.Normal(3, 1), mu.Normal([0, 2, 5], 1), k=2)
    (array([1, 2]), array([0.5, 2. ]))
    """
    return Comparison(kind, order, method, tolerance).nearest(*_sides(p, q), k, exclude_self)


def entropy(p: Any) -> Any:
    """The entropy of each member, in nats.

    >>> import mutua as mu
    >>> mu.entropy(mu.Exponential(1))
    1.0
    """
    values = shifted(p)[0]._batch.entropies()
    return values if values.ndim else float(values)


def ln_density(p: Any, x: ArrayLike) -> Any:
    """The logarithm of each member's density, or probability, at `x`, as the two broadcast.

    The last axes of `x` hold a point that is a vector or a matrix. Classes count from 0.

    >>> import mutua as mu
    >>> mu.ln_density(mu.Exponential(1), [-1, 2, 5])
    array([-inf,  -2.,  -5.])
    """
    members, shift = shifted(p)
    points, wanted = numbers(x, "x"), members._batch.point_shape()
    points = points - shift if np.any(shift) else points
    batch, each = split_shape(points, len(wanted), "x")
    if each != wanted:
        raise ValueError(f"each point must have shape {wanted}, not {each}")
    if len(each) == 2:
        gaps = np.abs(points - points.swapaxes(-1, -2)).max((-1, -2))
        if np.any(gaps > _ASYMMETRY * np.abs(points).max((-1, -2))):
            raise ValueError("each point must be a symmetric matrix")
        points = points[(..., *np.triu_indices(each[0]))]
    shape = broadcast_shapes({"p": members.shape, "x": batch})
    points = np.broadcast_to(points, shape + points.shape[len(batch) :])
    values = members._batch.ln_densities(
        np.require(points.reshape(-1), requirements=["C", "A"]), shape
    )
    return values if values.ndim else float(values)


def density(p: Any, x: ArrayLike) -> Any:
    """The exponential of `ln_density`.

    >>> import mutua as mu
    >>> mu.density(mu.Categorical([0.25, 0.75]), [0, 1])
    array([0.25, 0.75])
    """
    return np.exp(ln_density(p, x))
