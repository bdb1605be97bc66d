"""The estimator, under scikit-learn's own checks and in a pipeline."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import mutua as mu
from mutua.sklearn import KLMeans

RNG = np.random.default_rng(5)
PLANTED = np.arange(90) % 3
COUNTS = RNG.multinomial(60, (1 + 5 * np.eye(3, 4))[PLANTED] / 9) + 1
EMPTY_ROW = "one of its rows is all zeros, which is no distribution"
INAPPLICABLE = {
    "check_clustering": "its rows are negative, whatever the estimator's tags say",
    "check_estimators_dtypes": EMPTY_ROW,
    "check_sample_weights_not_an_array": EMPTY_ROW,
    "check_sample_weights_pandas_series": EMPTY_ROW,
}


@parametrize_with_checks([KLMeans(2)], expected_failed_checks=lambda _: INAPPLICABLE)
def test_scikit_learns_checks(estimator: KLMeans, check: Any) -> None:
    check(estimator)


def test_counts_and_weights_may_be_of_any_type() -> None:
    weights = RNG.integers(1, 4, len(COUNTS))
    expected = KLMeans(3, random_state=0).fit(COUNTS.astype(float), sample_weight=weights).centres_
    for rows, own in (
        (pd.DataFrame(COUNTS), pd.Series(weights)),
        (COUNTS.astype("f4"), [*weights]),
    ):
        assert KLMeans(3, random_state=0).fit(rows, sample_weight=own).centres_ == expected


def test_a_pipeline_finds_planted_groups_and_pickles() -> None:
    pipeline = make_pipeline(Normalizer("l1"), KLMeans(random_state=0))
    search = GridSearchCV(pipeline, {"klmeans__n_clusters": [1, 3]}, cv=2).fit(COUNTS)
    assert adjusted_rand_score(PLANTED, pickle.loads(pickle.dumps(search)).predict(COUNTS)) == 1


@pytest.mark.parametrize("direction", ["population", "consensus"])
def test_it_measures_kl_in_its_direction(direction: Any) -> None:
    model = KLMeans(3, direction=direction, random_state=1).fit(COUNTS)
    sides = (COUNTS / COUNTS.sum(1, keepdims=True))[:, None], model.cluster_centers_
    expected = special.rel_entr(*sides[:: 1 if direction == "population" else -1]).sum(-1)
    assert_allclose(model.transform(COUNTS), expected, rtol=1e-9)
    assert_array_equal([model.labels_, model.predict(COUNTS)], [expected.argmin(1)] * 2)
    assert_allclose([model.inertia_, -model.score(COUNTS)], expected.min(1).sum())


def test_any_exponential_family_gives_the_clusters_of_the_function() -> None:
    rows = np.c_[10 * PLANTED + RNG.normal(size=90), RNG.uniform(1, 2, 90)]
    model = KLMeans(3, family="normal", random_state=7).fit(rows)
    assert model.centres_ == mu.cluster(mu.Normal(*rows.T), 3, seed=7).centres
    assert adjusted_rand_score(PLANTED, model.labels_) == 1
