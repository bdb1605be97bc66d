"""Batches of distributions, and the class of each family."""

import inspect
import json
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Indices, Shape, broadcast_shapes, numbers, split_shape
from ._native import Batch

# So many members are shown at each end of a long batch.
_SHOWN = 3


class Distribution:
    """One distribution, or an array of them: a batch. Each family is a subclass.

    Parameters broadcast against each other, and their last axes hold one member's vector or
    matrix. They are attributes too. A batch is indexed as an array is.

    >>> import mutua as mu
    >>> p = mu.MultivariateNormal([[0, 0], [1, 2], [5, 5]], [[2, 1], [1, 2]])
    >>> p.shape, p.covariance.shape
    ((3,), (3, 2, 2))
    >>> p[1]
    multivariate_normal(mean=[1, 2], covariance=[[2, 1], [1, 2]])

    Arrays of float64 are not copied, so a batch may see later changes to them. It is checked
    when it is made, and again whenever it is used.
    """

    family: ClassVar[str | None] = None
    """The family's name in the command, or `None` for a batch of several families."""
    _parameters: ClassVar[tuple[str, ...]] = ()
    # How many axes one value of each parameter has. A mixture's components are not numbers.
    _axes: ClassVar[dict[str, int | None]] = {}
    __signature__: ClassVar[inspect.Signature]

    _batch: Batch
    # The caller's arrays, if the members are read from them.
    _given: dict[str, Array] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if self.family is None:
            raise TypeError("call a family, such as `Normal`, or `asdistribution`")
        single = Batch.of_numbers(self.family, args, kwargs)
        if single is not None:
            self._batch = single
            return
        given = self.__signature__.bind(*args, **kwargs).arguments
        if None in self._axes.values():
            self._batch = _mixtures(**given)
            return
        arrays = {name: numbers(value, name) for name, value in given.items() if value is not None}
        if len(arrays) > len(self._parameters):
            raise ValueError(f"give only one of {', '.join(f'`{name}`' for name in arrays)}")
        parts = {name: split_shape(a, self._axes[name] or 0, name) for name, a in arrays.items()}
        shape = broadcast_shapes({name: batch for name, (batch, _) in parts.items()})
        rows = {name: _as_rows(arrays[name], shape, each) for name, (_, each) in parts.items()}
        self._batch = Batch.of_arrays(self.family, rows, shape)
        self._given = arrays if shape else None

    @property
    def shape(self) -> Shape:
        """The shape of the batch, which is `()` for one distribution."""
        return self._batch.shape

    @property
    def size(self) -> int:
        """How many members there are."""
        return math.prod(self.shape)

    def to_table(self) -> Array:
        """Each member's parameters along one last axis, as `from_table` reads them."""
        return self._batch.table()

    def to_dict(self) -> Any:
        """The command's JSON of one distribution; for a batch, nested lists of those.

        >>> import mutua as mu
        >>> mu.Gamma(2, 3).to_dict()
        {'family': 'gamma', 'shape': 2.0, 'rate': 3.0}
        """
        return np.array(json.loads(self._batch.json()), object).reshape(self.shape).tolist()

    def parameter(self, name: str) -> Any:
        """A parameter of every member. This also reaches the gamma's `shape` and its like.

        >>> import mutua as mu
        >>> p = mu.Gamma([2, 5], 3)
        >>> p.shape, p.parameter("shape"), p.rate
        ((2,), array([2., 5.]), array([3., 3.]))
        """
        if name not in {*self._parameters, *(self._given or ())}:
            raise ValueError(f"`{self.family}` has no parameter `{name}`")
        axes = self._axes[name]
        if axes is None:
            return [wrap(component) for component in self._batch.components()]
        if self._given is not None and name in self._given:
            values, (_, each) = self._given[name], split_shape(self._given[name], axes, name)
            return np.broadcast_to(values, self.shape + each)
        values = self._batch.parameter(name)
        return values if values.ndim else float(values)

    @cached_property
    def _positions(self) -> Indices:
        return np.arange(self.size).reshape(self.shape)

    def __getitem__(self, index: Any) -> "Distribution":
        if self._given is None:
            chosen = np.asarray(self._positions[index])
            return wrap(self._batch.select(chosen.ravel().tolist(), chosen.shape))
        index = index if isinstance(index, tuple) else (index,)
        whole = {name: (slice(None),) * (self._axes[name] or 0) for name in self._given}
        return type(self)(**{name: self.parameter(name)[index + whole[name]] for name in whole})

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single distribution has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator["Distribution"]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution):
            return NotImplemented
        return self.shape == other.shape and self._batch.json() == other._batch.json()

    def __repr__(self) -> str:
        if (text := self._batch.text()) is not None:
            return text
        is_long = self.size > 2 * _SHOWN
        shown = np.r_[:_SHOWN, self.size - _SHOWN : self.size] if is_long else range(self.size)
        lines = [f"\n  {self[np.unravel_index(at, self.shape)]}" for at in shown]
        lines[_SHOWN:_SHOWN] = ["\n  ..."] * is_long
        return f"{type(self).__name__} batch of shape {self.shape}" + "".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._given is not None:
            return _from_arrays, (type(self), self._given)
        return _from_state, (self._batch.state(), self.shape)


