"""Many distributions at once: which belong together, fewer that stand for them, and their mean."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Indices, numbers
from ._conversion import asdistribution
from ._distribution import Distribution, wrap

Direction: TypeAlias = Literal["population", "consensus"]


def _weighted(p: Any, weights: ArrayLike | None) -> tuple[_native.Batch, Array | None]:
    members = asdistribution(p)
    if weights is None:
        return members._batch, None
    array = numbers(weights, "weights")
    if array.shape != members.shape:
        raise ValueError(f"`weights` has shape {array.shape}, but the batch {members.shape}")
    if bad := np.argwhere(~(np.isfinite(array) & (array >= 0)))[:1].tolist():
        raise ValueError(f"`weights{bad[0]}` must be finite and not negative")
    return members._batch, np.array(array).reshape(-1)


@dataclass(frozen=True, eq=False)
class Clusters:
    """What `cluster` found."""

    centres: Distribution
    assignments: Indices
    """Each member's cluster, in the shape of the batch."""
    weights: Array
    """Each cluster's share of the weight."""
    loss: float
    """The sum of each member's weight times its KL with its centre."""
    error: float
    """The absolute error of the loss."""
    iterations: int
    converged: bool


def cluster(
    p: Any,
    clusters: int,
    *,
    weights: ArrayLike | None = None,
    direction: Direction = "population",
    seed: int | None = None,
    starts: int | None = None,
    max_iterations: int | None = None,
) -> Clusters:
    """K-means under KL, for members of one exponential family, as `mutua cluster` does it.

    "population" minimises KL(member ‖ centre), and "consensus" KL(centre ‖ member). What is not
    given has the command's default, the seed too, so a run can always be repeated.

    >>> import mutua as mu
    >>> found = mu.cluster(mu.Poisson([1, 2, 30, 34]), 2)
    >>> found.centres.rate[found.assignments]
    array([ 1.5,  1.5, 32. , 32. ])
    """
    centres, *rest = _native.cluster(
        *_weighted(p, weights), clusters, direction, (seed, starts, max_iterations)
    )
    return Clusters(wrap(centres), *rest)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Reduction:
    """What `reduce` found."""

    mixture: Distribution
    kl: float
    """KL(whole ‖ reduced): what was lost."""
    error: float
    """The absolute error of that."""


def reduce(
    p: Any, components: int, *, weights: ArrayLike | None = None, seed: int = 0
) -> Reduction:
    """A mixture of fewer `components` that is close to `p`: a mixture, or a batch with `weights`.

    >>> import mutua as mu
    >>> found = mu.reduce(mu.Normal([-3, 3], 4), 1)
    >>> round(found.mixture.components[0].sd, 6)
    5.0
    """
    p = asdistribution(p)
    if p.family == "mixture" and not p.shape and weights is None:
        p, weights = p.parameter("components"), p.parameter("weights")
    mixture, kl, error = _native.reduce(*_weighted(p, weights), components, seed)
    return Reduction(wrap(mixture), kl, error)


def mean(p: Any, kind: str = "population", *, weights: ArrayLike | None = None) -> Distribution:
    """The member of their family that is nearest to all of `p`, on average.

    "population" minimises KL(member ‖ mean), "consensus" KL(mean ‖ member), "jeffreys" their sum,
    and "fisher_rao" the squared distance.

    >>> import mutua as mu
    >>> [round(mu.mean(mu.Poisson([1, 9]), kind).rate, 9) for kind in ("population", "consensus")]
    [5.0, 3.0]
    """
    return wrap(_native.mean(*_weighted(p, weights), kind))
