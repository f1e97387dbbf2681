"""Calibration speed: ``python -m benchmarks.emulation.calibration [jetscape] [fayans] [surmise]``.

No surmise calibration of JETSCAPE converges in minutes, so the two are compared on a small case.
"""

import sys
import time
from functools import partial

import numpy as np
from scipy import stats

import jeffreys as jf
from benchmarks.emulation.problems import experiment, real_runs

X = np.linspace(0, 3, 20)
NAMES = ["size", "rate", "pitch"]


def on_real_runs(name: str) -> None:
    priors, data = experiment(name)
    runs, start = real_runs(name), time.process_time()
    emulator = jf.emulate(runs, seed=1)
    print(f"{name}: emulated in {time.process_time() - start:.1f} s.")
    for seed in range(1, 6 if name == "jetscape" else 2):
        start = time.process_time()
        fit = jf.fit(jf.Model(emulator, priors), data, seed=seed, progress=False)
        print(
            f"Seed {seed}: {time.process_time() - start:.1f} s (JETSCAPE's target: about 15); "
            f"ln Z = {fit.log_z:.3f} ± {fit.log_z_error:.3f}; effective sample {fit.ess:.0f}; "
            f"reliable: {fit.reliable}."
        )
    print(*fit.warnings, sep="\n")


def wave(design: np.ndarray) -> np.ndarray:
    size, rate, pitch = design.T[:, :, None]
    return (1 + size) * np.exp(-rate * X) * np.cos((1 + pitch) * X)


class UnitBox:
    """The prior, in surmise's form."""

    rng = np.random.default_rng(1)

    @staticmethod
    def lpdf(theta):
        return stats.uniform.logpdf(theta).sum(axis=1, keepdims=True)

    @staticmethod
    def rnd(n):
        return UnitBox.rng.random((n, len(NAMES)))


def beside_surmise() -> None:
    """Its Metropolis sampler is given its best chance: a start at the mean, and steps to suit."""
    import arviz
    import surmise

    from benchmarks.emulation.peers import fit_surmise

    design = stats.qmc.LatinHypercube(3, rng=0).random(60)
    runs, y = jf.Runs(design, wave(design), NAMES), wave(np.array([[0.5, 0.4, 0.6]]))[0]
    model = jf.Model(jf.emulate(runs), dict.fromkeys(NAMES, jf.Uniform(0, 1)))
    start = time.process_time()
    fit = jf.fit(model, jf.Data(y=y, sigma=0.05), seed=1, progress=False)
    draws = np.column_stack([fit.samples[name] for name in NAMES])
    found = {"jeffreys": (draws, fit.ess, time.process_time() - start)}

    emulator, x = fit_surmise(runs, "PCGP"), np.arange(len(X), dtype=float)[:, None]
    sampler = {"sampler": "metropolis_hastings", "nSamples": 6000, "nBurnSamples": 200}
    sampler |= {"theta0": draws.mean(axis=0)[None], "stepParam": 1.1 * draws.std(axis=0)}
    sampler |= {"stepType": "normal", "verbose": False}
    start = time.process_time()
    peer = surmise.calibrator(x, y, np.full(len(y), 0.05**2), UnitBox, sampler, emulator)
    seconds, chain = time.process_time() - start, peer.info["thetarnd"]
    found["surmise"] = chain, min(float(arviz.ess(column[None])) for column in chain.T), seconds

    for name, (draws, ess, seconds) in found.items():
        moments = f"means {draws.mean(axis=0).round(3)}, sds {draws.std(axis=0).round(3)}"
        print(f"{name}: {ess:.0f} effective draws in {seconds:.2f} s; {moments}")
    ours, theirs = (ess / seconds for _, ess, seconds in found.values())
    print(f"{ours / theirs:.0f} times the effective draws a second (target: 50).")


if __name__ == "__main__":
    cases = {name: partial(on_real_runs, name) for name in ("jetscape", "fayans")}
    cases["surmise"] = beside_surmise
    for case in sys.argv[1:] or cases:
        cases[case]()
