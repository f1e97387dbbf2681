"""A clean table of a million rows: our readers beside the libraries', in CPU seconds."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import ascii

import jeffreys as jf

ROWS = 10**6
REPEATS = 3
FRESH = {
    "jeffreys.read_data": "import jeffreys; jeffreys.read_data(path)",
    "pandas.read_csv": "import pandas; pandas.read_csv(path, sep=separator)",
    "numpy.loadtxt": "import numpy; numpy.loadtxt(path, delimiter=separator, skiprows=1)",
}


def fresh_process(call: str, path: Path, separator: str) -> float:
    code = f"import sys, time; _, path, separator = sys.argv; {call}; print(time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", code, path, separator]))


def readers(path: Path, separator: str) -> dict[str, Callable[[], object]]:
    """Each gives the column y."""
    comma = separator == ","
    return {
        "jeffreys.read_table": lambda: jf.read_table(path)["y"],
        "jeffreys.read_data": lambda: jf.read_data(path, "x", "y", "sigma").y,
        "numpy.loadtxt": lambda: np.loadtxt(path, delimiter="," if comma else None, skiprows=1)[
            :, 1
        ],
        "pandas.read_csv": lambda: pd.read_csv(path, sep=separator)["y"],
        "astropy.io.ascii": lambda: ascii.read(
            path,
            format="csv" if comma else "basic",
            guess=False,
            fast_reader={"use_fast_converter": True},
        )["y"],
    }


def main() -> None:
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=(ROWS, 2)), rng.uniform(0.1, 1, ROWS)])
    exact = np.array([float(f"{value:.10g}") for value in values[:, 1]])
    with tempfile.TemporaryDirectory() as folder:
        for label, separator in (("commas", ","), ("spaces", " ")):
            path = Path(folder) / f"{label}.txt"
            header = separator.join(["x", "y", "sigma"])
            np.savetxt(path, values, "%.10g", separator, header=header, comments="")
            seconds: dict[str, float] = {}
            wrong = {}
            for _ in range(REPEATS):
                for name, read in readers(path, separator).items():
                    start = time.process_time()
                    y = read()
                    seconds[name] = min(time.process_time() - start, seconds.get(name, np.inf))
                    wrong[name] = int(np.sum(np.asarray(y) != exact))
            best = min(taken for name, taken in seconds.items() if "jeffreys" not in name)
            print(f"{ROWS:,} rows, 3 columns, {label}: best of {REPEATS}")
            for name, taken in seconds.items():
                print(
                    f"  {name:20} {taken:6.3f} s  {taken / best:5.2f} × the fastest library"
                    f"  {wrong[name]} values not the nearest double"
                )
            for name, call in FRESH.items():
                taken = min(fresh_process(call, path, separator) for _ in range(3))
                print(f"  {name:20} {taken:6.3f} s  in a fresh process, imports included")


if __name__ == "__main__":
    main()
