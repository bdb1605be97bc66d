"""Tables in and out.

Frames come in through the Arrow C stream, which pandas, Polars, PyArrow and DuckDB all export and
which needs no Python dependency. Dicts come in column by column, as does a pandas frame that
cannot be exported. Only making a frame of the caller's kind needs to know the library.
"""

import copy
import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import unmasked
from ._conversion import asdistribution, is_foreign
from ._distribution import Distribution
from ._native import Table

Library: TypeAlias = Literal["dict", "pandas", "polars", "pyarrow"]
LIBRARIES: tuple[Library, ...] = ("dict", "pandas", "polars", "pyarrow")

# float64 holds every integer up to this, and identifiers beyond it must stay apart.
_MAX_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Rows:
    """A private copy of what was given to learn from."""

    table: Table | NDArray[Any]
    members: Distribution | None = None


def library_of(data: object) -> Library:
    """The kind of frame to answer in."""
    roots = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next((library for library in LIBRARIES if library in roots), "dict")


def _is_distribution(value: object) -> bool:
    """Whether it is a batch, or a list of distributions."""
    first = value[0] if isinstance(value, list | tuple) and value else value
    return isinstance(first, Distribution) or is_foreign(first)


def read(data: Any, by: object) -> tuple[Rows, Mapping[str, Any]]:
    """The rows, and the caller's own columns by name."""
    if _is_distribution(data):
        data = {"": asdistribution(data)}
    if isinstance(data, Mapping):
        return _of_columns(data), {str(name): column for name, column in data.items()}
    library = library_of(data)
    if library == "pandas" and data.ndim == 2:
        return _of_pandas(data, by)
    if library == "polars" and hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        # Polars exports a column of nothing but nulls in a form that Arrow rejects.
        polars = importlib.import_module(library)
        data = data.cast({polars.Null: polars.String})
    # A single column has a stream too, and a dtype.
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        table = Table.of_arrow(data.__arrow_c_stream__())
        return Rows(table), {name: data[name] for name in table.names if _is_frame(data, library)}
    if isinstance(data, list | tuple) or hasattr(data, "__array__"):
        array = unmasked(data.detach().cpu() if hasattr(data, "detach") else data)
        if array.dtype.names:
            return read({name: array[name] for name in array.dtype.names}, by)
        if array.dtype.kind in "biuf":
            return Rows(np.array(array, "f" if array.dtype == "f" else "d", order="C")), {}
    hint = "; `mutua.dask.learn` takes those of Dask" * hasattr(data, "dask")
    raise TypeError(
        f"expected a frame, a dict of columns, an array of numbers or a batch of distributions, "
        f"not {type(data).__name__}{hint}"
    )


def _is_frame(data: object, library: Library) -> bool:
    """Whether it has columns to look at again, as opposed to a stream."""
    return library != "dict" and hasattr(data, "columns")


def _of_pandas(frame: Any, by: object) -> tuple[Rows, Mapping[str, Any]]:
    # An index of text names the rows. One of numbers would be mistaken for data.
    columns = [(str(name), column) for name, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        is_wanted = values.dtype.kind == "O" or (name is not None and str(name) == str(by))
        if is_wanted and name not in frame.columns:
            columns.append(("" if name is None else str(name), values.to_series()))
    named = {name: column.reset_index(drop=True) for name, column in columns}
    if len(named) < len(columns):
        raise ValueError("two columns have the same name")
    try:
        stream = importlib.import_module("pandas").DataFrame(named, copy=False).__arrow_c_stream__()
    except (AttributeError, ImportError, NotImplementedError, OverflowError, TypeError, ValueError):
        # PyArrow is not installed, or a column mixes types.
        return _of_columns(named), named
    return Rows(Table.of_arrow(stream)), named


def _of_columns(columns: Mapping[Any, Any]) -> Rows:
    batches = [asdistribution(value) for value in columns.values() if _is_distribution(value)]
    if len(batches) > 1 or any(len(batch.shape) > 1 for batch in batches):
        raise ValueError("the rows must be one batch of distributions, with one axis")
    arrays = {str(name): unmasked(v) for name, v in columns.items() if not _is_distribution(v)}
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim}
    lengths |= {"the batch": batches[0].size} if batches else {}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths}")
    rows, flat = max(lengths.values(), default=1), []
    for name, array in arrays.items():
        array = np.broadcast_to(array, (rows, *array.shape[1:]))
        # Vectors and matrices become the command's `mean_1` and `cov_1_2`.
        for place in np.ndindex(array.shape[1:]):
            full_name = name + "".join(f"_{index + 1}" for index in place)
            flat.append((full_name, _cells(array[(slice(None), *place)])))
    return Rows(Table(flat), copy.deepcopy(batches[0]) if batches else None)


def _cells(array: NDArray[Any]) -> Any:
    """An array of float64, or a list of objects that are read as text."""
    kind = array.dtype.kind
    if kind == "f" or (kind in "iu" and np.all(np.abs(array.astype(float)) < _MAX_EXACT_INTEGER)):
        return np.require(array, np.float64, "A")
    if kind in "mM":
        return np.where(np.isnat(array), "", array.astype(str)).tolist()
    if kind == "b":
        return np.where(array, "true", "false").tolist()
    return (array.astype(str) if kind == "S" else array).tolist()


def take(library: Library, column: Any, rows: Any) -> Any:
    """Some rows of one of that library's columns, in the column's own type."""
    rows = np.asarray(rows, np.intp)
    if library == "dict":
        return np.atleast_1d(column).take(rows, mode="clip")
    if library == "pandas":
        return column.take(rows).reset_index(drop=True)
    return column.gather(rows) if library == "polars" else column.take(rows)


def concatenate(library: Library, first: Any, second: Any) -> Any:
    """Two of that library's columns, which have one type, as one."""
    if library == "dict":
        return np.concatenate([first, second])
    module = importlib.import_module(library)
    if library == "pyarrow":
        return module.concat_tables([module.table([part], [""]) for part in (first, second)])[0]
    joined = module.concat([first, second])
    return joined.reset_index(drop=True) if library == "pandas" else joined


def to_frame(library: Library, columns: dict[str, Any]) -> Any:
    """A frame in which what does not exist is missing in that library's own way.

    Numbers come with NaN, texts as lists with `None`, and truths as masked arrays.
    """
    if library not in LIBRARIES:
        raise ValueError(f"`library` must be one of {LIBRARIES}, not {library!r}")
    if library == "dict":
        return {name: _plain(cells) for name, cells in columns.items()}
    module = importlib.import_module(library)
    native = {name: _native_column(module, cells) for name, cells in columns.items()}
    return module.table(native) if library == "pyarrow" else module.DataFrame(native)


def _plain(cells: Any) -> Any:
    if isinstance(cells, list):
        return np.array(cells, object)
    return cells if np.ma.is_masked(cells) else np.asarray(cells)


def _native_column(module: Any, cells: Any) -> Any:
    is_text, is_truth = isinstance(cells, list), isinstance(cells, np.ma.MaskedArray)
    if not (is_text or isinstance(cells, np.ndarray)):
        return cells
    if module.__name__ == "pyarrow":
        return module.array(cells, module.string() if is_text else None, from_pandas=True)
    if module.__name__ == "polars":
        values = cells.tolist() if is_truth else cells
        kind = module.String if is_text else module.Boolean if is_truth else None
        return module.Series(values=values, dtype=kind, nan_to_null=True)
    if is_truth:
        return module.arrays.BooleanArray(cells.data, np.ma.getmaskarray(cells))
    return module.Series(cells, dtype=str) if is_text else cells
