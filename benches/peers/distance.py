"""Fisher–Rao distances by geomstats. A row holds p's parameters, then q's."""

import logging
import warnings

from serve import ROWS, WORKLOAD, serve

import numpy as np

# geomstats imports this name, which NumPy has dropped.
np.trapz = np.trapezoid

import geomstats
from geomstats.information_geometry.beta import BetaDistributions
from geomstats.information_geometry.dirichlet import DirichletDistributions
from geomstats.information_geometry.gamma import GammaDistributions

logging.disable()
warnings.simplefilter("ignore")
pairs = ROWS.reshape(len(ROWS), 2, -1).copy()
if WORKLOAD == "gamma_distance":
    space = GammaDistributions()
    pairs[..., 1] = pairs[..., 0] / pairs[..., 1]  # Its coordinates are the shape and the mean.
elif WORKLOAD == "beta_distance":
    space = BetaDistributions()
else:
    space = DirichletDistributions(pairs.shape[-1])
serve(f"geomstats {geomstats.__version__}", lambda _: [space.metric.dist(p, q) for p, q in pairs])
