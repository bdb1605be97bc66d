"""SciPy's and PyTorch's distributions, against their own densities."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import mutua as mu
from mutua import _foreign

SCALE = np.array([[2.0, 0.5], [0.5, 1.0]])
FROZEN = [
    stats.norm(1, 2),
    stats.norm([1, 2, 3], scale=[[2], [5]]),
    stats.cauchy(1, 2),
    stats.laplace(1, 2),
    stats.logistic(1, 2),
    stats.gumbel_r(1, 2),
    stats.t(3.5, 1, 2),
    stats.uniform(1, 2),
    stats.lognorm(0.8, scale=3),
    stats.expon(scale=3),
    stats.expon(1, 3),
    stats.gamma(a=2.5, loc=-1, scale=3),
    stats.erlang(2, scale=3),
    stats.chi2(5, scale=3),
    stats.invgamma(2.5, scale=3),
    stats.weibull_min(1.5, scale=3),
    stats.rayleigh(scale=3),
    stats.pareto(2.5, scale=3),
    stats.beta(2, 5),
    stats.vonmises(2.5, 1),
    stats.bernoulli(0.3),
    stats.binom(9, 0.3),
    stats.poisson(4.5, loc=2),
    stats.geom(0.3),
    stats.geom(0.3, loc=-1),
]


@pytest.mark.parametrize("p", FROZEN, ids=lambda p: p.dist.name)
def test_scipy_densities_and_entropies(p: Any) -> None:
    x = p.rvs((7, *np.shape(p.support()[0])), random_state=1)
    expected = p.logpdf(x) if hasattr(p.dist, "logpdf") else p.logpmf(x)
    assert_allclose(mu.ln_density(p, x), expected, rtol=1e-11)
    assert_allclose(mu.entropy(p), p.entropy(), rtol=1e-8)


def test_every_scipy_conversion_is_checked() -> None:
    known = {*_foreign._LOCATED, *_foreign._SCALED, *_foreign._UNSCALED}
    assert known <= {p.dist.name for p in FROZEN}


def test_scipy_in_many_dimensions() -> None:
    for p in (stats.multivariate_normal([1, 2], SCALE), stats.vonmises_fisher([0.6, 0, 0.8], 3)):
        x = p.rvs(5, random_state=1)
        assert_allclose(mu.ln_density(p, x), p.logpdf(x), rtol=1e-11)
    for p in (stats.dirichlet([2, 3, 4]), stats.wishart(4.5, SCALE), stats.invwishart(4.5, SCALE)):
        x = p.rvs(5, random_state=1)
        assert_allclose(mu.ln_density(p, x), p.logpdf(np.moveaxis(x, 0, -1)), rtol=1e-11)
    p = stats.normal_inverse_gamma(1, 2, 3, 4)
    assert_allclose(mu.ln_density(p, [0.5, 1.5]), p.logpdf(0.5, 1.5), rtol=1e-11)
    p = stats.multivariate_normal([1], [[2]])
    assert_allclose(mu.ln_density(p, [[0], [3]]), p.logpdf([0, 3]), rtol=1e-11)


def test_scipy_random_variables() -> None:
    normal, uniform = stats.Normal(mu=1, sigma=2), stats.Uniform(a=-1, b=3)
    mixture = stats.Mixture([normal, uniform], weights=[0.3, 0.7])
    for p in (normal, stats.Normal(), uniform, mixture):
        assert_allclose(mu.ln_density(p, [0, 2]), p.logpdf([0, 2]), rtol=1e-11)
    if hasattr(stats, "Logistic"):
        assert_allclose(mu.ln_density(stats.Logistic(), 2), stats.Logistic().logpdf(2))
        assert_allclose(mu.density(stats.Binomial(n=2, p=0.3), 2), 0.09)


def test_kl_between_scipy_families_is_their_integral() -> None:
    p, q = stats.gamma(2.5), stats.lognorm(0.8)
    expected, _ = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), 0, np.inf)
    assert mu.kl(p, q) == pytest.approx(expected, rel=1e-7)


def test_a_shift_cancels_only_if_it_is_shared() -> None:
    p, q, k = stats.geom(0.3), stats.geom(0.5), np.arange(1, 200)
    assert mu.kl(p, q) == pytest.approx(stats.entropy(p.pmf(k), q.pmf(k)))
    apart = stats.expon([0, 1])
    assert_allclose(mu.kl(apart, apart), 0)
    for compare in (
        lambda: mu.kl(p, stats.poisson(3)),
        lambda: mu.kl(p, mu.Geometric(0.3)),
        lambda: mu.asdistribution(p),
        lambda: mu.pairwise(apart, apart),
        lambda: mu.pairwise(apart),
    ):
        with pytest.raises(ValueError, match="`loc`"):
            compare()


@pytest.mark.parametrize(
    "p",
    [
        stats.norm,
        stats.skewnorm(2),
        stats.beta(2, 3, scale=2),
        2 * stats.Normal(),
        stats.norm(0, -1),
    ],
)
def test_what_has_no_family_is_refused(p: Any) -> None:
    with pytest.raises((TypeError, ValueError), match=r"(?i)scipy"):
        mu.entropy(p)


def test_torch_densities() -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    d = torch.distributions
    a = torch.tensor([1.5, 2.5], dtype=torch.float64, requires_grad=True)
    b, scale = 2 * a + 1, torch.tensor(SCALE)
    two = "Normal LogNormal Gamma InverseGamma Beta VonMises Cauchy Laplace Gumbel Weibull Pareto"
    members = [getattr(d, name)(a, b) for name in [*two.split(), "Uniform"]]
    members += [d.Exponential(a), d.Chi2(a), d.Poisson(a), d.Dirichlet(a), d.StudentT(a, -b, b)]
    members += [d.MultivariateNormal(a, scale), d.MultivariateNormal(a, precision_matrix=scale)]
    members += [d.LowRankMultivariateNormal(a, scale[:, :1], b), d.Wishart(b + 5, scale)]
    assert set(_foreign._TORCH) <= {type(p).__name__ for p in members}
    for form in ({"probs": a / 4}, {"logits": a - 2}):
        members += [family(**form) for family in (d.Bernoulli, d.Geometric, d.Categorical)]
        members.append(d.Binomial(torch.tensor([7.0, 9.0]), **form))
    members.append(d.Independent(d.Normal(a, b), 1))
    members.append(d.MixtureSameFamily(d.Categorical(scale), d.Normal(scale, b)))
    for p in members:
        x = p.sample((5,))
        # PyTorch's Bessel function is good to only about seven digits.
        rtol = 1e-6 if isinstance(p, d.VonMises) else 1e-10
        assert_allclose(mu.ln_density(p, x), p.log_prob(x).detach(), rtol=rtol, err_msg=repr(p))


def test_torch_float32_loses_nothing_more() -> None:
    torch = pytest.importorskip("torch")
    d = torch.distributions
    sharp = d.Categorical(logits=torch.tensor([0.0, -200.0]))
    assert sharp.probs[1] == 0
    assert mu.kl(mu.Categorical([0, 1]), sharp) == pytest.approx(200)
    assert mu.kl(mu.Bernoulli(0), d.Bernoulli(logits=torch.tensor(12.0))) == pytest.approx(12, 1e-5)
    with pytest.raises(ValueError, match="rounds to 0 or 1"):
        mu.entropy(d.Bernoulli(logits=torch.tensor(50.0)))
    with pytest.raises(TypeError, match="HalfNormal"):
        mu.entropy(d.HalfNormal(1.0))
