"""`mutua learn` on many groups, and on families that have no closed posterior."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from contest import (
    Array,
    Contest,
    Setting,
    call,
    covariances,
    program,
    read_table,
    relative,
    versions,
    write_table,
)
from scipy import special


def ensemble(setting: Setting) -> Contest:
    models, items, classes = 5, 50_000, 100
    logits = 3 * setting.rng.normal(size=(items, classes)) + setting.rng.normal(
        size=(models, items, classes)
    )
    labels = special.softmax(logits, axis=-1).astype(np.float32)
    np.save("ensemble.npy", labels)

    def by_hand() -> tuple[Array, ...]:
        average = labels.mean(axis=0)
        information = special.entr(average).sum(axis=-1) - special.entr(labels).sum(axis=-1).mean(
            axis=0
        )
        share = average.max(axis=-1).astype(float)
        alpha = 1 / classes + models * share
        ends = special.betaincinv(alpha, models + 1 - alpha, [[0.025], [0.975]])
        return average.argmax(axis=-1), share, information, ends

    ours = setting.computing("learn ensemble.npy --items-axis 1 --output items.csv")
    return Contest(
        ours,
        call(by_hand),
        versions("scipy"),
        lambda _, it: relative(read_table("items.csv")["estimate"], it[1]),
    )


def variants(setting: Setting, model: str) -> Contest:
    count, rng = 200_000, setting.rng
    effects, files = rng.normal(0, 0.05, count), [f"cohort_{cohort}.tsv" for cohort in range(5)]
    for file in files:
        errors = rng.uniform(0.02, 0.2, count).round(5)
        estimates = rng.normal(effects, errors).round(5)
        names = [f"rs{number}" for number in range(count)]
        write_table(file, {"SNP": names, "BETA": estimates, "SE": errors}, "\t")
    # plink wants a p-value only to weigh by it, and rounds its answers to four decimals.
    plink = ["plink1.9", "--silent", "--meta-analysis", *files, "+", "qt", "no-map"]
    version = subprocess.run(
        [plink[0], "--version"], capture_output=True, text=True, check=True
    ).stdout

    def difference(*_: object) -> float:
        theirs, ours = (
            np.genfromtxt("plink.meta", names=True, dtype=None, encoding="utf-8"),
            read_table("variants.csv"),
        )
        column = "estimate" if model == "common" else "consensus"
        return relative(
            ours[column][np.argsort(ours["group"])], theirs["BETA"][np.argsort(theirs["SNP"])]
        )

    ours = setting.whole(f"learn {' '.join(files)} --by SNP --model {model} --output variants.csv")
    return Contest(ours, lambda: program(plink), " ".join(version.split()[:2]), difference)


def random_effects(setting: Setting) -> Contest:
    groups, rows, judged = 20_000, 13, 2000
    errors = setting.rng.lognormal(0, 0.6, (groups, rows))
    means = setting.rng.normal(1, np.hypot(errors, 0.8))
    write_table(
        "rows.csv",
        {"run": np.repeat(range(groups), rows), "mean": means.ravel(), "se": errors.ravel()},
    )

    def by_hand() -> Array:
        """The trapezoid rule in ln τ, and Newton's method for the quantiles of both mixtures."""
        y, s, tau = (
            means[:judged, None, :],
            errors[:judged, None, :],
            np.exp(np.linspace(-9, 4, 53)),
        )
        weights = 1 / (s**2 + tau[:, None] ** 2)
        total = weights.sum(axis=-1)
        centres = (weights * y).sum(axis=-1) / total
        misfit = (weights * (y - centres[..., None]) ** 2 - np.log(weights)).sum(axis=-1)
        mass = (
            tau**2
            * np.sqrt((weights**2).sum(axis=-1) / total)
            * np.exp((misfit.min(axis=1)[:, None] - misfit) / 2)
        )
        mass /= mass.sum(axis=1)[:, None]
        quantiles = []
        for variances, levels in (
            (1 / total, (0.5, 0.025, 0.975)),
            (1 / total + tau**2, (0.025, 0.975)),
        ):
            sds = np.sqrt(variances)
            for level in levels:
                x = (mass * (centres + special.ndtri(level) * sds)).sum(axis=1)
                for _ in range(4):
                    z = (x[:, None] - centres) / sds
                    density = (mass * np.exp(-z * z / 2) / sds).sum(axis=1) / np.sqrt(2 * np.pi)
                    x -= ((mass * special.ndtr(z)).sum(axis=1) - level) / density
                quantiles.append(x)
        return np.array(quantiles)

    ours = setting.computing("learn rows.csv --by run --output runs.csv --threads 1", groups)
    return Contest(
        ours,
        call(by_hand, judged),
        versions("scipy"),
        lambda _, it: relative(read_table("runs.csv")["upper"][:judged], it[2]),
    )


