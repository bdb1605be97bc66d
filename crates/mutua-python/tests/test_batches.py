"""Making, indexing and pickling batches, from arrays of every kind."""

import ast
import copy
import inspect
import pickle
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mutua as mu

RNG = np.random.default_rng(1)
MEANS, SDS = RNG.integers(-9, 9, (4, 6)).astype(float), RNG.integers(1, 9, (4, 6)).astype(float)


def normal_kl(mean: Any, sd: Any, other_mean: Any, other_sd: Any) -> Any:
    return np.log(other_sd / sd) + (sd**2 + (mean - other_mean) ** 2) / (2 * other_sd**2) - 0.5


def misaligned(array: np.ndarray) -> np.ndarray:
    records = np.zeros(array.shape, [("pad", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


def read_only(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(array.tobytes()).reshape(array.shape)


LAYOUTS: dict[str, Callable[[np.ndarray], Any]] = {
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
    "backwards": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "misaligned": misaligned,
    "read only": read_only,
    "big endian": lambda a: a.astype(">f8"),
    "float16": lambda a: a.astype("f2"),
    "float32": lambda a: a.astype("f4"),
    "int8": lambda a: a.astype("i1"),
    "objects": lambda a: a.astype(object),
    "lists": np.ndarray.tolist,
    "masked": np.ma.masked_invalid,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_dtype_order_and_stride_change_no_bit(layout: Callable[[np.ndarray], Any]) -> None:
    for family in (mu.Normal, mu.DiagonalNormal):
        q = family(MEANS[0], SDS[1])
        assert_array_equal(
            mu.kl(family(layout(MEANS), layout(SDS)), q), mu.kl(family(MEANS, SDS), q)
        )


@pytest.mark.parametrize(
    "shapes",
    [
        [(), (), (), (5,)],
        [(3, 1), (4,), (), ()],
        [(3, 1), (), (4,), (1,)],
        [(2, 1, 4), (3, 1), (2, 3, 1), (1, 1, 1, 4)],
        [(1,), (1,), (), ()],
        [(0,), (), (), ()],
        [(3, 0), (3, 1), (), (0,)],
        [(1200, 1), (), (), (900,)],
    ],
)
def test_batches_broadcast_as_numpy_does(shapes: list[tuple[int, ...]]) -> None:
    a, b, c, d = (RNG.uniform(1, 2, shape) + 3 * at for at, shape in enumerate(shapes))
    found, expected = mu.kl(mu.Normal(a, b), mu.Normal(c, d)), normal_kl(a, b, c, d)
    assert found.shape == expected.shape
    assert_allclose(found, expected, rtol=1e-12)


def test_float64_is_not_copied() -> None:
    table = RNG.uniform(1, 2, (200_000, 2))
    tracemalloc.start()
    p = mu.Normal(table[:, 0], table[:, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 20
    table[7] = 0, 1
    assert mu.kl(p, mu.Normal(0, 1))[7] == 0


def test_an_array_that_went_bad_under_a_batch_is_refused() -> None:
    sds = np.ones(5)
    p = mu.Normal(0, sds)
    sds[3] = -1
    with pytest.raises(ValueError, match="at index 3: `sd` must be positive"):
        mu.kl(p, mu.Normal(0, 2))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: mu.Normal(0, -1), ValueError, "^`sd` must be positive"),
        (lambda: mu.Normal([0, np.nan], 1), ValueError, "at index 1: `mean`"),
        (lambda: mu.Normal([[0], [0]], [1, 1, 0]), ValueError, r"at index \(0, 2\): `sd`"),
        (lambda: mu.Normal(np.ma.masked_equal([0, 5], 5), 1), ValueError, "at index 1"),
        (lambda: mu.Normal([0, 0], [1, 1, 1]), ValueError, r"`mean` \(2,\), `sd` \(3,\)"),
        (lambda: mu.Normal(np.zeros((10**5, 1)), np.ones(10**5)), ValueError, "limit"),
        (lambda: mu.Normal(1j, 1), TypeError, "`mean` must be real"),
        (lambda: mu.Normal("0", 1), TypeError, "`mean` must be real"),
        (lambda: mu.Normal(10**400, 1), (OverflowError, ValueError), "too large"),
        (lambda: mu.Normal(0), TypeError, "sd"),
        (lambda: mu.Normal(0, mean=1), TypeError, "mean"),
        (lambda: mu.Normal(0, scale=1), TypeError, "sd|scale"),
        (lambda: mu.Categorical(0.5), ValueError, "must be a vector"),
        (lambda: mu.Categorical(), ValueError, "probabilities"),
        (lambda: mu.Categorical([1, 0], logits=[0, 0]), ValueError, "one of"),
        (lambda: mu.Categorical([[1, 0], [0.5, 0.7]]), ValueError, "at index 1"),
        (lambda: mu.Categorical(np.ones((3, 0))), ValueError, "probabilities"),
        (lambda: mu.MultivariateNormal([0, 0], np.eye(3)), ValueError, "covariance"),
        (lambda: mu.MultivariateNormal([0, 0], [np.eye(2), -np.eye(2)]), ValueError, "index 1"),
        (lambda: mu.Mixture([1, 1], [mu.Normal(0, 1)]), ValueError, "weights"),
        (lambda: mu.from_table("normal", [[0, 1, 2]]), ValueError, "3 numbers"),
        (lambda: mu.from_table("normul", [[0, 1]]), ValueError, "did you mean `normal`"),
        (lambda: mu.Distribution(0, 1), TypeError, "family"),
        (lambda: mu.kl(0.5, 0.5), TypeError, "expected a distribution"),
        (lambda: mu.stack([]), ValueError, "distributions"),
    ],
)
def test_bad_input_is_named(make: Callable[[], Any], error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        make()


BATCHES = {
    "single": mu.Normal(0.1, 1 / 3),
    "arrays": mu.Normal(MEANS, SDS[0]),
    "matrices": mu.MultivariateNormal(MEANS[:, :2], [[2, 1], [1, 2]]),
    "logits": mu.Categorical(logits=[[0, -2000], [1, 2]]),
    "underflow": mu.stack(mu.Categorical(logits=[[0, -2000], [1, 2]])),
    "trials": mu.Binomial([3, 5], 0.5),
    "mixtures": mu.Mixture([[1, 3], [1, 1]], [mu.Normal([0, 1], 1), mu.Laplace(0, 1)]),
    "families": mu.stack(["normal(0, 1)", mu.Gamma(2, 3)]),
    "empty": mu.Dirichlet(np.ones((0, 3))),
    "emptied": mu.stack([mu.Poisson(1)])[:0],
}


@pytest.mark.parametrize("p", BATCHES.values(), ids=BATCHES)
def test_batches_pickle_and_print(p: mu.Distribution) -> None:
    for other in (pickle.loads(pickle.dumps(p)), copy.deepcopy(p)):
        assert type(other) is type(p)
        assert other == p
        assert repr(other) == repr(p)
    assert pickle.loads(pickle.dumps(type(p))) is type(p)


@pytest.mark.parametrize(
    "index", [2, -1, (1, 2), np.s_[1:3, ::-2], np.s_[..., 0], np.s_[:, None], [3, 0], MEANS > 0]
)
def test_batches_are_indexed_as_arrays(index: Any) -> None:
    viewed = mu.DiagonalNormal(np.stack([MEANS, SDS], -1), [1, 2])
    for p in (viewed, mu.stack(viewed)):
        assert p[index].shape == MEANS[index].shape
        assert_array_equal(p[index].mean[..., 0], MEANS[index])
        with pytest.raises(IndexError):
            p[0, 0, 0]


def test_logits_keep_what_underflows() -> None:
    p, q = mu.Categorical([0.5, 0.5]), mu.Categorical(logits=[[0, -2000]])
    assert_allclose(mu.kl(p, q), [1000 - np.log(2)])
    assert_array_equal(q.probabilities, [[1, 0]])


def test_tables_and_json_give_the_members_back() -> None:
    p = mu.NormalInverseWishart([[0, 1], [2, 3]], 2, [5, 6], [[2, 1], [1, 3]])
    assert_array_equal(p.to_table()[1], [2, 3, 2, 6, 2, 1, 3])
    assert mu.from_table(p.family, p.to_table()) == p
    assert mu.asdistribution(p.to_dict()) == p


def test_the_stubs_have_the_families_parameters() -> None:
    stubs = ast.parse(Path(mu.__file__).with_name("families.pyi").read_text())
    classes = [node for node in stubs.body if isinstance(node, ast.ClassDef)]
    assert classes
    for node in classes:
        (init,) = (part for part in node.body if getattr(part, "name", "") == "__init__")
        names = [argument.arg for argument in init.args.args[1:] + init.args.kwonlyargs]
        assert names == list(inspect.signature(getattr(mu, node.name)).parameters)


def test_a_long_array_that_changes_is_checked_again() -> None:
    means, sds = np.linspace(1, 2, 600_000)[::2], np.ones(300_000)
    p, q = mu.Normal(means, 1.0), mu.Normal(0.0, sds)
    assert_allclose(mu.kl(p, q), means**2 / 2, rtol=1e-14)
    sds[290_000] = -1
    for other in (p, mu.Normal(means.copy(), 1.0)):
        with pytest.raises(ValueError, match="290000"):
            mu.kl(other, q)
