"""main.py MUTUA SEED ROUNDS MODULE JOB [ARGUMENT]: hold one contest, and print its outcome as JSON.

The docstring of a job says what its difference is, if it is not the relative one of the answers.
"""

import contextlib
import importlib
import json
import sys
import tempfile

import numpy as np
from contest import Setting, hold


def main() -> None:
    command, seed, rounds, module, job, *arguments = sys.argv[1:]
    prepare = getattr(importlib.import_module(module), job)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        contest = prepare(Setting(np.random.default_rng(int(seed)), command), *arguments)
        print(json.dumps(hold(contest, int(rounds))))


if __name__ == "__main__":
    main()
