"""Formula fits on one thread and on two. Run it on an idle machine, with BLAS not held to one."""

import time

import numpy as np
import threadpoolctl

import jeffreys as jf
from jeffreys.display import Table

CASES = ((1000, "gaussian"), (10_000, "gaussian"), (3000, "student_t(4)"))


def timed(model: jf.Model, data: jf.Data, threads: int) -> tuple[jf.Fit, float, float]:
    """The fit, its wall seconds, and the calling thread's share of its CPU time."""
    clocks = time.perf_counter, time.process_time, time.thread_time
    with threadpoolctl.threadpool_limits(threads):
        start = np.array([clock() for clock in clocks])
        fit = jf.fit(model, data, seed=0, progress=False)
        wall, cpu, own = np.array([clock() for clock in clocks]) - start
    return fit, wall, own / cpu


def main() -> None:
    table = []
    for rows, noise in CASES:
        rng = np.random.default_rng(0)
        x = rng.uniform(0, 4, rows)
        data = jf.Data(x, rng.normal(2 * np.exp(-1.3 * x) + 1, 0.1), sigma=0.1)
        model = jf.Model("a*exp(-b*x) + c", dict.fromkeys("abc", jf.Uniform(0, 4)), noise)
        (one, slow, _), (two, quick, share) = (
            min((timed(model, data, threads) for _ in range(3)), key=lambda run: run[1])
            for threads in (1, 2)
        )
        same = one.log_z == two.log_z and np.array_equal(one.samples["a"], two.samples["a"])
        table.append([rows, noise, slow, quick, f"{share:.0%}", "yes" if same else "NO"])
    columns = ["rows", "noise", "one thread, s", "two, s", "first thread's share", "same bits"]
    print(Table(columns, table))


if __name__ == "__main__":
    main()
