"""Bayesian learning from data that are distributions, with divergences and information geometry.

>>> import mutua as mu
>>> mu.kl(mu.Normal([0, 1, 2], 1), mu.Normal(0, 1))
array([0. , 0.5, 2. ])
>>> result = mu.learn({"mean": [9.8, 10.4, 10.1], "se": [0.3, 0.4, 0.2]}, model="common")
>>> round(result.answer["estimate"], 3)
10.066

`mutua.sklearn` has an estimator, and `mutua.dask` works on a cluster.
"""

from . import families
from ._collections import Clusters, Reduction, cluster, mean, reduce
from ._conversion import asdistribution, stack
from ._distribution import Distribution, from_table
from ._divergences import (
    density,
    distance,
    divergence,
    entropy,
    kl,
    ln_density,
    nearest,
    pairwise,
)
from ._errors import NoAnswerError, NoAnswerWarning
from ._geometry import Flow, Geometry, flow, geodesic, geometry
from ._learning import Figure, Result, Summary, learn
from ._native import __version__, get_threads, set_threads
from .families import *  # noqa: F403

__all__ = [
    "Clusters",
    "Distribution",
    "Figure",
    "Flow",
    "Geometry",
    "NoAnswerError",
    "NoAnswerWarning",
    "Reduction",
    "Result",
    "Summary",
    "__version__",
    "asdistribution",
    "cluster",
    "density",
    "distance",
    "divergence",
    "entropy",
    "flow",
    "from_table",
    "geodesic",
    "geometry",
    "get_threads",
    "kl",
    "learn",
    "ln_density",
    "mean",
    "nearest",
    "pairwise",
    "reduce",
    "set_threads",
    "stack",
]
__all__ += families.__all__