def tracks(setting: Setting) -> Contest:
    times, sensors, size = 10_000, 3, 6
    errors = covariances(setting.rng, (times, sensors), size)
    means = (np.linalg.cholesky(errors) @ setting.rng.normal(size=(times, sensors, size, 1)))[
        ..., 0
    ]
    columns: dict[str, Any] = {"time": np.repeat(range(times), sensors)}
    columns |= {f"mean_{i + 1}": means[..., i].ravel() for i in range(size)}
    columns |= {
        f"cov_{i + 1}_{j + 1}": errors[..., i, j].ravel()
        for i in range(size)
        for j in range(i, size)
    }
    write_table("tracks.csv", columns)

    def by_hand() -> tuple[Array, ...]:
        precisions = np.linalg.inv(errors)
        covariance = np.linalg.inv(precisions.sum(axis=1))
        fused = np.einsum("tij,tj->ti", covariance, np.einsum("tsij,tsj->ti", precisions, means))
        gaps = means - fused[:, None]
        q = np.einsum("tsi,tsi->t", gaps, np.einsum("tsij,tsj->tsi", precisions, gaps))
        return fused, covariance, special.chdtrc(size * (sensors - 1), q)

    ours = setting.computing("learn tracks.csv --by time --output fused.csv")
    return Contest(
        ours,
        call(by_hand),
        versions("numpy"),
        lambda _, it: relative(read_table("fused.csv")["mean_1"], it[0][:, 0]),
    )


def crowd(setting: Setting) -> Contest:
    """The difference is the share of the items on which the two methods name other classes."""
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    items, each, annotators, classes, rng = 5000, 5, 150, 4, setting.rng
    truth, skills = np.repeat(rng.integers(classes, size=items), each), rng.beta(4, 2, annotators)
    voters = np.concatenate([rng.choice(annotators, each, replace=False) for _ in range(items)])
    votes = np.where(
        rng.random(len(truth)) < skills[voters], truth, rng.integers(classes, size=len(truth))
    )
    tasks = np.repeat(range(items), each)
    write_table("votes.csv", {"item": tasks, "annotator": voters, "label": votes})
    frame = pd.DataFrame({"task": tasks, "worker": voters, "label": votes})
    return Contest(
        setting.computing("learn votes.csv --by item --output items.csv"),
        call(lambda: DawidSkene().fit_predict(frame).sort_index()),
        versions("crowd-kit"),
        lambda _, theirs: float(np.mean(read_table("items.csv")["class"] != theirs)),
    )


def hard_rows(family: str, rng: np.random.Generator) -> list[dict[str, object]]:
    def scale() -> object:
        return (np.eye(2) + 0.3 * covariances(rng, (), 2)).tolist()

    uniform = rng.uniform
    draws: dict[str, tuple[int, Callable[[], dict[str, object]]]] = {
        "wishart": (2, lambda: {"df": uniform(5, 7), "scale": scale()}),
        "inverse_wishart": (2, lambda: {"df": uniform(5, 7), "scale": scale()}),
        "normal_inverse_wishart": (
            5,
            lambda: {
                "mean": rng.normal(size=2).tolist(),
                "count": uniform(0.5, 2),
                "df": uniform(5, 7),
                "scale": scale(),
            },
        ),
        "student_t": (
            50,
            lambda: {"location": rng.normal(), "scale": uniform(0.7, 1.4), "df": uniform(4, 8)},
        ),
        "poisson": (5000, lambda: {"rate": rng.lognormal(1, 0.5)}),
        "binomial": (5000, lambda: {"trials": 20, "p": rng.beta(5, 8)}),
        "uniform": (5000, lambda: {"low": uniform(-2, -1), "high": uniform(1, 2)}),
    }
    count, draw = draws[family]
    return [{"family": family, **draw()} for _ in range(count)]


def any_family(setting: Setting, family: str) -> Contest:
    """Against the first release. The difference is that of the population's mode."""
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, hard_rows(family, setting.rng))))

    def numbers(output: str) -> Array:
        mode = json.loads(output)["population"]["mode"]
        return np.concatenate([np.ravel(value) for key, value in mode.items() if key != "family"])

    released = Setting(setting.rng, os.environ["MUTUA_RELEASED"])
    ours, theirs = (side.whole("learn rows.jsonl --json") for side in (setting, released))
    return Contest(
        ours, theirs, "mutua 0.1.0", lambda new, old: relative(numbers(new), numbers(old))
    )
