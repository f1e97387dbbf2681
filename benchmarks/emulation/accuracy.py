"""Error, coverage and fit time beside the peers: ``python -m benchmarks.emulation.accuracy``.

It needs the ``peers`` extra and JEFFREYS_DATA. Run it on one thread. The peers take over an hour
in all, once: their scores are kept. Split 0 is the stated one, and the others are random.
"""

import argparse
import time

import numpy as np

import jeffreys as jf
from benchmarks.emulation.peers import peer_score, peers_for
from benchmarks.emulation.problems import FOLDERS, SMOOTH, Split, smooth_runs
from jeffreys.display import Table

ERROR_TARGETS = {"jetscape": 0.93, "vah": 1.0, "fayans": 1.0} | dict.fromkeys(SMOOTH, 0.5)


def chance_scatter(emulator: jf.Emulator, runs: jf.Runs) -> float:
    """The sd of the coverage of these runs, were the errors drawn from the emulator's own process.

    Errors are smooth, so even right intervals cover more for one design and less for the next.
    """
    process = emulator.response.scores.processes[0]
    covariance = process.covariance(emulator.region.unit(runs.design))
    covariance += process.hyperparameters.scatter(0.0) * np.eye(len(runs))
    sd, (sizes, axes) = np.sqrt(covariance.diagonal()), np.linalg.eigh(covariance)
    errors = np.random.default_rng(0).normal(0, np.sqrt(sizes.clip(0)), (500, len(runs))) @ axes.T
    return (np.abs(errors) < 1.96 * sd).mean(axis=1).std()


def measure(problem: str, number: int, cap: float) -> list:
    split = Split.of(problem, number)
    start = time.process_time()
    emulator = jf.emulate(split.train, seed=1)
    seconds = time.process_time() - start
    nrmse = split.nrmse(emulator.predict(split.test.design).mean)
    # Fifty runs fix a coverage only to about 3%, so where runs are free there are more.
    unseen = smooth_runs(problem, 2000, 50, seed=1) if problem in SMOOTH else split.test
    coverage = emulator.validate(unseen).coverage  # allows for held-out runs' stated noise
    held_out = emulator.validate(split.test).coverage
    row = [problem, number, f"{nrmse:.3g}", f"{held_out:.1%}", f"{coverage:.1%}"]
    row += [f"{chance_scatter(emulator, unseen):.1%}" if problem in SMOOTH else None]
    row += [0.92 <= coverage <= 0.98, f"{seconds:.2f}"]
    scores = {name: peer_score(name, problem, number, cap) for name in peers_for(problem, number)}
    finished = {name: score for name, score in scores.items() if score and "nrmse" in score}
    if not finished:
        return row + [None] * 7
    best = min(finished, key=lambda name: finished[name]["nrmse"])
    ratio = nrmse / finished[best]["nrmse"]
    times = [score["seconds"] / seconds for score in scores.values() if score]
    row += [best, f"{finished[best]['nrmse']:.3g}", f"{ratio:.2f}", ratio <= ERROR_TARGETS[problem]]
    return [*row, f"{min(times):.1f} to {max(times):.0f}", min(times) >= 5, len(finished)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=[*FOLDERS, *SMOOTH])
    parser.add_argument("--splits", type=int, default=6)
    parser.add_argument("--cap", type=float, default=600, help="CPU seconds for a peer; 0: cached")
    options = parser.parse_args()
    jf.emulate(Split.of("wing", 0).train)  # so that imports are not timed
    rows = [measure(p, k, options.cap) for p in options.problems for k in range(options.splits)]
    ours = ["problem", "split", "NRMSE", "held out", "coverage", "chance", "met", "seconds"]
    theirs = ["best peer", "NRMSE", "ratio", "met", "times faster", "met", "peers"]
    print(Table(ours + theirs, rows))


if __name__ == "__main__":
    main()
