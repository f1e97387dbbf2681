"""surmise's and scikit-learn's emulators. They are slow, so scores are kept for each version."""

import json
import signal
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import surmise
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from benchmarks.emulation.problems import SMOOTH, Split
from jeffreys.emulation import Runs

CACHE = Path(__file__).parents[1] / "results" / "emulation"


def scaled(design: np.ndarray, runs: Runs) -> np.ndarray:
    return (design - runs.design.min(axis=0)) / np.ptp(runs.design, axis=0)


def fit_surmise(runs: Runs, method: str, components: int | None = None):
    surmise.set_RNG(np.random.default_rng(1))
    runs = runs.take(~runs.failed)
    args: dict = {"warnings": False}
    if method == "PCSK":
        args["simsd"] = runs.sd.T
    if components and method == "PCSK":
        args["numpcs"] = components
    elif components:  # PCGP keeps the components whose squared singular value exceeds epsilon
        standard = (runs.outputs - np.nanmean(runs.outputs, 0)) / np.nanstd(runs.outputs, 0)
        power = np.linalg.svd(np.nan_to_num(standard), compute_uv=False) ** 2
        args["epsilon"] = power[components]
    x = np.arange(runs.outputs.shape[1], dtype=float)[:, None]
    return surmise.emulator(x, runs.design, runs.outputs.T, method=method, args=args)


def surmise_peer(method: str, components: int | None = None) -> Callable:
    def fit(runs: Runs) -> Callable:
        emulator = fit_surmise(runs, method, components)
        return lambda design: emulator.predict(theta=design).mean().T

    return fit


def fullest_runs_peer(runs: Runs) -> Callable:
    """PCGPwM at a low rank is thrown far off by runs with many gaps, so it does best without."""
    full = runs.take(np.isnan(runs.outputs).mean(axis=1) < 0.02)
    surmise.set_RNG(np.random.default_rng(1))
    x, args = np.arange(full.outputs.shape[1], dtype=float)[:, None], {"epsilonPC": 60}
    emulator = surmise.emulator(x, full.design, full.outputs.T, method="PCGPwM", args=args)
    return lambda design: emulator.predict(theta=design).mean().T


def sklearn_peer(components: int) -> Callable:
    """A squared exponential with a length for each input, plus white noise, on each component."""

    def fit(runs: Runs) -> Callable:
        centre, spread = runs.outputs.mean(axis=0), runs.outputs.std(axis=0)
        standard = (runs.outputs - centre) / spread
        pca = PCA(components, whiten=True, svd_solver="full").fit(standard)
        scores = pca.transform(standard)
        signal = kernels.ConstantKernel() * kernels.RBF(np.ones(runs.design.shape[1]), (0.01, 1e3))
        kernel = signal + kernels.WhiteKernel(0.01, (1e-10, 10))
        x = scaled(runs.design, runs)
        processes = [GaussianProcessRegressor(kernel).fit(x, score) for score in scores.T]

        def predict(design):
            found = np.column_stack([p.predict(scaled(design, runs)) for p in processes])
            return centre + spread * pca.inverse_transform(found)

        return predict

    return fit


PEERS = {
    "surmise PCGP": surmise_peer("PCGP"),
    "surmise PCGP, 9 components": surmise_peer("PCGP", 9),
    "surmise PCGPwM": surmise_peer("PCGPwM"),
    "surmise PCGPwM, fullest runs": fullest_runs_peer,
    "surmise PCSK, 12 components": surmise_peer("PCSK", 12),
    "scikit-learn, 4 components": sklearn_peer(4),
    "scikit-learn, 9 components": sklearn_peer(9),
}


def peers_for(problem: str, split: int) -> list[str]:
    """surmise's default rank takes many minutes on the real sets, so it is cut where it can be."""
    if problem in SMOOTH:
        return ["surmise PCGP", "surmise PCGPwM", "scikit-learn, 4 components"]
    return {
        "jetscape": ["scikit-learn, 9 components", "surmise PCGP, 9 components"]
        + ["surmise PCGP"] * (split == 0),
        "vah": ["scikit-learn, 9 components", "surmise PCSK, 12 components"],
        "fayans": ["surmise PCGPwM, fullest runs"],
    }[problem]


def _give_up(*_) -> None:
    raise TimeoutError


def cached(name: str, package: str, measure: Callable[[], dict], cap: float) -> dict | None:
    """The kept result, or else a new one within `cap` CPU seconds. With a cap of 0, only kept ones.

    A peer that does not finish gives its seconds alone, and is tried again under a higher cap.
    """
    path = CACHE / f"{name} {version(package)}.json"
    result = json.loads(path.read_text()) if path.exists() else None
    if cap and (result is None or (len(result) == 1 and result["seconds"] < cap)):
        signal.signal(signal.SIGPROF, _give_up)
        signal.setitimer(signal.ITIMER_PROF, cap)
        try:
            with warnings.catch_warnings(action="ignore"):
                result = measure()
        except TimeoutError:
            result = {"seconds": cap}
        signal.setitimer(signal.ITIMER_PROF, 0)
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return result


def peer_score(peer: str, problem: str, number: int, cap: float) -> dict | None:
    """NRMSE, and CPU seconds to fit."""
    package = peer.split()[0].rstrip(",")

    def measure() -> dict:
        split = Split.of(problem, number)
        start = time.process_time()
        predict = PEERS[peer](split.train)
        seconds = time.process_time() - start
        return {"nrmse": split.nrmse(predict(split.test.design)), "seconds": seconds}

    return cached(f"{problem} {number} {peer}", package, measure, cap)
