"""Other evidence samplers at their defaults, each run once a version under a cap on CPU time.

``python -m benchmarks.evidence.peers`` fills the cache that the evidence benchmark reads.
"""

import json
import logging
import signal
import sys
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.evidence.problems import SUITE

CACHE = Path(__file__).parents[1] / "results" / "peers"


class OutOfTime(BaseException):
    """Not an Exception, so that no peer catches it."""


def run_dynesty(problem, log_likelihood, seed):
    import dynesty

    sampler = dynesty.NestedSampler(
        lambda x: log_likelihood(x[None])[0],
        problem.from_unit_cube,
        problem.dim,
        rstate=np.random.default_rng(seed),
    )
    sampler.run_nested(print_progress=False)
    return sampler.results.logz[-1], sampler.results.logzerr[-1]


def run_ultranest(problem, log_likelihood, seed):
    import ultranest

    np.random.seed(seed)  # noqa: NPY002 (UltraNest draws from the global generator)
    names = [f"p{i}" for i in range(problem.dim)]
    sampler = ultranest.ReactiveNestedSampler(
        names, log_likelihood, problem.from_unit_cube, vectorized=True
    )
    logging.getLogger("ultranest").setLevel(logging.ERROR)
    result = sampler.run(show_status=False, viz_callback=False)
    return result["logz"], result["logzerr"]


def run_nautilus(problem, log_likelihood, seed):
    import nautilus

    sampler = nautilus.Sampler(
        problem.from_unit_cube, log_likelihood, n_dim=problem.dim, vectorized=True, seed=seed
    )
    sampler.run()
    return sampler.log_z, sampler.n_eff**-0.5


# name: (runner, distribution, cap in CPU seconds)
PEERS = {
    "dynesty": (run_dynesty, "dynesty", 15),
    "ultranest": (run_ultranest, "ultranest", 15),
    "nautilus": (run_nautilus, "nautilus-sampler", 900),
}


def measure(runner, problem, cap, seed=1):
    """Miss, stated error, calls and CPU seconds. The first two are None past the cap."""
    calls = 0

    def counted(x):
        nonlocal calls
        calls += len(x)
        return problem.log_likelihood(x)

    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, cap)
    start = time.process_time()
    try:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            log_z, error = runner(problem, counted, seed)
        answer = {"miss": float(log_z - problem.log_z), "error": float(error)}
    except OutOfTime:
        answer = {"miss": None, "error": None}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return answer | {"calls": calls, "seconds": time.process_time() - start, "cap": cap}


def peer_result(peer, name, run=True):
    """One peer on one problem of the suite, from the cache if this version has run before."""
    runner, distribution, cap = PEERS[peer]
    path = CACHE / f"{peer}-{version(distribution)}-{name}.json"
    if not path.exists():
        if not run:
            return None
        __import__(peer)  # so that the import is not timed
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(runner, SUITE[name](), cap)))
    return json.loads(path.read_text())


if __name__ == "__main__":
    for peer in sys.argv[1:] or PEERS:
        for name in SUITE:
            print(peer, name, peer_result(peer, name), flush=True)
