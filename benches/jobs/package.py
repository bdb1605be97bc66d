"""The Python package against other Python libraries, constructors included."""

from typing import Any

import numpy as np
from contest import Array, Contest, Setting, call, covariances, relative, versions


def rowwise_kl(setting: Setting, family: str) -> Contest:
    import torch

    import mutua

    rng = setting.rng

    def draw() -> list[Array]:
        if family == "Categorical":
            return [rng.dirichlet(np.ones(100), 50_000)]
        if family == "MultivariateNormal":
            return [rng.normal(size=(50_000, 8)), covariances(rng, (50_000,), 8)]
        return [rng.lognormal(0.5, 0.7, 2_000_000) for _ in range(2)]

    p, q, ours, theirs = (
        draw(),
        draw(),
        getattr(mutua, family),
        getattr(torch.distributions, family),
    )

    def with_torch() -> object:
        members = (theirs(*map(torch.from_numpy, parameters)) for parameters in (p, q))
        return torch.distributions.kl_divergence(*members).numpy()

    return Contest(
        call(lambda: mutua.kl(ours(*p), ours(*q))), call(with_torch), versions("torch"), relative
    )


def one_kl(_: Setting) -> Contest:
    import torch

    import mutua

    def repeated(kl: Any, normal: Any) -> float:
        return [float(kl(normal(0.0, 1.0), normal(1.0, 2.0))) for _ in range(2000)][-1]

    return Contest(
        call(lambda: repeated(mutua.kl, mutua.Normal), 2000),
        call(lambda: repeated(torch.distributions.kl_divergence, torch.distributions.Normal), 2000),
        versions("torch"),
        relative,
    )


def frame(setting: Setting) -> Contest:
    """statsmodels gets a twentieth of the groups, and its time is scaled up."""
    import pandas as pd
    from statsmodels.stats.meta_analysis import combine_effects

    import mutua

    groups, rows, judged = 100_000, 10, 5000
    errors = setting.rng.lognormal(0, 0.5, groups * rows)
    table = pd.DataFrame(
        {
            "site": np.repeat(range(groups), rows),
            "mean": setting.rng.normal(1, np.hypot(errors, 0.5)),
            "se": errors,
        }
    )

    def with_statsmodels() -> object:
        part = table[: judged * rows].groupby("site")
        return part.apply(
            lambda site: (
                combine_effects(site["mean"].to_numpy(), site["se"].to_numpy() ** 2).mean_effect_fe
            )
        )

    theirs = call(with_statsmodels, judged / groups)
    return Contest(
        call(lambda: mutua.learn(table, by="site").to_frame()),
        theirs,
        versions("statsmodels"),
        lambda ours, theirs: relative(ours["consensus"][:judged], theirs),
    )
