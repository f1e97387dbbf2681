"""The closure test on JETSCAPE: ``python -m benchmarks.emulation.closure``.

Held-out runs, with noise added, stand in for data. If the emulator's errors are right, the true
parameters fall in the central credible intervals as often as those say. Each run costs a fit in
17 dimensions, so this takes a quarter of an hour.
"""

import argparse

import numpy as np
from scipy.special import ndtr, ndtri, softmax

import jeffreys as jf
from benchmarks.emulation.problems import Split, experiment
from jeffreys.models import Likelihood

GRID = 80


def _ranks(model: jf.Model, data: jf.Data, truth: dict, rng) -> list[float]:
    """By quadrature in two dimensions, and otherwise by a fit."""
    if model.prior.dim > 2:
        samples = jf.fit(model, data, seed=rng, tolerance=0.1, progress=False).samples
        return [np.mean(samples[name] < true) for name, true in truth.items()]
    edges = np.linspace(0, 1, GRID + 1)
    axis = ndtri(edges[1:] - 0.5 / GRID)
    latent = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    mass = softmax(Likelihood(model, data)(model.prior.from_latent(latent))).reshape(GRID, GRID)
    places = ndtr(model.prior.to_latent({name: np.array([true]) for name, true in truth.items()}))
    return [np.interp(places[0, i], edges, np.r_[0, mass.sum(1 - i).cumsum()]) for i in (0, 1)]


def closure_ranks(emulator, priors: dict, held_out: jf.Runs, error, rng) -> np.ndarray:
    """Each true parameter's posterior quantile, for mock data with this relative `error`."""
    model, ranks = jf.Model(emulator, priors), []
    for theta, outputs in zip(held_out.design, held_out.outputs, strict=True):
        sigma = error * np.abs(outputs)
        data = jf.Data(y=rng.normal(outputs, sigma), sigma=sigma)
        ranks.append(_ranks(model, data, dict(zip(held_out.names, theta, strict=True)), rng))
    return np.array(ranks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=97)
    count, split = parser.parse_args().runs, Split.of("jetscape", 1)
    priors, data = experiment("jetscape")
    emulator, held_out = jf.emulate(split.train, seed=1), split.test.take(slice(count))
    rng = np.random.default_rng(1)
    ranks = closure_ranks(emulator, priors, held_out, data.sigma / data.y, rng)
    # The data say little of half of the parameters, so runs near the edges score low.
    places = ndtr(
        jf.Model(emulator, priors).prior.to_latent(
            dict(zip(held_out.names, held_out.design.T, strict=True))
        )
    )
    for level in (0.5, 0.68, 0.95):
        held = (np.abs(ranks - 0.5) < level / 2).mean(axis=1)
        print(
            f"{level:.0%} intervals hold {held.mean():.1%} ± {held.std() / count**0.5:.1%}; "
            f"the prior's hold {np.mean(np.abs(places - 0.5) < level / 2):.1%}"
        )


if __name__ == "__main__":
    main()
