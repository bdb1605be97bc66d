"""learn.py pandas|pandas_reml|polars FILE: pool a table of `mean,sd`, and print the version and the answers."""

import sys


def with_polars(file):
    import polars as pl

    mean, variance = pl.col("mean"), pl.col("sd") ** 2
    sums = pl.scan_csv(file).select(
        precision=(1 / variance).sum(),
        first=(mean / variance).sum(),
        second=(mean**2 / variance).sum(),
        centre=mean.mean(),
        between=mean.var(ddof=0),
        within=variance.mean(),
    )
    precision, first, second, centre, between, within = sums.collect(engine="streaming").row(0)
    return f"Polars {pl.__version__}", [first / precision, second - first**2 / precision, centre, (between + within) ** 0.5]


def reml(mean, variance):
    """Fisher scoring from the moment estimate."""
    tau_squared = max(mean.var() - variance.mean(), 0)
    for _ in range(100):
        weight = 1 / (variance + tau_squared)
        total, squares = weight.sum(), weight * weight
        residual, square_total = mean - weight @ mean / total, squares.sum()
        score = squares @ (residual * residual) - total + square_total / total
        step = score / (square_total - 2 * (squares @ weight) / total + (square_total / total) ** 2)
        previous, tau_squared = tau_squared, max(tau_squared + step, 0)
        if abs(tau_squared - previous) <= 1e-10 * tau_squared:
            break
    return tau_squared


def with_pandas(file, diagnostics):
    import pandas as pd

    table = pd.read_csv(file, dtype="float64")
    mean, variance = table["mean"].to_numpy(), table["sd"].to_numpy() ** 2
    weight = 1 / variance
    pooled = weight @ mean / weight.sum()
    answers = [pooled, weight @ (mean - pooled) ** 2, mean.mean(), (mean.var() + variance.mean()) ** 0.5]
    return f"pandas {pd.__version__}", answers + [reml(mean, variance)] if diagnostics else answers


peer, file = sys.argv[1:]
version, answers = with_polars(file) if peer == "polars" else with_pandas(file, peer == "pandas_reml")
print(version, *map(float, answers), sep="\n")
