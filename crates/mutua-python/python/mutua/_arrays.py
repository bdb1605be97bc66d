"""Turning what users pass into the arrays that the extension reads."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import MAX_ENTRIES

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Shape: TypeAlias = tuple[int, ...]


def unmasked(values: ArrayLike) -> NDArray[Any]:
    """An array in which what was masked is NaN, rather than the number under the mask."""
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float if values.dtype.kind == "f" else object), np.nan)
    return np.asarray(values)


def numbers(values: ArrayLike, name: str) -> Array:
    """The values as float64, with no copy if they are that already."""
    array = unmasked(values)
    # NumPy would drop imaginary parts, parse text and count a date's ticks.
    if array.dtype.kind not in "biufO":
        raise TypeError(f"`{name}` must be real numbers, but has dtype {array.dtype}")
    return array.astype(np.float64, copy=False)


def broadcast_shapes(shapes: dict[str, Shape]) -> Shape:
    """The shape to which all of these broadcast, or an error that names them."""
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"`{name}` {shape}" for name, shape in shapes.items())
        raise ValueError(f"the batch shapes do not broadcast: {listed}") from None
    # Broadcasting costs nothing, so a slip can ask for far more than could ever be checked.
    if math.prod(shape) > MAX_ENTRIES:
        raise ValueError(f"the shape {shape} is beyond the limit of {MAX_ENTRIES} entries")
    return shape


def split_shape(array: Array, axes: int, name: str) -> tuple[Shape, Shape]:
    """The shape of the batch, and that of one value, which has the last `axes` axes."""
    if array.ndim < axes:
        wanted = "a vector" if axes == 1 else "a matrix"
        raise ValueError(f"`{name}` must be {wanted}, or a batch of them, not {array.shape}")
    return array.shape[: array.ndim - axes], array.shape[array.ndim - axes :]
