"""Three real sets of simulator runs and three smooth functions, each split for validation."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.stats import qmc

from jeffreys import Data, Uniform
from jeffreys.emulation import Runs

FOLDERS = {"jetscape": "jetscape_pbpb2760", "vah": "vah_pbpb2760", "fayans": "fayans_edf"}


def borehole(r, tu, hu, tl, hl, length, kw, rw):
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / log / (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl)


def piston(mass, area, spring, pressure, ambient, filling, volume):
    force = pressure * area + 19.62 * mass - spring * volume / area
    gas = pressure * volume * ambient / filling
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


def wing_weight(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loading = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loading + area * paint


# The usual range of each argument. The last one is swept over a grid, to make many outputs.
SMOOTH = {
    "borehole": (
        borehole,
        [100, 63070, 990, 63.1, 700, 1120, 9855, 0.05],
        [50000, 115600, 1110, 116, 820, 1680, 12045, 0.15],
    ),
    "piston": (
        piston,
        [30, 0.005, 1000, 90000, 290, 340, 0.002],
        [60, 0.020, 5000, 110000, 296, 360, 0.010],
    ),
    "wing": (
        wing_weight,
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1.0, 0.18, 6.0, 2500, 0.080],
    ),
}


def smooth_runs(name: str, n: int, m: int, seed: int) -> Runs:
    """A Latin hypercube of n runs with m outputs."""
    function, low, high = SMOOTH[name]
    design = qmc.scale(qmc.LatinHypercube(len(low) - 1, rng=seed).random(n), low[:-1], high[:-1])
    grid = np.linspace(low[-1], high[-1], m)
    return Runs(design, function(*design.T[:, :, None], grid), x=grid)


def read(name: str, file: str, **options) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["JEFFREYS_DATA"]) / FOLDERS[name] / file, **options)


def real_runs(name: str) -> Runs:
    sd = read(name, "simulation_sd.csv").to_numpy() if name == "vah" else None
    return Runs(read(name, "design.csv"), read(name, "simulation.csv"), sd=sd)


def experiment(name: str) -> tuple[dict, Data]:
    """The priors and the measurements, for JETSCAPE or Fayans."""
    measured = read(name, "experiment.csv", index_col=0)
    if name == "fayans":
        priors = dict.fromkeys(read(name, "design.csv"), stats.beta(2, 2))
    else:
        ranges = read(name, "prior.csv", index_col=0)
        priors = {column: Uniform(*ranges[column]) for column in ranges}
    return priors, Data(
        y=measured.loc["mean"].to_numpy(), sigma=measured.loc["variance"].to_numpy() ** 0.5
    )


@dataclass(frozen=True)
class Split:
    """Split 0 holds out the last fifth of the runs; any other number, a random fifth."""

    train: Runs
    test: Runs

    @classmethod
    def of(cls, name: str, number: int) -> Split:
        runs = real_runs(name) if name in FOLDERS else smooth_runs(name, 250, 50, seed=0)
        rows = np.random.default_rng(number).permutation(len(runs)) if number else range(len(runs))
        cut = int(0.8 * len(runs))
        return cls(runs.take(list(rows[:cut])), runs.take(list(rows[cut:])))

    def nrmse(self, mean: np.ndarray) -> float:
        errors = (mean - self.test.outputs) / np.nanstd(self.train.outputs, axis=0)
        return float(np.sqrt(np.nanmean(errors**2)))
