"""Threads, signals, `fork` and the command. Each test that could hang has its own process."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mutua as mu

# Hours of integrals, in little memory.
ENDLESS = "mu.nearest(mu.StudentT(np.arange(1e5), 1, 3), kind='total_variation')"
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals or fork")


def run(program: str, **variables: str) -> str:
    source = "import os, signal, sys, threading, numpy as np, mutua as mu\n"
    line = [sys.executable, "-W", "ignore", "-c", source + textwrap.dedent(program)]
    done = subprocess.run(line, capture_output=True, env=os.environ | variables, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode().strip()


@posix
def test_another_thread_runs_during_long_work_and_ctrl_c_stops_it() -> None:
    program = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {ENDLESS}
        except KeyboardInterrupt:
            print(mu.kl(mu.Normal([0, 1], 1), mu.Normal(0, 1)))
    """
    assert run(program) == "[0.  0.5]"


@posix
def test_a_forked_child_computes_even_while_the_parent_does() -> None:
    program = f"""
        p = mu.Normal(np.ones(100_000), 1)
        mu.kl(p, p), mu.kl(p[0], p[1])
        threading.Thread(target=lambda: {ENDLESS}, daemon=True).start()
        for _ in range(3):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                total = mu.kl(p, mu.Normal(0, 1)).sum()
                os._exit(int(total != 50_000 or mu.learn(p[:9]).to_dict()["rows"] != 9))
            print(os.waitpid(child, 0)[1], end="")
    """
    assert run(program) == "000"


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_threads_can_be_limited() -> None:
    program = """
        before, p = len(os.listdir("/proc/self/task")), mu.Normal(np.ones(100_000), 1)
        mu.kl(p, p), mu.kl(p[0], mu.Cauchy(0, 1)), mu.learn(p).to_frame()
        print(len(os.listdir("/proc/self/task")) - before, mu.get_threads())
        mu.set_threads(5)
        print(mu.get_threads())
    """
    assert run(program, RAYON_NUM_THREADS="3").split() == ["3", "3", "5"]


def test_the_number_of_threads_changes_no_bit() -> None:
    p, found = mu.Gamma(*np.random.default_rng(4).uniform(1, 9, (2, 5000))), []
    for count in (1, 3, None):
        mu.set_threads(count)
        found.append(np.r_[mu.kl(p, p[::-1]), mu.pairwise(p[:9], p).ravel()])
    assert_array_equal(found, [found[0]] * 3)
    with pytest.raises(ValueError, match="at least 1"):
        mu.set_threads(0)


def test_importing_it_loads_no_optional_library() -> None:
    program = "print({'dask', 'pandas', 'pyarrow', 'scipy', 'sklearn', 'torch'} & {*sys.modules})"
    assert run(program) == "set()"


def test_the_command_keeps_its_exit_codes() -> None:
    line = [sys.executable, "-m", "mutua", "divergence", "normal(0, 1)", "normal(0, -1)"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "`sd`" in done.stderr
