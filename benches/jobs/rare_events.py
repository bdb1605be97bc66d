"""rare_events.py MUTUA [REPEATS]: how often 95% intervals hold the mean when events are rare."""

import csv
import io
import subprocess
import sys

import numpy as np

RISK, TAU, LN_ODDS_RATIO = 0.01, 0.5, np.log(0.5)


def coverage(table: list[str], truth: float, options: list[str]) -> str:
    """The share of answers whose interval holds `truth`, and their median error."""
    command = [sys.argv[1], "learn", "-", "--by", "run", "--output", "-", *options]
    done = subprocess.run(
        command, input="\n".join(table), capture_output=True, text=True, check=False
    )
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    found = np.array(
        [
            [float(row[key]) for key in ("estimate", "lower", "upper")]
            for row in rows
            if row["lower"]
        ]
    )
    if "odds_ratio" in options:
        found = np.log(found)
    elif "proportion" in options:
        found = np.log(found / (1 - found))
    share = np.mean((found[:, 1] < truth) & (truth < found[:, 2]))
    bias, width = np.median(found[:, 0]) - truth, np.median(found[:, 2] - found[:, 1])
    return f"{share:.1%} of {len(found)} (bias {bias:+.2f}, width {width:.2f})"


def main() -> None:
    """Trials have 50 to 500 subjects in an arm, and true values with an sd of `TAU`."""
    repeats, rng = int(sys.argv[2]) if len(sys.argv) > 2 else 1000, np.random.default_rng(1)
    base = np.log(RISK / (1 - RISK))
    for measure, truth in (("odds_ratio", LN_ODDS_RATIO), ("proportion", base)):
        for trials in (5, 10):
            is_ratio = measure == "odds_ratio"
            exact = ["run,events_1,total_1,events_2,total_2" if is_ratio else "run,events,total"]
            normal = ["run,mean,se"]
            for run in np.repeat(np.arange(repeats), trials):
                size, logit = rng.integers(50, 501), is_ratio * base + rng.normal(truth, TAU)
                events = [rng.binomial(size, 1 / (1 + np.exp(-logit)))] + [
                    rng.binomial(size, RISK)
                ] * is_ratio
                if is_ratio and sum(events) == 0:
                    continue
                exact.append(f"{run}," + ",".join(f"{count},{size}" for count in events))
                cells = np.array([[count, size - count] for count in events]) + 0.5 * (0 in events)
                logits = np.log(cells[:, 0] / cells[:, 1])
                normal.append(f"{run},{logits[0] - logits[1:].sum()},{np.sqrt((1 / cells).sum())}")
            print(f"{measure}, {trials} trials")
            print("  exact:            ", coverage(exact, truth, ["--measure", measure]))
            print("  normal rows:      ", coverage(normal, truth, []))
            print(
                "  their consensus:  ", coverage(normal, truth, ["--model", "common"]), flush=True
            )


if __name__ == "__main__":
    main()
