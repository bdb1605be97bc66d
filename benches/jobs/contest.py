"""What every whole job shares: running the two sides in turn, and reporting what they took."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Side = Callable[[], "Run"]


@dataclass(frozen=True)
class Run:
    """One turn of one side. `bytes` is the peak memory of a whole program."""

    seconds: float
    answer: Any = None
    bytes: int | None = None


@dataclass(frozen=True)
class Contest:
    """Two sides, and how far the first one's answer lies from the second's."""

    ours: Side
    theirs: Side
    version: str
    difference: Callable[[Any, Any], float]


@dataclass(frozen=True)
class Setting:
    """Where a job finds its random numbers and the command. It works in a scratch folder."""

    rng: np.random.Generator
    command: str

    def whole(self, arguments: str) -> Side:
        """A run of the command, timed from its start to its end."""
        return lambda: program([self.command, *arguments.split()])

    def computing(self, arguments: str, problems: int = 1) -> Side:
        """A run of the command, of which only the computation counts."""

        def run() -> Run:
            call = [self.command, *arguments.split(), "--timings"]
            done = subprocess.run(call, capture_output=True, text=True, check=True)
            return Run(
                json.loads(done.stderr.splitlines()[-1])["compute_s"] / problems, done.stdout
            )

        return run


def program(call: list[str]) -> Run:
    """GNU time reports the memory, since a child of this process would inherit its peak."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "--format=%M", "--output=memory", *call]
    done = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=False)
    seconds = time.perf_counter() - start
    # The released command exits with 1 on some hard tables, after the time that is to be measured.
    return Run(seconds, done.stdout, 1024 * int(Path("memory").read_text().split()[-1]))


def call(work: Callable[[], object], problems: float = 1) -> Side:
    """A call in this process."""

    def run() -> Run:
        start = time.perf_counter()
        answer = work()
        return Run((time.perf_counter() - start) / problems, answer)

    return run


def versions(*packages: str) -> str:
    return ", ".join(f"{package} {version(package)}" for package in packages)


def relative(found: ArrayLike, expected: ArrayLike) -> float:
    """The largest difference, as a part of the largest expected number."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    return float(np.max(np.abs(found - expected)) / np.max(np.abs(expected)))


def read_table(path: str) -> Any:
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def write_table(path: str, columns: dict[str, ArrayLike], delimiter: str = ",") -> None:
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    lines = [delimiter.join(columns), *(delimiter.join(map(str, row)) for row in rows)]
    Path(path).write_text(os.linesep.join(lines) + os.linesep)


def covariances(rng: np.random.Generator, shape: tuple[int, ...], dimension: int) -> Array:
    """Wishart matrices with a mean of I, and twice as many degrees of freedom as rows."""
    roots = rng.normal(size=(*shape, dimension, 2 * dimension))
    return np.asarray(roots @ roots.swapaxes(-1, -2) / (2 * dimension))


def take_turn(side: Side) -> Run:
    """The fastest run in 0.3 s, once the other side's threads have stopped spinning."""
    time.sleep(0.2)
    end, best = time.perf_counter() + 0.3, side()
    while time.perf_counter() < end:
        best = min(best, side(), key=lambda run: run.seconds)
    return best


def hold(contest: Contest, rounds: int) -> dict[str, object]:
    """Each side's fastest turn. A side that takes over five seconds has only one."""
    runs: tuple[list[Run], list[Run]] = ([], [])
    for _ in range(rounds):
        for side, turns in zip((contest.ours, contest.theirs), runs, strict=True):
            if not turns or turns[0].seconds < 5:
                turns.append(take_turn(side))
    ours, theirs = (min(turns, key=lambda run: run.seconds) for turns in runs)
    return {
        "version": contest.version,
        "difference": contest.difference(ours.answer, theirs.answer),
        "seconds": [ours.seconds, theirs.seconds],
        "bytes": [ours.bytes, theirs.bytes],
    }
