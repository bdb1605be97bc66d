"""`mutua.dask` on a cluster of worker processes on this machine, against the local answers."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import mutua as mu
import mutua.dask

RNG = np.random.default_rng(6)


@pytest.fixture(scope="module", autouse=True)
def client() -> Iterator[Client]:
    # Without a dashboard each process still has a small web server, so it too gets the loopback.
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=local,
            memory_limit="1GB",
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_cluster_listens_on_the_loopback_address_only() -> None:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def estimates(rows: int, groups: int) -> pd.DataFrame:
    sites = RNG.integers(groups, size=rows)
    means, errors = sites + RNG.normal(size=rows), RNG.uniform(0.3, 1, rows)
    return pd.DataFrame({"site": sites.astype("i4"), "mean": means, "se": errors})


def votes() -> pd.DataFrame:
    items, annotators = np.divmod(np.arange(200), 5)
    labels = np.where(RNG.random(200) < annotators / 6, RNG.integers(3, size=200), items % 3)
    return pd.DataFrame({"item": items, "annotator": annotators, "label": labels})


SMALL, LARGE = estimates(300, 40), estimates(2400, 2)
CASES = {
    "shuffled": (SMALL, {"by": "site"}),
    "text keys": (SMALL.astype({"site": "string"}), {"by": "site", "model": "common"}),
    "gathered": (LARGE, {"by": "site"}),
    "ungrouped": (LARGE, {"ignore": "site"}),
    "in order": (LARGE, {"by": "site", "forget": 0.99}),
    "in order, ungrouped": (SMALL, {"forget": 0.9}),
    "votes": (votes(), {"by": "item"}),
}


@pytest.mark.parametrize(("frame", "options"), CASES.values(), ids=CASES)
def test_learn_gives_the_local_frame(frame: pd.DataFrame, options: dict[str, Any]) -> None:
    spread = dd.from_pandas(frame, npartitions=6)
    lazy, expected = mutua.dask.learn(spread, **options), mu.learn(frame, **options).to_frame()
    assert list(lazy.columns) == list(expected)
    assert_frame_equal(lazy.compute(), expected, check_exact=True)


def test_empty_partitions_change_nothing() -> None:
    for frame in (SMALL, LARGE):
        frame = frame.assign(kept=np.arange(len(frame)) // 100 % 3 == 1)
        spread = dd.from_pandas(frame, chunksize=100)
        found = mutua.dask.learn(spread[spread.kept], by="site").compute()
        assert_frame_equal(found, mu.learn(frame[frame.kept], by="site").to_frame())


@pytest.mark.parametrize("model", ["common", "random"])
def test_many_rows_are_reduced_to_summaries(model: str, tmp_path: Path) -> None:
    frame = estimates(mutua.dask._MAX_GATHERED_ROWS + 1, 3)
    dd.from_pandas(frame, npartitions=9).to_parquet(tmp_path, write_index=False)
    lazy = mutua.dask.learn(dd.read_parquet(tmp_path), by="site", model=model)
    assert not any("shuffle" in str(key) for key in lazy.optimize().dask)
    found, expected = lazy.compute(), mu.learn(frame, by="site", model=model).to_frame()
    width = (expected.upper - expected.lower).min()
    assert_frame_equal(found, expected, rtol=1e-9, atol=1e-3 * width * (model == "random"))


@pytest.mark.parametrize("frame", [SMALL, LARGE], ids=["shuffled", "gathered"])
def test_a_worker_that_dies_changes_nothing(frame: Any, client: Client, tmp_path: Path) -> None:
    mark = tmp_path / "died"

    def die_once(rows: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
        if partition_info["number"] == 4 and not mark.exists():
            mark.touch()
            os._exit(1)
        return rows

    spread = dd.from_pandas(frame, npartitions=6).map_partitions(die_once, meta=frame[:0])
    lazy = mutua.dask.learn(spread, by="site")
    assert not mark.exists()
    found = lazy.compute()
    assert mark.exists()
    assert_frame_equal(found, mu.learn(frame, by="site").to_frame(), check_exact=True)
    client.wait_for_workers(2, timeout=120)


def test_an_error_comes_back_from_its_worker() -> None:
    frame = SMALL.assign(se=np.r_[np.ones(299), -1])
    with pytest.raises(ValueError, match=r"row 299.* column `se`"):
        mutua.dask.learn(dd.from_pandas(frame, npartitions=3)).compute()


@pytest.mark.parametrize(("k", "kind"), [(1, "kl"), (12, "hellinger")])
def test_nearest_gives_the_local_neighbours(k: int, kind: str) -> None:
    p, q = RNG.dirichlet(np.ones(6), 25), RNG.dirichlet(np.ones(6), 103)
    lazy = mutua.dask.nearest(da.from_array(p, (10, 2)), da.from_array(q, (10, 6)), k, kind)
    assert lazy[0].shape == lazy[1].shape == (25, k)
    indices, values = da.compute(*lazy)
    expected = mu.nearest(mu.Categorical(p), mu.Categorical(q), k, kind)
    assert_array_equal(indices, expected[0])
    assert_allclose(values, expected[1], rtol=1e-9)
