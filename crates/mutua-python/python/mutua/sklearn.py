"""Clustering as a scikit-learn estimator. It needs scikit-learn: `pip install mutua[sklearn]`."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from . import _native
from ._arrays import Array, Indices, numbers
from ._collections import Direction, cluster
from ._distribution import FAMILIES, Distribution, from_table

__all__ = ["KLMeans"]


class KLMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """K-means under the Kullback–Leibler divergence, for rows that are distributions.

    Parameters
    ----------
    n_clusters : int, default=8
    family : str, default="categorical"
        Any exponential family. Each row of `X` has its parameters, as `mutua.from_table` reads
        them. Categorical rows may be counts, and are turned into their shares.
    direction : {"population", "consensus"}, default="population"
        Whether KL(row ‖ centre) or KL(centre ‖ row) is minimised.
    n_init, max_iter : int, optional
        How many starts are tried, and how many steps each may take. The defaults are the command's.
    random_state : int, RandomState or None, default=None
        An integer is the command's `--seed`.

    Attributes
    ----------
    centres_ : mutua.Distribution
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The same centres, in the layout of `X`.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The sum of each row's weight times its KL with its centre.
    n_iter_ : int

    Examples
    --------
    >>> from mutua.sklearn import KLMeans
    >>> model = KLMeans(2, random_state=0).fit([[9, 1], [8, 2], [1, 9], [0, 10]])
    >>> model.cluster_centers_[model.predict([[7, 3]])]
    array([[0.85, 0.15]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        family: str = "categorical",
        direction: Direction = "population",
        n_init: int | None = None,
        max_iter: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.family = family
        self.direction = direction
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def _members(self, X: ArrayLike, *, reset: bool) -> Distribution:
        if not reset:
            check_is_fitted(self)
        are_counts = self.family == "categorical"
        least = 2 if are_counts and reset else 1
        table = validate_data(self, X, reset=reset, dtype=np.float64, ensure_min_features=least)
        if not are_counts:
            return from_table(self.family, table)
        check_non_negative(table, type(self).__name__)
        return FAMILIES[self.family](counts=table)

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> "KLMeans":
        """Find the centres. `y` is ignored."""
        if sample_weight is not None and not np.any(numbers(sample_weight, "sample_weight")):
            raise ValueError("every sample weight is zero")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        found = cluster(
            self._members(X, reset=True),
            self.n_clusters,
            weights=sample_weight,
            direction=self.direction,
            seed=seed,
            starts=self.n_init,
            max_iterations=self.max_iter,
        )
        if not found.converged:
            warnings.warn("the clusters had not settled: raise max_iter", ConvergenceWarning, 2)
        self.centres_, self.cluster_centers_ = found.centres, found.centres.to_table()
        self.labels_, self.inertia_, self.n_iter_ = found.assignments, found.loss, found.iterations
        self._n_features_out = len(found.centres)
        return self

    def _assign(self, X: ArrayLike) -> tuple[Indices, Array]:
        members = self._members(X, reset=False)
        return _native.assign(members._batch, self.centres_._batch, self.direction)

    def predict(self, X: ArrayLike) -> Indices:
        """The nearest centre to each row."""
        return self._assign(X)[0]

    def transform(self, X: ArrayLike) -> Array:
        """The KL between each row and each centre. It is infinite where one rules the other out."""
        members = self._members(X, reset=False)
        return _native.to_centres(members._batch, self.centres_._batch, self.direction)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the loss of these rows. `y` is ignored."""
        values = self._assign(X)[1]
        weights = np.ones_like(values) if sample_weight is None else sample_weight
        weights = numbers(weights, "sample_weight")
        return -float(weights @ np.where(weights == 0, 0, values))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.family == "categorical"
        return tags
