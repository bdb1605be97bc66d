"""Everything that may stand for a distribution."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._distribution import Distribution, wrap
from ._foreign import from_scipy, from_torch
from ._native import Batch

_SHIFTED = (
    "its `loc` moves it off mutua's family, whose support is fixed (SciPy's `geom` starts at 1, "
    "and mutua's at 0, which is `loc=-1`)"
)


def is_foreign(p: object) -> bool:
    """Whether this is one of SciPy's or PyTorch's distributions."""
    return type(p).__module__.startswith(("scipy.stats", "torch.distributions"))


def shifted(p: Any) -> tuple[Distribution, Any]:
    """The distribution of `x - shift`, and that shift, which only SciPy's `loc` makes nonzero."""
    if isinstance(p, Distribution):
        return p, 0
    if is_foreign(p):
        return from_scipy(p) if type(p).__module__.startswith("scipy") else (from_torch(p), 0)
    if isinstance(p, str):
        return wrap(Batch.of_text(p)), 0
    if isinstance(p, Mapping):
        return wrap(Batch.of_text(json.dumps(dict(p), default=plain))), 0
    if isinstance(p, list | tuple):
        return stack(p), 0
    raise TypeError(f"expected a distribution, such as `Normal(0, 1)`, not {type(p).__name__}")


def plain(value: Any) -> Any:
    """What `json.dumps` should write for a value that it does not know."""
    if isinstance(value, Distribution) or is_foreign(value):
        return asdistribution(value).to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"expected numbers, text or lists, not {type(value).__name__}")


def pair(p: Any, q: Any, *, all_pairs: bool = False) -> tuple[Batch, Batch]:
    """Two sides of a comparison, which a shift that they share does not change."""
    if isinstance(p, Distribution) and isinstance(q, Distribution):
        return p._batch, q._batch
    (p, ours), (q, theirs) = shifted(p), shifted(q)
    ours, theirs = (np.unique(ours)[:, None], np.unique(theirs)) if all_pairs else (ours, theirs)
    if np.any(ours != theirs):
        raise ValueError(f"only distributions with one shift can be compared: {_SHIFTED}")
    return p._batch, q._batch


def asdistribution(p: Any) -> Distribution:
    """Convert the command's text or JSON, a SciPy or PyTorch distribution, or a list of those.

    Every function does this to its arguments.

    >>> import mutua as mu
    >>> import scipy.stats
    >>> mu.asdistribution(scipy.stats.gamma(2.5, scale=0.5))
    gamma(shape=2.5, rate=2)
    >>> mu.asdistribution("student_t(0, 1, df=3)").df
    3.0
    """
    members, shift = shifted(p)
    if np.any(shift):
        raise ValueError(f"this `{members.family}` cannot be converted: {_SHIFTED}")
    return members


def stack(distributions: Iterable[Any]) -> Distribution:
    """Join distributions, or batches of one shape, along a new first axis. Families may differ.

    >>> import mutua as mu
    >>> mu.entropy(mu.stack([mu.Uniform(0, 1), mu.Exponential(1)]))
    array([0., 1.])
    """
    batches = [asdistribution(p)._batch for p in distributions]
    shapes = {batch.shape for batch in batches}
    if len(shapes) != 1:
        raise ValueError(f"there must be distributions of one shape, not of {sorted(shapes)}")
    return wrap(Batch.joined(batches, (len(batches), *shapes.pop())))
