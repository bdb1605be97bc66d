"""The Python peers' side of the exchange that benches/src/bin/peers/server.rs describes."""

import os
import sys
import time

# One core, before any library sizes its thread pool.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np

PEER, WORKLOAD, INPUT, OUTPUT, COUNT = sys.argv[1:]
ROWS = np.fromfile(INPUT).reshape(int(COUNT), -1)


def serve(version, solve):
    """solve(tolerance) returns the answers for all of ROWS."""
    print(version, flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        answers = solve(float(line))
        seconds = time.perf_counter() - start
        np.asarray(answers, dtype=np.float64).tofile(OUTPUT)
        del answers
        print(seconds, flush=True)
