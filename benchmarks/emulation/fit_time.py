"""Fit time on smooth functions, beside the peers: ``python -m benchmarks.emulation.fit_time``.

These fits are so short that a change in the machine's load would decide a comparison with kept
times. So ours and the fastest peer's take turns here, and the least time of each counts. With
``--unseen``, the functions are those that took no part in any tuning.
"""

import argparse
import time
import warnings
from collections.abc import Callable

import jeffreys as jf
from benchmarks.emulation.peers import PEERS
from benchmarks.emulation.problems import SMOOTH, Split
from benchmarks.emulation.unseen import FUNCTIONS, runs_of
from jeffreys.display import Table

ROUNDS = 3


def ours(runs: jf.Runs) -> Callable:
    emulator = jf.emulate(runs, seed=1)
    return lambda design: emulator.predict(design).mean


def timed(fit: Callable, split: Split) -> tuple[float, float]:
    start = time.process_time()
    predict = fit(split.train)
    return time.process_time() - start, split.nrmse(predict(split.test.design))


def measure(split: Split) -> list:
    with warnings.catch_warnings(action="ignore"):
        rounds = [(timed(ours, split), timed(PEERS["surmise PCGP"], split)) for _ in range(ROUNDS)]
        (seconds, error), quickest = map(min, zip(*rounds, strict=True))
        other = timed(PEERS["scikit-learn, 4 components"], split)
    least, best = map(min, zip(quickest, other, strict=True))
    times = [f"{seconds:.3f}", f"{least:.3f}", f"{least / seconds:.1f}", least >= 5 * seconds]
    return [*times, f"{error:.2g}", f"{best:.2g}", error <= best / 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unseen", action="store_true")
    splits = {(name, k): Split.of(name, k) for name in SMOOTH for k in range(6)}
    if parser.parse_args().unseen:
        splits = {
            (f.__name__, k): Split(runs_of(f, 200, k), runs_of(f, 1000, 100))
            for f in FUNCTIONS
            for k in range(3)
        }
    times = ["seconds", "fastest peer", "times faster", "met"]
    header = ["problem", "split", *times, "NRMSE", "best peer", "met"]
    print(Table(header, [[*label, *measure(split)] for label, split in splits.items()]))


if __name__ == "__main__":
    main()
