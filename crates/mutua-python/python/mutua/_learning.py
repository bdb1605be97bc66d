"""Learning from a table whose rows are distributions."""

import html
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import _frames
from ._conversion import asdistribution, plain
from ._errors import NoAnswerError, NoAnswerWarning
from ._frames import Library, Rows
from ._native import Study, Table

File: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")


def _written(options: Mapping[str, Any]) -> str:
    """The options as JSON. The extension knows their names, and what each may be."""
    given = {name: value for name, value in options.items() if value is not None}
    if "prior" in given:
        given["prior"] = asdistribution(given["prior"])
    for name, value in given.items():
        if isinstance(value, float | np.floating) and not np.isfinite(value):
            raise ValueError(f"`{name}` must be finite, but is {value}")
    return json.dumps(given, default=plain)


def _name(by: object) -> str | None:
    """A column's name as text: pandas also allows numbers."""
    if isinstance(by, str | int | None):
        return by if by is None else str(by)
    raise TypeError(f"`by` must be the name of one column, not a {type(by).__name__}")


def _read(rows: Rows, options: str, second: Rows | None = None) -> Study:
    members = None if rows.members is None else rows.members._batch
    others = None if second is None else _read(second, options)
    return Study.read(rows.table, members, options, others)


def _replace(path: File, content: bytes) -> None:
    """Write a file, so that a failure leaves the old one whole."""
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        Path(folder, "new").write_bytes(content)
        Path(folder, "new").replace(target)


@dataclass(frozen=True)
class _Groups:
    """The caller's kind of frame, and its own value for each group, if those are known."""

    library: Library = "dict"
    keys: Any = None

    @classmethod
    def of(cls, data: object, rows: Rows, columns: Mapping[str, Any], study: Study) -> "_Groups":
        library = _frames.library_of(data)
        if study.by is None:
            return cls(library)
        if not isinstance(rows.table, Table):
            # The items of an array are known by their numbers.
            return cls("dict", study.first_rows().astype(np.intp))
        alike = [own for name, own in columns.items() if name.strip().lower() == study.by.lower()]
        column = columns.get(study.by, alike[0] if len(alike) == 1 else None)
        if column is None:
            return cls(library)
        return cls(library, _frames.take(library, column, study.first_rows()))

    def joined(self, other: "_Groups", new: list[int]) -> "_Groups":
        """With the groups at the places `new` of the `other` after these."""
        kinds = [_type_of(side.keys) for side in (self, other)]
        if self.library != other.library or kinds[0] is None or kinds[0] != kinds[1]:
            return _Groups(self.library)
        more = _frames.take(other.library, other.keys, new)
        return _Groups(self.library, _frames.concatenate(self.library, self.keys, more))


def _type_of(column: Any) -> str | None:
    """The name of a column's type. NumPy's texts of all lengths count as one."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "SU":
        return str(column.dtype.kind)
    return None if column is None else str(getattr(column, "dtype", None) or column.type)


def learn(data: Any, by: str | None = None, *, second: Any = None, **options: Any) -> "Result":
    """Pool a table whose rows are distributions, as `mutua learn` does, to the bit.

    Args:
        data: A pandas, Polars or Arrow frame, or a dict of columns, under the command's names; an
            array of soft labels, or with `family` of that family's parameters; or a batch of
            distributions, alone or in a dict beside columns such as `weight`.
        by: The column whose values part the rows into groups, each of which is pooled by itself.
        second: Other rows, for the population and the conventional posterior.
        options: The command's options, as keywords: `sd_of="sample"`, `skip_missing=True`,
            `ignore=["year"]`, `column={"mean": "effect"}`, `prior=Normal(0, 1)`.

    Raises:
        ValueError: The table is bad or ambiguous. Rows are counted from 0.

    >>> import mutua as mu
    >>> sites = {"site": [7, 7, 9, 9], "mean": [9.8, 10.4, 7.1, 7.3], "se": 0.2}
    >>> table = mu.learn(sites, by="site", model="common").to_frame()
    >>> table["site"], table["estimate"]
    (array([7, 9]), array([10.1,  7.2]))
    """
    written = _written({"by": _name(by), **options})
    rows, columns = _frames.read(data, by)
    source = (rows, written, None if second is None else _frames.read(second, None)[0])
    study = _read(*source)
    return Result(study, written, _Groups.of(data, rows, columns, study), source)


class Result:
    """What `learn` found. Each view of it is worked out when it is first asked for.

    It prints as the command does, and a notebook shows its figure too. A group with no answer has
    a `failure`, and raises a `NoAnswerWarning`; without groups, that is a `NoAnswerError`.
    """

    def __init__(self, study: Study, options: str, groups: _Groups, source: Any = None) -> None:
        study.check(options)
        self._study, self._options, self._groups, self._source = study, options, groups, source

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source is None:
            return Result, (self._study, self._options, self._groups)
        # A study pickles as its summaries, so one that holds rows is read again.
        return _relearn, (self._source, self._groups)

    def _checked(self, outcome: tuple[T, str | None]) -> T:
        value, failure = outcome
        if failure is not None and self._study.by is None:
            raise NoAnswerError(failure)
        if failure is not None:
            warnings.warn(failure, NoAnswerWarning, stacklevel=3)
        return value

    @cached_property
    def _json(self) -> tuple[str, str | None]:
        return self._study.json(self._options)

    @cached_property
    def _text(self) -> str:
        return self._study.text(self._options)[0].rstrip("\n")

    def to_dict(self) -> dict[str, Any]:
        """Everything, as the command's JSON has it."""
        return dict(json.loads(self._checked(self._json)))

    @property
    def answer(self) -> dict[str, Any]:
        """The one thing to act on, if the rows are not grouped: `to_dict()["answer"]`."""
        if self._study.by is not None:
            raise ValueError("each group has its own answer: see `to_frame()` and `to_dict()`")
        return dict(self.to_dict()["answer"])

    def to_frame(self, library: Library | None = None) -> Any:
        """One row for each group, as `--output` has it; with `all=True`, every posterior too.

        It is a frame of the kind that was given, or else a dict of arrays, unless `library` says
        otherwise. The groups come first, under their column's own name and in its type.
        """
        return self._frame(self._checked(self._study.sheet("table", self._options)), library)

    def sources(self, library: Library | None = None) -> Any:
        """One row for each that was given: its share, its residual, and the answer without it."""
        return self._frame(self._checked(self._study.sheet("sources", self._options)), library)

    def reliability(self, library: Library | None = None) -> Any:
        """One row for each sensor or annotator: how far the groups show that it can be trusted."""
        return self._frame(self._checked(self._study.sheet("reliability", self._options)), library)

    def _frame(self, sheet: list[tuple[str, Any]], library: Library | None) -> Any:
        by, own, keys = self._study.by, self._groups.library, self._groups.keys
        columns = dict(sheet)
        if "rows" in columns:
            columns["rows"] = columns["rows"].astype(np.int64)
        if by is not None and "group" in columns:
            groups = columns.pop("group")
            if keys is not None:
                # A table has one row for each group, in order.
                is_table = "disagree" in columns
                places = np.arange(len(groups)) if is_table else self._study.numbers_of(groups)
                groups = _frames.take(own, keys, places)
                groups = groups if library in (None, own) else np.asarray(groups)
            columns = {"group" if by in columns else by: groups, **columns}
        return _frames.to_frame(library or own, columns)

    def plot(self, path: File | None = None, *, figure: str | None = None) -> "Figure":
        """The command's picture, of the kind that `figure` names, saved if there is a `path`."""
        chosen = json.loads(self._options) | ({} if figure is None else {"figure": figure})
        drawn = Figure(self, _written(chosen))
        if path is not None:
            drawn.save(path)
        return drawn

    def __repr__(self) -> str:
        try:
            return self._text
        except NoAnswerError as error:
            return f"There is no answer: {error}"

    def _repr_svg_(self) -> str | None:
        try:
            return self.plot().svg
        except ValueError:
            return None

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>{self._repr_svg_() or ''}"


