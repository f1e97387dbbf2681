"""Fit time on the smooth functions, and its floor: ``python -m benchmarks.emulation.fit_time``.

These fits are so short that a change in the machine's load would decide a comparison with kept
times. So ours and the fastest peer's take turns here, and the least time of each counts.
"""

import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from unittest import mock

from scipy import linalg

import jeffreys as jf
from benchmarks.emulation.peers import PEERS
from benchmarks.emulation.problems import SMOOTH, Split
from jeffreys.display import Table

ROUNDS = 3
# What factorises, inverts and applies the kernel matrices.
ROUTINES = {
    linalg: ["cholesky"],
    linalg.lapack: ["dpotrf", "dtrtri", "dtrtrs", "dlauum"],
    linalg.blas: ["dtrmm", "dsymm", "dsyrk"],
}


def seconds_of(work: Callable) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def algebra_of(work: Callable) -> tuple[int, float]:
    """The number of factorisations, and the seconds spent inside the `ROUTINES`."""
    calls, seconds = Counter(), []

    def timed(name, routine, *args, **options):
        start = time.process_time()
        result = routine(*args, **options)
        seconds.append(time.process_time() - start)
        calls[name] += 1
        return result

    with ExitStack() as stack:
        for module, names in ROUTINES.items():
            for name in names:
                watched = partial(timed, name, getattr(module, name))
                stack.enter_context(mock.patch.object(module, name, watched))
        work()
    return calls["cholesky"] + calls["dpotrf"], sum(seconds)


def measure(problem: str, number: int) -> list:
    runs = Split.of(problem, number).train
    fit, peer = partial(jf.emulate, runs, seed=1), partial(PEERS["surmise PCGP"], runs)
    with warnings.catch_warnings(action="ignore"):
        rounds = [(seconds_of(fit), seconds_of(peer), *algebra_of(fit)) for _ in range(ROUNDS)]
    ours, theirs, count, floor = map(min, zip(*rounds, strict=True))
    times = [f"{seconds:.3f}" for seconds in (ours, theirs, theirs / 5, floor)]
    return [problem, number, *times, count, f"{theirs / ours:.1f}", theirs >= 5 * ours]


def main() -> None:
    times = ["seconds", "surmise PCGP", "target", "linear algebra"]
    header = ["problem", "split", *times, "factorisations", "times faster", "met"]
    print(Table(header, [measure(problem, k) for problem in SMOOTH for k in range(6)]))


if __name__ == "__main__":
    main()
