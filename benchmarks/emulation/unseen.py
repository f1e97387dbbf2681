"""Coverage on functions that took no part in any tuning: ``python -m benchmarks.emulation.unseen``.

Each has six designs of two sizes. Do not adjust the emulator to these: write new ones.
"""

import numpy as np
from scipy.stats import qmc

import jeffreys as jf
from jeffreys.display import Table

X = np.linspace(0.05, 1, 40)


def resonance(mass, width, size, slope):
    shape = (0.2 + 0.3 * width) ** 2 / 4
    return (1 + size) * shape / ((X - 0.3 - 0.4 * mass) ** 2 + shape) + slope * X


def distance_modulus(matter, w, drift, hubble, curvature):
    z, matter = 2 * X, 0.1 + 0.4 * matter
    dark = (1 + z) ** (3 * (w + drift - 1)) * np.exp(-3 * (drift - 0.5) * z / (1 + z))
    bend = 0.2 * (curvature - 0.5)
    rate = np.sqrt(matter * (1 + z) ** 3 + bend * (1 + z) ** 2 + (1 - matter - bend) * dark)
    return 5 * np.log10((1 + z) * np.cumsum(1 / rate, axis=-1) / (0.6 + 0.2 * hubble))


def grey_body(heat, index, size, second, share, floor):
    def glow(temperature):
        return X ** (3 + index) / np.expm1(X / temperature)

    return (1 + size) * (glow(0.1 + 0.1 * heat) + 0.1 * share * glow(0.3 + second)) + 1e-4 * floor


def oscillator(damping, pitch, phase, size, drive, offset, chirp):
    swing = np.cos((4 + 3 * pitch + chirp * X) * X + phase)
    return (1 + size) * np.exp(-2 * damping * X) * swing + drive * np.sin(3 * X) + offset / 3


def epidemic(contact, recovery, start):
    well, ill, found = 1.0, 0.01 + 0.04 * start, []
    for _ in X:
        caught = (0.2 + 0.4 * contact) * well * ill
        well, ill = well - caught, ill + caught - (0.05 + 0.1 * recovery) * ill
        found.append(ill)
    return np.hstack(found)


def chain(*springs):
    """The frequencies of ten masses."""
    k = 1 + 2 * np.hstack(springs)
    differences = np.eye(10) - np.eye(10, k=-1)
    return np.sqrt(np.linalg.eigvalsh(differences.T * k[:, None] @ differences))


# Each function's parameters, all from 0 to 1, and its runs.
FUNCTIONS = {
    resonance: (4, 80),
    distance_modulus: (5, 200),
    grey_body: (6, 200),
    oscillator: (7, 200),
    epidemic: (3, 60),
    chain: (10, 300),
}


def runs_of(function, count: int, seed: int) -> jf.Runs:
    design = qmc.LatinHypercube(FUNCTIONS[function][0], rng=seed).random(count)
    return jf.Runs(design, function(*design.T[:, :, None]))


def main() -> None:
    rows = []
    sizes = [(function, n) for function, (p, many) in FUNCTIONS.items() for n in (10 * p, many)]
    for function, count in sizes:
        new = runs_of(function, 1000, seed=100)
        found = [jf.emulate(runs_of(function, count, seed)).validate(new) for seed in range(6)]
        covered = np.array([validation.coverage for validation in found])
        rows.append(
            [
                function.__name__,
                count,
                f"{np.median([validation.nrmse for validation in found]):.2g}",
                f"{covered.mean():.1%}",
                f"{covered.min():.1%} to {covered.max():.1%}",
                int(((covered >= 0.92) & (covered <= 0.98)).sum()),
                f"{np.mean([validation.coverage_at(0.68) for validation in found]):.0%}",
            ]
        )
    print(
        Table(
            ["function", "runs", "NRMSE", "95% covers", "range", "of 6 within 92 to 98%", "68%"],
            rows,
        )
    )


if __name__ == "__main__":
    main()
