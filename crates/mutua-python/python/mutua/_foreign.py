"""SciPy's and PyTorch's distributions, in mutua's conventions. Neither library is imported."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import families as mu
from ._arrays import Array, numbers
from ._distribution import Distribution

# From SciPy's shape parameters, and then its `loc` and `scale`.
_LOCATED: dict[str, Callable[..., Distribution]] = {
    "norm": mu.Normal,
    "cauchy": mu.Cauchy,
    "laplace": mu.Laplace,
    "logistic": mu.Logistic,
    "gumbel_r": mu.Gumbel,
    "t": lambda df, loc, scale: mu.StudentT(loc, scale, df),
    "uniform": lambda loc, scale: mu.Uniform(loc, loc + scale),
}
# From the shape parameters and `scale`. These families start at 0, so `loc` is a shift.
_SCALED: dict[str, Callable[..., Distribution]] = {
    "lognorm": lambda s, scale: mu.LogNormal(np.log(scale), s),
    "expon": lambda scale: mu.Exponential(1 / scale),
    "gamma": lambda a, scale: mu.Gamma(a, 1 / scale),
    "erlang": lambda a, scale: mu.Gamma(a, 1 / scale),
    "chi2": lambda df, scale: mu.Gamma(df / 2, 0.5 / scale),
    "invgamma": mu.InverseGamma,
    "weibull_min": mu.Weibull,
    "rayleigh": lambda scale: mu.Weibull(2, np.sqrt(2) * scale),
    "pareto": lambda b, scale: mu.Pareto(scale, b),
}
# From the shape parameters alone.
_UNSCALED: dict[str, Callable[..., Distribution]] = {
    "beta": mu.Beta,
    "bernoulli": mu.Bernoulli,
    "binom": mu.Binomial,
    "poisson": mu.Poisson,
    "geom": mu.Geometric,
}
# SciPy's objects that keep their parameters as attributes, by the name of their class.
_SCIPY: dict[str, Callable[[Any], Distribution]] = {
    "multivariate_normal_frozen": lambda p: mu.MultivariateNormal(p.mean, p.cov),
    "dirichlet_frozen": lambda p: mu.Dirichlet(p.alpha),
    "vonmises_fisher_frozen": lambda p: mu.VonMisesFisher(p.mu, p.kappa),
    "wishart_frozen": lambda p: mu.Wishart(p.df, p.scale),
    "invwishart_frozen": lambda p: mu.InverseWishart(p.df, p.scale),
    "normal_inverse_gamma_frozen": lambda p: mu.NormalInverseGamma(*p._shapes),
    "Normal": lambda p: mu.Normal(p.mu, p.sigma),
    "StandardNormal": lambda p: mu.Normal(0, 1),
    "Logistic": lambda p: mu.Logistic(0, 1),
    "Uniform": lambda p: mu.Uniform(p.a, p.b),
    "Binomial": lambda p: mu.Binomial(p.n, p.p),
    "Mixture": lambda p: mu.Mixture(p.weights, p.components),
}
# The attributes of PyTorch's classes that are mutua's parameters, in mutua's order.
_TORCH: dict[str, tuple[Callable[..., Distribution], str]] = {
    "Normal": (mu.Normal, "loc scale"),
    "LogNormal": (mu.LogNormal, "loc scale"),
    "Exponential": (mu.Exponential, "rate"),
    "Gamma": (mu.Gamma, "concentration rate"),
    "Chi2": (mu.Gamma, "concentration rate"),
    "InverseGamma": (mu.InverseGamma, "concentration rate"),
    "Beta": (mu.Beta, "concentration1 concentration0"),
    "VonMises": (mu.VonMises, "loc concentration"),
    "StudentT": (mu.StudentT, "loc scale df"),
    "Cauchy": (mu.Cauchy, "loc scale"),
    "Laplace": (mu.Laplace, "loc scale"),
    "Gumbel": (mu.Gumbel, "loc scale"),
    "Weibull": (mu.Weibull, "concentration scale"),
    "Pareto": (mu.Pareto, "scale alpha"),
    "Uniform": (mu.Uniform, "low high"),
    "Poisson": (mu.Poisson, "rate"),
    "Dirichlet": (mu.Dirichlet, "concentration"),
    # A covariance that PyTorch formed in float32 would have lost its small eigenvalues.
    "MultivariateNormal": (lambda m, root: mu.MultivariateNormal(m, _gram(root)), "loc scale_tril"),
    "Wishart": (lambda df, root: mu.Wishart(df, _gram(root)), "df scale_tril"),
    "LowRankMultivariateNormal": (
        lambda m, factor, diagonal: mu.MultivariateNormal(
            m, _gram(factor) + diagonal[..., np.newaxis] * np.eye(diagonal.shape[-1])
        ),
        "loc cov_factor cov_diag",
    ),
}


def _gram(root: Array) -> Array:
    return root @ root.swapaxes(-1, -2)


def _unknown(name: str) -> TypeError:
    return TypeError(f"mutua has no family for {name}")


def from_scipy(p: Any) -> tuple[Distribution, Any]:
    """The distribution of `x - shift`, and that shift."""
    name = type(p).__name__
    if name in _SCIPY:
        return _SCIPY[name](p), 0
    if name.endswith("_gen"):
        raise TypeError(f"call scipy.stats.{name.removesuffix('_gen')} with its parameters")
    if not (hasattr(p, "dist") and type(p.dist).__module__.startswith("scipy.")):
        raise _unknown(f"SciPy's {name}")
    name, names = p.dist.name, (p.dist.shapes or "").replace(",", " ").split()
    names += ["loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(names, p.args, strict=False)) | p.kwds
    *shapes, loc, scale = np.broadcast_arrays(*(numbers(given[own], own) for own in names))
    if not (np.all(scale > 0) and np.all(np.isfinite(loc))):
        raise ValueError(f"scipy.stats.{name} needs a finite `loc` and a positive `scale`")
    if name in _LOCATED:
        return _LOCATED[name](*shapes, loc, scale), 0
    if name in _SCALED:
        return _SCALED[name](*shapes, scale), loc
    if name not in {*_UNSCALED, "vonmises"} or np.any(scale != 1):
        raise _unknown(f"scipy.stats.{name}" + " with a `scale`" * bool(np.any(scale != 1)))
    if name == "vonmises":
        return mu.VonMises(loc, *shapes), 0
    # SciPy's geometric counts the trials, and mutua's the failures.
    return _UNSCALED[name](*shapes), loc + (name == "geom")


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().double())


def _has_logits(p: Any) -> bool:
    """Whether its first form was logits. The other is derived later, clamped and rounded."""
    forms = [name for name in vars(p) if name in ("probs", "logits")]
    # `expand` copies both in a fixed order, and then counts on the logits.
    return forms[0] == "logits" or ("logits" in forms and vars(p).get("_param") is p.logits)


def _success(p: Any) -> Array:
    if not _has_logits(p):
        return _array(p.probs)
    probabilities = _array(p.logits.double().sigmoid())
    if np.any(np.isin(probabilities, (0, 1)) & np.isfinite(_array(p.logits))):
        raise ValueError("a logit's probability rounds to 0 or 1; use `Categorical(logits=...)`")
    return probabilities


def from_torch(p: Any) -> Distribution:
    """The same distribution, in float64 and with no gradient."""
    match name := type(p).__name__:
        case _ if name in _TORCH:
            family, attributes = _TORCH[name]
            return family(*(_array(getattr(p, attribute)) for attribute in attributes.split()))
        case "Bernoulli":
            return mu.Bernoulli(_success(p))
        case "Geometric":
            return mu.Geometric(_success(p))
        case "Binomial":
            return mu.Binomial(_array(p.total_count), _success(p))
        case "Categorical" if _has_logits(p):
            return mu.Categorical(logits=_array(p.logits))
        case "Categorical":
            return mu.Categorical(_array(p.probs))
        case "Independent" if len(p.event_shape) == 1:
            base = from_torch(p.base_dist)
            if isinstance(base, mu.Normal):
                return mu.DiagonalNormal(base.mean, base.sd)
        case "MixtureSameFamily":
            weights = from_torch(p.mixture_distribution).parameter("probabilities")
            parts = from_torch(p.component_distribution)
            return mu.Mixture(weights, [parts[..., at] for at in range(parts.shape[-1])])
    raise _unknown(f"PyTorch's {name}")