def _relearn(source: tuple[Rows, str, Rows | None], groups: _Groups) -> Result:
    return Result(_read(*source), source[1], groups, source)


class Figure:
    """A picture of a `Result`, which a notebook shows."""

    def __init__(self, result: Result, options: str) -> None:
        self._result, self._options = result, options
        self.svg: str = result._study.picture(options, png=False).decode()

    def save(self, path: File) -> None:
        """Write it as `.svg` or `.png`."""
        formats: dict[str, Callable[[], bytes]] = {
            ".svg": self.svg.encode,
            ".png": lambda: self._result._study.picture(self._options, png=True),
        }
        suffix = Path(path).suffix.lower()
        if suffix not in formats:
            raise ValueError(f"the name of a picture must end in .svg or .png, not {suffix!r}")
        _replace(path, formats[suffix]())

    def _repr_svg_(self) -> str:
        return self.svg


class Summary:
    """What is needed of some rows to learn from them. Summaries add, group by group.

    For an exponential family its size does not grow with the number of rows.

    >>> import mutua as mu
    >>> both = mu.Summary.of(mu.Normal([1, 2], 1)) + mu.Summary.of(mu.Normal([6], 1))
    >>> both.learn(model="common").answer["estimate"]
    3.0
    """

    def __init__(self, study: Study, groups: _Groups, options: dict[str, Any]) -> None:
        self._study, self._groups, self._options = study, groups, options

    @classmethod
    def of(cls, data: Any, by: str | None = None, **options: Any) -> "Summary":
        """Summarise what `learn` takes, under its options.

        Those for the answer, such as `model`, are kept for `learn`, though not by `save`. In a
        sum, the first summary's have precedence.
        """
        given = {"by": _name(by), **options, "no_diagnostics": True}
        rows, columns = _frames.read(data, by)
        written = _written(given)
        study = _read(rows, written)
        return cls(study, _Groups.of(data, rows, columns, study), json.loads(written))

    @classmethod
    def load(cls, path: File) -> "Summary":
        """Read a file that `save`, or the command's `--save`, wrote."""
        return cls(Study(Path(path).read_bytes()), _Groups(), {})

    def save(self, path: File) -> None:
        """Write the form that `load` and `mutua merge` read."""
        _replace(path, self._study.saved())

    def learn(self, **options: Any) -> Result:
        """What `learn` gives for all the rows with `no_diagnostics=True`, as `mutua merge` does."""
        Study.check_for_summaries(_written(options))
        return Result(self._study, _written(self._options | options), self._groups)

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        merged = self._study.merged(other._study)
        new = other._study.numbers_of(merged.group_names()[self._study.groups :])
        groups = self._groups.joined(other._groups, new.tolist())
        return Summary(merged, groups, other._options | self._options)

    def __radd__(self, other: object) -> "Summary":
        """Let `sum` start from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        by = self._study.by
        return "<Summary>" if by is None else f"<Summary of {self._study.groups} groups by {by}>"