def _from_state(text: str, shape: Shape) -> Distribution:
    return wrap(Batch.of_state(text, shape))


def _from_arrays(family: type[Distribution], arrays: dict[str, Array]) -> Distribution:
    return family(**arrays)


def _as_rows(array: Array, shape: Shape, each: Shape) -> Array:
    """The array with one axis for the batch, which is a view if its strides allow."""
    if array.shape[: array.ndim - len(each)] == () and 0 not in shape:
        return array[np.newaxis]
    if array.shape != shape + each:
        array = np.broadcast_to(array, shape + each)
    return array.reshape((math.prod(shape), *each))


def _mixtures(weights: ArrayLike, components: Sequence[Any]) -> Batch:
    from ._conversion import asdistribution  # It needs the families, which need this module.

    shares = numbers(weights, "weights")
    batch, each = split_shape(shares, 1, "weights")
    parts = [asdistribution(component)._batch for component in components]
    shapes = {f"components[{at}]": part.shape for at, part in enumerate(parts)}
    shape = broadcast_shapes({"weights": batch, **shapes})
    rows = np.broadcast_to(shares, shape + each).reshape(math.prod(shape), *each)
    return Batch.of_mixtures(rows.tolist(), parts, shape)


def _family(name: str, axes: dict[str, int | None], alternatives: list[str]) -> type[Distribution]:
    """The class of a family. An alternative is a vector that may stand in for a parameter."""
    kind = inspect.Parameter
    default = None if alternatives else kind.empty
    signature = inspect.Signature(
        [kind(own, kind.POSITIONAL_OR_KEYWORD, default=default) for own in axes]
        + [kind(other, kind.KEYWORD_ONLY, default=None) for other in alternatives]
    )
    attributes = {
        own: property(lambda self, own=own: self.parameter(own))  # type: ignore[misc]
        for own in axes
        if not hasattr(Distribution, own)
    }
    namespace = {
        "__doc__": f"One or many of `{name}({', '.join(axes)})`. See `Distribution`.",
        "__module__": "mutua",
        "__signature__": signature,
        "family": name,
        "_parameters": tuple(axes),
        "_axes": axes | dict.fromkeys(alternatives, 1),
    }
    return type(name.title().replace("_", ""), (Distribution,), namespace | attributes)


FAMILIES = {name: _family(name, dict(axes), others) for name, axes, others in _native.families()}


def wrap(batch: Batch) -> Distribution:
    """The members that the extension made, in the class of their family."""
    members = object.__new__(FAMILIES.get(batch.family or "", Distribution))
    members._batch = batch
    return members


def from_table(family: str, table: ArrayLike) -> Distribution:
    """Members of a family, from an array whose last axis has each one's parameters in order.

    A vector is its entries, as in the command's `.npy` files, and a matrix its upper triangle.

    >>> import mutua as mu
    >>> mu.from_table("diagonal_normal", [0, 5, 1, 2])
    diagonal_normal(mean=[0, 5], sd=[1, 2])
    """
    array = numbers(table, "table")
    _, (width,) = split_shape(array, 1, "table")
    kind = FAMILIES[_native.find_family(family)]
    axes = {name: kind._axes[name] for name in kind._parameters}
    for size in range(1, width + 1):
        counts = [_entries(n, size) for n in axes.values()]
        if sum(counts) == width:
            parts = zip(axes, np.split(array, np.cumsum(counts[:-1], dtype=int), -1), strict=True)
            return kind(*(_unpacked(part, axes[name], size) for name, part in parts))
    raise ValueError(f"{width} numbers are not the parameters of a `{family}({', '.join(axes)})`")


def _entries(axes: int | None, size: int) -> float:
    """How many columns of a table a parameter takes. No table holds a mixture's components."""
    return math.inf if axes is None else (1, size, size * (size + 1) // 2)[axes]


def _unpacked(entries: Array, axes: int | None, size: int) -> Array:
    """Numbers, vectors or whole symmetric matrices, from their entries in a table."""
    if axes != 2:
        return entries if axes else entries[..., 0]
    places = np.zeros((size, size), np.intp)
    upper = np.triu_indices(size)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))
    return entries[..., places]
