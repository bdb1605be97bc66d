"""Distances, neighbours and clusters among many distributions."""

import json

import numpy as np
from contest import Array, Contest, Setting, call, covariances, relative, versions
from scipy import special


def covariance_distances(setting: Setting) -> Contest:
    from pyriemann.utils.distance import pairwise_distance

    matrices = covariances(setting.rng, (288,), 22)
    np.save("covariances.npy", matrices)
    return Contest(
        setting.computing(
            "pairwise covariances.npy --family multivariate_normal --kind fisher_rao"
            " --output distances.npy"
        ),
        call(lambda: pairwise_distance(matrices, metric="riemann")),
        versions("pyriemann"),
        lambda _, theirs: relative(np.sqrt(2) * np.load("distances.npy"), theirs),
    )


def neighbours(setting: Setting) -> Contest:
    """The difference is the share of the neighbours that single precision gets wrong."""
    import faiss

    def draw(count: int) -> Array:
        return np.hstack(
            [setting.rng.normal(size=(count, 128)), setting.rng.lognormal(0, 0.3, (count, 128))]
        )

    queries, stored = draw(1000), draw(100_000)
    np.save("queries.npy", queries)
    np.save("stored.npy", stored)

    def with_faiss() -> Array:
        """KL is an inner product of the query's moments with the member's natural parameters."""
        (m, s), (n, t) = (np.hsplit(rows.astype(np.float32), 2) for rows in (queries, stored))
        precisions = 1 / (t * t)
        offsets = (n * n * precisions / 2 + np.log(t)).sum(axis=1, keepdims=True)
        index = faiss.IndexFlatIP(257)
        index.add(np.hstack([n * precisions, -precisions / 2, -offsets]))
        return np.asarray(
            index.search(np.hstack([m, m * m + s * s, np.ones((len(m), 1), np.float32)]), 10)[1]
        )

    def difference(output: str, theirs: Array) -> float:
        ours = [[neighbour["index"] for neighbour in row] for row in json.loads(output)["nearest"]]
        return float(np.mean(np.sort(ours) != np.sort(theirs)))

    ours = setting.computing(
        "pairwise queries.npy stored.npy --family diagonal_normal --nearest 10 --json"
    )
    return Contest(ours, call(with_faiss), versions("faiss-cpu"), difference)


def clusters(setting: Setting) -> Contest:
    """The difference is by how much mutua's loss is the greater, if it is."""
    from sklearn.cluster import KMeans

    count, rng = 30, setting.rng
    centres = rng.dirichlet(np.full(50, 0.3), count)
    topics = np.array(
        [rng.dirichlet(0.05 + 20 * centres[centre]) for centre in rng.integers(count, size=20_000)]
    )
    np.save("topics.npy", topics)

    def difference(output: str, assignments: Array) -> float:
        parts = (topics[assignments == cluster] for cluster in range(count))
        theirs = sum(special.rel_entr(part, part.mean(axis=0)).sum() for part in parts)
        return max(float(json.loads(output)["loss"] / theirs - 1), 0.0)

    return Contest(
        setting.computing(f"cluster topics.npy --clusters {count} --json"),
        call(lambda: KMeans(count, n_init=3, random_state=0).fit_predict(np.sqrt(topics))),
        versions("scikit-learn"),
        difference,
    )
