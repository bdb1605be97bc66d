"""Each function reaches the library with its arguments in place. Values are from textbook forms."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special

import mutua as mu

RNG = np.random.default_rng(2)
LEFT, RIGHT = RNG.dirichlet(np.ones(5), 30), RNG.dirichlet(np.ones(5), 40)
P, Q = mu.Categorical(LEFT), mu.Categorical(RIGHT)
A, B = LEFT[:, None], RIGHT[None]
KINDS = {
    "kl": special.rel_entr(A, B).sum(-1),
    "jeffreys": ((A - B) * np.log(A / B)).sum(-1),
    "hellinger": 1 - np.sqrt(A * B).sum(-1),
    "total_variation": np.abs(A - B).sum(-1) / 2,
    "renyi": np.log((A**2 / B).sum(-1)),
    "fisher_rao": 2 * np.arccos(np.sqrt(A * B).sum(-1)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_alone_in_rows_and_in_all_pairs(kind: str) -> None:
    expected, options = KINDS[kind], {"kind": kind, "order": 2 if kind == "renyi" else None}
    single = mu.divergence(P[3], Q[4], **options)
    assert type(single) is float
    assert single == pytest.approx(expected[3, 4], rel=1e-10)
    values, errors = mu.divergence(P[:, None], Q, **options, return_error=True)
    assert_allclose(values, expected, rtol=1e-10)
    assert np.all((errors >= 0) & (errors <= 1e-10 * values))
    assert_allclose(mu.pairwise(P, Q, **options), expected, rtol=1e-10)
    indices, values = mu.nearest(P, Q, k=3, **options)
    assert_array_equal(indices, expected.argsort()[:, :3])
    assert_allclose(values, np.sort(expected)[:, :3], rtol=1e-10)


def test_the_command_gives_the_same_bits(command: Callable[..., Any]) -> None:
    p, q = "student_t(0, 1, 3)", "mixture([0.3, 0.7], [normal(0, 1), cauchy(2, 1)])"
    expected = command("divergence", p, q, "--tolerance", 1e-6)
    found = mu.divergence(p, q, tolerance=1e-6, return_error=True)
    assert found == (expected["value"], expected["error"])


def test_shapes_of_all_pairs() -> None:
    p = mu.Poisson([[1, 2, 4], [8, 16, 32]])
    assert mu.pairwise(p).shape == (2, 3, 2, 3)
    assert mu.pairwise(p[:0], p[0]).shape == (0, 3, 3)
    assert_array_equal(mu.nearest(p)[0][..., 0], [[0, 1, 2], [3, 4, 5]])
    assert_array_equal(mu.nearest(p, exclude_self=True)[0][..., 0], [[1, 0, 1], [2, 3, 4]])


def test_infinity_is_an_answer() -> None:
    found = mu.pairwise([mu.Normal(0, 1), mu.Exponential(1)])
    assert_allclose(found, [[0, np.inf], [np.log(2 * np.pi) / 2, 0]])


FAR = mu.Normal([0, 1e200], 1e-200)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mu.kl(P, Q), ValueError, r"`p` \(30,\), `q` \(40,\)"),
        (lambda: mu.kl(P, mu.Normal(0, 1)), ValueError, "space"),
        (lambda: mu.kl(FAR, FAR[0]), mu.NoAnswerError, "at index 1: .* too large"),
        (lambda: mu.pairwise(FAR, FAR[:1]), mu.NoAnswerError, "row 1 against column 0"),
        (lambda: mu.divergence(P, P, "helinger"), ValueError, "hellinger"),
        (lambda: mu.divergence(P, P, "renyi"), ValueError, "order"),
        (lambda: mu.divergence(P, P, order=2), ValueError, "order"),
        (lambda: mu.divergence(P, P, method="guess"), ValueError, "`method`"),
        (lambda: mu.divergence(P, P, tolerance=-1), ValueError, "tolerance"),
        (lambda: mu.distance(mu.Normal(0, 1), mu.Gamma(1, 1)), ValueError, "famil"),
        (lambda: mu.nearest(P, Q, k=41), ValueError, "`k` is 41"),
        (lambda: mu.nearest(P, Q, k=-1), ValueError, "`k` must be at least 1"),
        (lambda: mu.nearest(P, Q, exclude_self=True), ValueError, "left out"),
        (lambda: mu.pairwise(mu.Poisson(np.ones(10**5))), ValueError, "limit"),
        (lambda: mu.ln_density(P, np.nan), ValueError, "point"),
        (lambda: mu.ln_density(mu.Dirichlet([1, 1]), [1]), ValueError, r"shape \(2,\)"),
        (lambda: mu.ln_density(mu.Wishart(3, np.eye(2)), [[2, 1], [0, 2]]), ValueError, "symm"),
        (lambda: mu.flow(mu.Normal(0, 1)), ValueError, "`time` or `copies`"),
        (lambda: mu.flow(mu.Poisson([1]), 1), ValueError, "normal"),
        (lambda: mu.cluster(P, 0), ValueError, "`clusters`"),
        (lambda: mu.cluster(P, 31), ValueError, "31"),
        (lambda: mu.cluster(P, 2, weights=[1, 2]), ValueError, "`weights`"),
        (lambda: mu.mean(P[:3], weights=[1, -1, 1]), ValueError, r"`weights\[1\]`"),
        (lambda: mu.pairwise(mu.Binomial([3, 5], 0.5), kind="fisher_rao"), ValueError, "index 1"),
        (lambda: mu.learn(mu.Binomial([3, 5], 0.5)), ValueError, "at index 1"),
        (lambda: mu.cluster(P, 2, seed=-1), ValueError, "seed"),
        (lambda: mu.mean([mu.Normal(0, 1), mu.Gamma(1, 1)]), ValueError, "at index 1.*one family"),
        (lambda: mu.mean(P, "median"), ValueError, "fisher_rao"),
        (lambda: mu.mean(P[:0]), ValueError, "no "),
    ],
)
def test_refusals_name_their_cause(call: Callable[[], Any], error: Any, message: str) -> None:
    with pytest.raises(error, match=message) as caught:
        call()
    assert "--" not in str(caught.value)
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)


def test_densities_broadcast() -> None:
    rates, x = np.array([[1.0], [2.0]]), np.array([0.5, 1.0, 3.0])
    assert_allclose(mu.density(mu.Exponential(rates), x), rates * np.exp(-rates * x))
    assert_allclose(mu.entropy(P), special.entr(LEFT).sum(-1))
    assert mu.ln_density(mu.Exponential(1), []).shape == (0,)


def test_geometry_of_a_batch() -> None:
    found = mu.geometry(mu.Normal(0, [1, 2]), alpha=1)
    assert_allclose(found.metric, [np.diag([1, 2]), np.diag([1, 2]) / 4], atol=1e-14)
    assert_allclose(found.cubic[:, 1, 1, 1], [8, 1])
    assert_allclose(found.scalar_curvature, 0, atol=1e-12)
    assert found.errors["christoffel"].shape == found.christoffel.shape == (2, 2, 2, 2)
    assert_array_equal(pickle.loads(pickle.dumps(found)).metric, found.metric)


def test_geodesics_broadcast() -> None:
    paths = mu.geodesic(P[:2], Q[0], points=3, alpha=-1)
    assert paths.shape == (2, 3)
    assert_allclose(paths[:, 1].probabilities, (LEFT[:2] + RIGHT[0]) / 2)


def test_the_flow_convolves_copies() -> None:
    end = mu.flow(mu.Normal([1, 2], 0.5), 2 * np.log(4))
    assert end.copies == pytest.approx(4)
    assert_allclose([end.first.mean, end.first.sd], [[4, 8], [1, 1]])


def test_the_mean_of_two_covariances_is_geometric() -> None:
    a, b = np.diag([1.0, 4.0]), np.array([[2.0, 1.0], [1.0, 3.0]])
    found = mu.mean(mu.MultivariateNormal([0, 0], [a, b]), "fisher_rao")
    assert_allclose(found.covariance, a @ linalg.sqrtm(linalg.solve(a, b)), rtol=1e-8)
    assert mu.mean(mu.Poisson([1, 5]), weights=[3, 1]).rate == pytest.approx(2)


def test_the_loss_of_clusters_is_their_kl() -> None:
    weights = RNG.uniform(1, 2, 30)
    found = mu.cluster(P, 3, weights=weights, direction="consensus", seed=5)
    centres = found.centres.probabilities[found.assignments]
    assert found.loss == pytest.approx(weights @ special.rel_entr(centres, LEFT).sum(-1))
    assert pickle.loads(pickle.dumps(found)).centres == found.centres


def test_a_reduction_reports_its_kl() -> None:
    whole = mu.Mixture([1, 2, 3], list(mu.Normal([0, 1, 9], 1)))
    found = mu.reduce(whole, 2)
    assert len(found.mixture.components) == 2
    assert found.kl == pytest.approx(mu.kl(whole, found.mixture), rel=1e-6, abs=found.error)
