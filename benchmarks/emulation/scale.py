"""Many runs and many outputs: ``python -m benchmarks.emulation.scale [RUNSxOUTPUTS ...]``.

The outputs are the piston function's. Each size has a process to itself, for its peak memory,
which includes saving and loading.
Targets: under 2 GB, and at most 20 times as long for 10,000 runs as for 1,000.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import jeffreys as jf
from benchmarks.emulation.problems import smooth_runs

SIZES = ["1000x50", "2000x50", "2001x50", "10000x50", "20000x50", "500x10000"]
SIZES += ["1000x50+noise", "10000x50+noise", "20000x50+noise"]


def measure(size: str) -> str:
    n, m = map(int, size.removesuffix("+noise").split("x"))
    runs = smooth_runs("piston", n, m, seed=1)
    if size.endswith("+noise"):  # of 1%, which rules out the quickest route
        sd = 0.01 * runs.outputs
        noisy = np.random.default_rng(1).normal(runs.outputs, sd)
        runs = jf.Runs(runs.design, noisy, sd=sd, x=runs.x)
    start = time.process_time()
    emulator = jf.emulate(runs, seed=1)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        emulator.save(path := Path(folder) / "emulator.nc")
        start = time.process_time()
        emulator = jf.load(path)
        loading = f"loads {path.stat().st_size / 1e6:.0f} MB in {time.process_time() - start:.1f} s"
    found = emulator.validate(smooth_runs("piston", 500, m, seed=2))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    quality = f"NRMSE {found.nrmse:.2g}, coverage {found.coverage:.1%}"
    return f"{size}: {seconds:.1f} s, {peak:.2f} GB, {quality}; {loading}"


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, sys.argv[1:] or SIZES):
            print(line, flush=True)
