"""The evidence engine beside pocoMC and jaxns, each in an environment of its own (Linux only).

    uv venv ../pm && uv pip install --python ../pm pocomc threadpoolctl
    uv venv ../ns && uv pip install --python ../ns "jaxns>=3" threadpoolctl
    python -m benchmarks.evidence.further_peers --pocomc ../pm/bin/python --jaxns ../ns/bin/python

Peers run one seed at their defaults, on one core, under a cap on CPU time. Imports are not timed.
jaxns runs the seed twice: the second run is its time, and the excess of the first is compilation.
The first run has twice the cap, to leave room for that.
"""

import argparse
import json
import os
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.evidence import peers, problems

ROOT = Path(__file__).parents[2]
NAMES = "gaussian-3", "gaussian-10", "uneven-modes-4"
SEEDS = range(101, 106)
HEADS = "Problem", "Sampler", "Miss", "Stated", "Calls", "CPU s", "Compile s", "Ratio"


def measure_pocomc(problem, cap):
    import pocomc
    import torch._dynamo  # noqa: F401 (the first optimiser would import it on the clock)

    def run(problem, log_likelihood, seed):
        prior = pocomc.Prior(
            list(map(stats.uniform, problem.low, problem.high - problem.low, strict=True))
        )
        sampler = pocomc.Sampler(prior, log_likelihood, vectorize=True, random_state=seed)
        sampler.run(progress=False)
        return sampler.evidence()

    return peers.measure(run, problem, cap)


def measure_jaxns(problem, cap):
    import jax
    from jaxns.core import NestedSampler
    from jaxns.model import Model
    from jaxns.priors import Prior
    from tensorflow_probability.substrates.jax import distributions

    def prior_model():
        x = Prior(distributions.Uniform(problem.low, problem.high), name="x").realise()
        # The same source, traced by JAX: a callback into NumPy would slow the peer unfairly.
        with mock.patch.object(problems, "np", jax.numpy):
            return problem.log_likelihood(x[None])[0]

    sampler = NestedSampler(model=Model(prior_model=prior_model))
    counted = {"calls": None}  # compiled calls never reach Python, so jaxns counts its own

    def run(_problem, _log_likelihood, seed):
        result = sampler.run(key=jax.random.PRNGKey(seed)).to_result()
        counted["calls"] = int(result.total_num_likelihood_evaluations)
        return float(result.log_Z_mean), float(result.log_Z_uncert)

    cold = peers.measure(run, problem, 2 * cap)
    if cold["miss"] is None:
        return cold | counted | {"compile": None}
    warm = peers.measure(run, problem, cap)
    compilation = {} if warm["miss"] is None else {"compile": cold["seconds"] - warm["seconds"]}
    return warm | counted | compilation


PEERS = {"jaxns": measure_jaxns, "pocomc": measure_pocomc}


def serve(peer, name, cap):
    """The peer's side of `ask`."""
    run = PEERS[peer](problems.SUITE[name](), float(cap))
    print(json.dumps(run | {"sampler": f"{peer} {version(peer)}"}), flush=True)
    os._exit(0)  # a normal exit crashes if the cap left XLA's compiler at work


def ask(python, peer, name, cap):
    """One peer on one problem, in a new process, so that nothing is compiled beforehand."""
    code = f"import sys, {__spec__.name} as module; module.serve(*sys.argv[1:])"
    command = [python.absolute(), "-c", code, peer, name, str(cap)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory() as folder:  # jaxns writes a log where it runs
        printed = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return json.loads(printed.splitlines()[-1])


def measure_jeffreys(name):
    from benchmarks.evidence.__main__ import measure, solve  # the peers' Pythons lack jeffreys

    problem = problems.SUITE[name]()
    with threadpool_limits(1):
        solve(problem, 0)  # so that imports are not timed
        runs = measure(problem, SEEDS)
    means = {key: runs[key].mean() for key in ("error", "calls", "seconds")}
    return means | {"sampler": "jeffreys", "miss": runs["miss"][np.abs(runs["miss"]).argmax()]}


def cells(run, our_seconds):
    calls = "" if run["calls"] is None else f"{run['calls'] / 1e3:.0f}k"
    if run["miss"] is None and "compile" in run:
        return "", "", calls, f"over {run['cap']:g}, compilation included", "", ""
    if run["miss"] is None:
        return "", "", calls, f"over {run['cap']:g}", "", f"over {run['cap'] / our_seconds:.0f}"
    return (
        f"{run['miss']:+.3f}",
        f"{run['error']:.3f}",
        calls,
        f"{run['seconds']:.2f}",
        f"{run['compile']:.1f}" if "compile" in run else "",
        f"{run['seconds'] / our_seconds:.1f}",
    )


def print_row(*row):
    print("| " + " | ".join(row) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for peer in PEERS:
        parser.add_argument(f"--{peer}", type=Path, metavar="PYTHON", help=f"a Python with {peer}")
    parser.add_argument("--problems", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--cap", type=float, default=60, help="CPU seconds a run (default: 60)")
    given = parser.parse_args()
    pythons = {peer: python for peer in PEERS if (python := getattr(given, peer))}
    # XLA sizes its thread pools by the cores that it may use, and the peers inherit this one.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print_row(*HEADS)
    print_row(*["---"] * len(HEADS))
    for name in given.problems:
        ours = measure_jeffreys(name)
        print_row(name, ours["sampler"], *cells(ours, ours["seconds"]))
        for peer, python in pythons.items():
            run = ask(python, peer, name, given.cap)
            print_row(name, run["sampler"], *cells(run, ours["seconds"]))
    print(f"\njeffreys: the worst miss and the mean of the rest, over {len(SEEDS)} seeds.")
    print(f"Peers: one seed, capped at {given.cap:g} CPU s a run (twice that if it compiles).")
    print("Ratio: CPU seconds over those of jeffreys, leaving out the compile time shown.")


if __name__ == "__main__":
    main()
