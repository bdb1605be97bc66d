# The classes are made at import. A family that is not listed here works too, but has no types.
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from ._arrays import Array
from ._distribution import Distribution

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "DiagonalNormal",
    "Dirichlet",
    "Exponential",
    "Gamma",
    "Geometric",
    "Gumbel",
    "InverseGamma",
    "InverseWishart",
    "Laplace",
    "LogNormal",
    "Logistic",
    "Mixture",
    "MultivariateNormal",
    "Normal",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "Pareto",
    "Poisson",
    "Rayleigh",
    "SplitNormal",
    "StudentT",
    "Uniform",
    "VonMises",
    "VonMisesFisher",
    "Weibull",
    "Wishart",
]

class Normal(Distribution):
    mean: Any
    sd: Any
    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None: ...

class LogNormal(Distribution):
    mu: Any
    sigma: Any
    def __init__(self, mu: ArrayLike, sigma: ArrayLike) -> None: ...

class SplitNormal(Distribution):
    mode: Any
    minus: Any
    plus: Any
    def __init__(self, mode: ArrayLike, minus: ArrayLike, plus: ArrayLike) -> None: ...

class Exponential(Distribution):
    rate: Any
    def __init__(self, rate: ArrayLike) -> None: ...

class Gamma(Distribution):
    rate: Any
    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None: ...

class InverseGamma(Distribution):
    scale: Any
    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None: ...

class Beta(Distribution):
    alpha: Any
    beta: Any
    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None: ...

class VonMises(Distribution):
    mean: Any
    concentration: Any
    def __init__(self, mean: ArrayLike, concentration: ArrayLike) -> None: ...

class StudentT(Distribution):
    location: Any
    scale: Any
    df: Any
    def __init__(self, location: ArrayLike, scale: ArrayLike, df: ArrayLike) -> None: ...

class Cauchy(Distribution):
    location: Any
    scale: Any
    def __init__(self, location: ArrayLike, scale: ArrayLike) -> None: ...

class Laplace(Distribution):
    location: Any
    scale: Any
    def __init__(self, location: ArrayLike, scale: ArrayLike) -> None: ...

class Logistic(Distribution):
    location: Any
    scale: Any
    def __init__(self, location: ArrayLike, scale: ArrayLike) -> None: ...

class Gumbel(Distribution):
    location: Any
    scale: Any
    def __init__(self, location: ArrayLike, scale: ArrayLike) -> None: ...

class Weibull(Distribution):
    scale: Any
    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None: ...

class Rayleigh(Distribution):
    scale: Any
    def __init__(self, scale: ArrayLike) -> None: ...

class Pareto(Distribution):
    scale: Any
    def __init__(self, scale: ArrayLike, shape: ArrayLike) -> None: ...

class Uniform(Distribution):
    low: Any
    high: Any
    def __init__(self, low: ArrayLike, high: ArrayLike) -> None: ...

class Bernoulli(Distribution):
    p: Any
    def __init__(self, p: ArrayLike) -> None: ...

class Binomial(Distribution):
    trials: Any
    p: Any
    def __init__(self, trials: ArrayLike, p: ArrayLike) -> None: ...

class Poisson(Distribution):
    rate: Any
    def __init__(self, rate: ArrayLike) -> None: ...

class Geometric(Distribution):
    p: Any
    def __init__(self, p: ArrayLike) -> None: ...

class Categorical(Distribution):
    probabilities: Array
    def __init__(
        self,
        probabilities: ArrayLike | None = None,
        *,
        ln_probabilities: ArrayLike | None = None,
        logits: ArrayLike | None = None,
        counts: ArrayLike | None = None,
    ) -> None: ...

class Dirichlet(Distribution):
    alpha: Array
    def __init__(self, alpha: ArrayLike) -> None: ...

class MultivariateNormal(Distribution):
    mean: Array
    covariance: Array
    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None: ...

class DiagonalNormal(Distribution):
    mean: Array
    sd: Array
    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None: ...

class VonMisesFisher(Distribution):
    mean: Array
    concentration: Any
    def __init__(self, mean: ArrayLike, concentration: ArrayLike) -> None: ...

class Wishart(Distribution):
    df: Any
    scale: Array
    def __init__(self, df: ArrayLike, scale: ArrayLike) -> None: ...

class InverseWishart(Distribution):
    df: Any
    scale: Array
    def __init__(self, df: ArrayLike, scale: ArrayLike) -> None: ...

class NormalInverseGamma(Distribution):
    mean: Any
    count: Any
    scale: Any
    def __init__(
        self, mean: ArrayLike, count: ArrayLike, shape: ArrayLike, scale: ArrayLike
    ) -> None: ...

class NormalInverseWishart(Distribution):
    mean: Array
    count: Any
    df: Any
    scale: Array
    def __init__(
        self, mean: ArrayLike, count: ArrayLike, df: ArrayLike, scale: ArrayLike
    ) -> None: ...

class Mixture(Distribution):
    weights: Array
    components: list[Distribution]
    def __init__(self, weights: ArrayLike, components: Sequence[Any]) -> None: ...
