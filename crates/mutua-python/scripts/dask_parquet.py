"""Time `mutua.dask.learn` on Parquet files, with one worker and with two, each capped at 1 GB.

    python dask_parquet.py FOLDER [--rows 1e8] [--groups 1000] [--model common]

The files are simulated, take about 18 bytes a row, and are kept for the next run.
"""

import argparse
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import mutua as mu
import mutua.dask

ROWS_IN_FILE = 1_000_000


def simulate(folder: Path, rows: int, groups: int) -> None:
    """Write estimates whose true values vary about their site's number, with sd 0.5."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, rows, ROWS_IN_FILE)):
        path = folder / f"part.{number}.parquet"
        if not path.exists():
            rng, count = np.random.default_rng(number), min(ROWS_IN_FILE, rows - start)
            site, se = rng.integers(groups, size=count, dtype="i4"), rng.uniform(0.3, 1, count)
            mean = site + np.hypot(se, 0.5) * rng.normal(size=count)
            pd.DataFrame({"site": site, "mean": mean, "se": se}).to_parquet(path)


def measure(folder: Path, workers: int, model: str) -> pd.DataFrame:
    """Learn on a fresh cluster on the loopback address, whose workers have one thread each."""
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit="1GB",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(mu.set_threads, 1)
        addresses, began = set(client.nthreads()), time.perf_counter()
        table = mutua.dask.learn(dd.read_parquet(folder), by="site", model=model).compute()
        seconds, restarted = time.perf_counter() - began, len(addresses - set(client.nthreads()))
    covered = np.mean((table.lower <= table.site) & (table.site <= table.upper))
    print(
        f"{workers} worker(s): {seconds:.1f} s for {table.rows.sum():,.0f} rows in {len(table):,}"
        f" groups; {restarted} restarted; {covered:.1%} of the intervals hold the truth"
    )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=float, default=1e8)
    parser.add_argument("--groups", type=int, default=1000)
    parser.add_argument("--model", default="random")
    given = parser.parse_args()
    folder = given.folder / f"{given.rows:.0f}-rows-{given.groups}-groups"
    simulate(folder, int(given.rows), given.groups)
    tables = [measure(folder, workers, given.model) for workers in (1, 2)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


if __name__ == "__main__":
    main()
