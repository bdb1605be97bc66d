"""`learn` and `nearest` on data that Dask holds. It needs Dask: `pip install mutua[dask]`."""

from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _divergences, _learning
from ._distribution import from_table
from ._learning import Summary

__all__ = ["learn", "nearest"]

# Up to this many rows are brought together as they are, which gives the local answer to the bit.
_MAX_GATHERED_ROWS = 2**20
# A group's summary takes about as much room as this many rows.
_ROWS_PER_SUMMARY = 100
# So many parts are combined by one task.
_FAN_IN = 4
# The column that keeps each row's place, as its partition and its place in that.
_PLACE, _PARTITION_BITS = "__place__", 40
_NEIGHBOUR = np.dtype([("value", np.float64), ("index", np.intp)])


def learn(frame: Any, by: str | None = None, **options: Any) -> Any:
    """`mutua.learn(frame.compute(), by, **options).to_frame()`, as a lazy Dask frame.

    The first partition with rows is read at once, to find what the table holds. Then:

    - where summaries suffice and groups are large, each partition is reduced to its summaries;
    - where they are not, rows are shuffled so that each group is in one partition;
    - where groups depend on each other, as votes do, all rows go to one worker.

    Random effects from summaries, which are used only beyond a million rows, are within a
    thousandth of their interval of the local answer. Everything else is the same to rounding.
    """
    heads = (frame.partitions[at].head(_MAX_GATHERED_ROWS) for at in range(frame.npartitions))
    head = next((head for head in heads if len(head)), frame._meta)
    options = {"by": by, **options}
    first = _learning.learn(head, **options)
    needs, groups = first._study.needs(first._options), first._study.groups
    by = first._study.by
    if needs == "table" or (by is None and needs == "groups"):
        # Later rows may add columns, such as new classes, so only the answer knows them all.
        return _lazy_frame(dask.delayed(_answered)(frame, options).persist(), None)
    meta = first._frame(first._study.sheet("table", first._options)[0], None)[:0]
    if needs == "summaries" and (by is None or groups * _ROWS_PER_SUMMARY <= len(head)):
        parts = [dask.delayed(_combined)([part], options) for part in frame.to_delayed()]
        while len(parts) > 1:
            runs = [parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN)]
            parts = [dask.delayed(_combined)(run, options) for run in runs]
        return _lazy_frame(dask.delayed(_answered)(parts[0], options), meta)
    placed = frame.map_partitions(_placed, meta=frame._meta.assign(**{_PLACE: 0}))
    meta = meta.assign(**{_PLACE: 0})
    tables = placed.shuffle(by).map_partitions(_shuffled, options, meta, meta=meta)
    return tables.repartition(npartitions=1).map_partitions(_in_order)


def _lazy_frame(table: Any, meta: Any) -> Any:
    # Dask would otherwise change the type of every column of text.
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([table], meta=meta)


def _combined(parts: list[Any], options: dict[str, Any]) -> Any:
    """The rows of these parts if they are few, and otherwise their summary."""
    parts = [part for part in parts if isinstance(part, Summary) or len(part)] or parts[:1]
    lengths = [np.inf if isinstance(part, Summary) else len(part) for part in parts]
    if sum(lengths) <= _MAX_GATHERED_ROWS:
        return pd.concat(parts)
    summaries = (p if isinstance(p, Summary) else Summary.of(p, **options) for p in parts)
    return sum(summaries, next(summaries))


def _answered(part: Any, options: dict[str, Any]) -> Any:
    found = part.learn() if isinstance(part, Summary) else _learning.learn(part, **options)
    return found.to_frame()


def _placed(rows: Any, partition_info: Any = None) -> Any:
    start = partition_info["number"] << _PARTITION_BITS
    return rows.assign(**{_PLACE: np.arange(start, start + len(rows))})


def _shuffled(rows: Any, options: dict[str, Any], empty: Any) -> Any:
    """The answers of whole groups, each with the place of its first row."""
    if not len(rows):
        return empty
    rows = rows.sort_values(_PLACE)
    result = _learning.learn(rows.drop(columns=_PLACE), **options)
    places = rows[_PLACE].to_numpy()[result._study.first_rows()]
    return result.to_frame().assign(**{_PLACE: places})


def _in_order(table: Any) -> Any:
    return table.sort_values(_PLACE, ignore_index=True).drop(columns=_PLACE)


def nearest(
    p: Any, q: Any, k: int = 1, kind: str = "kl", *, family: str = "categorical", **options: Any
) -> tuple[Any, Any]:
    """`mutua.nearest`, as two lazy Dask arrays: the indices and the values.

    `p` and `q` are Dask or NumPy arrays with a row for each member of the `family`, as
    `mutua.from_table` reads them. Every block of `p` meets every block of `q`, and only the `k`
    best of each meeting are kept.
    """
    p, q = (da.asarray(side) for side in (p, q))
    if p.ndim != 2 or q.ndim != 2:
        raise ValueError(f"`p` and `q` must have two axes, but have {p.ndim} and {q.ndim}")
    p, q = (s.compute_chunk_sizes() if np.isnan(s.size) else s for s in (p, q))
    p, q = p.rechunk({1: -1}), q.rechunk({1: -1})
    if not 1 <= k <= len(q):
        raise ValueError(f"`k` must be from 1 to the {len(q)} rows of `q`, but is {k}")
    meta = np.empty((0, 0), _NEIGHBOUR)
    rows, columns = (da.arange(len(side), chunks=side.chunks[:1]) for side in (p, q))
    sides = (p, "ia", rows, "i", q, "jb", columns, "j")
    counts = tuple(min(k, length) for length in q.chunks[0])
    met = da.blockwise(
        _met,
        "ij",
        *sides,
        concatenate=True,
        adjust_chunks={"j": counts},
        meta=meta,
        family=family,
        options={"k": k, "kind": kind, **options},
    )

    def best(found: NDArray[Any], **_: Any) -> NDArray[Any]:
        order = np.lexsort((found["index"], found["value"]))
        return np.take_along_axis(found, order[:, :k], axis=1)

    kept = da.reduction(
        met, best, best, axis=1, keepdims=True, dtype=_NEIGHBOUR, output_size=k, meta=meta
    )
    return kept["index"], kept["value"]


def _met(
    p: Any, rows: Any, q: Any, columns: Any, family: str, options: dict[str, Any]
) -> NDArray[Any]:
    found = np.empty((len(p), min(options["k"], len(q))), _NEIGHBOUR)
    if found.size:
        try:
            sides = from_table(family, p), from_table(family, q)
            indices, found["value"] = _divergences.nearest(
                *sides, **options | {"k": found.shape[1]}
            )
        except ValueError as error:
            block = f"counting from row {rows[0]} of `p` and row {columns[0]} of `q`"
            raise type(error)(f"{block}, {error}") from None
        found["index"] = columns[indices]
    return found
