"""Coverage from grids, scans and clumps of runs: ``python -m benchmarks.emulation.designs``.

The functions are those of `unseen`. Only new points that are not flagged as outside count.
"""

import itertools

import numpy as np
from scipy.stats import qmc

import jeffreys as jf
from benchmarks.emulation.unseen import FUNCTIONS
from jeffreys.display import Table

GRIDDED = 4  # parameters at the most; any others are held in the middle of their ranges


def even(n: int, p: int, rng: np.random.Generator) -> np.ndarray:
    return qmc.LatinHypercube(p, rng=rng).random(n)


def grid(levels: int):
    def design(p, rng):
        return np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=min(p, GRIDDED))))

    return design


def scans(p, rng):
    design = even(30, p, rng).repeat(8, axis=0)
    design[:, rng.integers(p)] = np.tile(np.linspace(0, 1, 8), 30)
    return design


def clumps(p, rng):
    return np.clip(even(40, p, rng).repeat(5, axis=0) + rng.normal(0, 0.01, (200, p)), 0, 1)


def zoom(p, rng):
    return np.vstack([even(60, p, rng), 0.4 + 0.1 * even(140, p, rng)])


DESIGNS = {f"grid of {n} levels": grid(n) for n in (3, 4, 6)}
DESIGNS |= {
    "30 scans of 8 runs": scans,
    "40 clumps of 5": clumps,
    "140 of 200 in a small box": zoom,
}


def measure(function, make, rng) -> tuple[float, float]:
    """The coverage, and the rms error in standard deviations."""
    p = FUNCTIONS[function][0]

    def outputs(design):
        whole = np.pad(design, [(0, 0), (0, p - design.shape[1])], constant_values=0.5)
        return function(*whole.T[:, :, None])

    design = make(p, rng)
    emulator, new = jf.emulate(jf.Runs(design, outputs(design))), even(1000, design.shape[1], rng)
    new = new[~emulator.predict(new).outside]
    found = emulator.validate(jf.Runs(new, outputs(new)))
    return found.coverage, np.sqrt(np.nanmean(found.pulls**2))


def main() -> None:
    rows, rng = [], np.random.default_rng(0)
    for name, make in DESIGNS.items():
        covered, pulls = np.transpose([measure(function, make, rng) for function in FUNCTIONS])
        spread = f"{pulls.min():.2f} to {pulls.max():.2f}"
        rows.append([name, f"{covered.mean():.1%}", f"{covered.min():.1%}", spread])
    print(Table(["design", "95% covers", "lowest", "rms error in sd"], rows))


if __name__ == "__main__":
    main()
