"""The weights with which models' predictive densities together predict held-out rows best."""

import numpy as np

from jeffreys.arrays import Array
from jeffreys.optimise import minimise_within


def stacking_weights(log_densities: Array) -> Array:
    """The w ≥ 0, summing to one, that maximise Σᵢ ln Σₖ wₖ p(i, k), from ln p of (rows, models)."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))

    # With Σw subtracted, the maximum over all w ≥ 0 falls on the simplex by itself.
    def loss(weights: Array) -> tuple[float, Array]:
        blend = densities @ weights
        return weights.sum() - np.log(blend).mean(), 1 - (1 / blend) @ densities / len(blend)

    models = densities.shape[1]
    start = np.full(models, 1 / models)
    weights = minimise_within(loss, [start], 1e-12, np.inf, ftol=1e-15, gtol=1e-10)
    weights[weights < 1e-11] = 0
    return weights / weights.sum()
