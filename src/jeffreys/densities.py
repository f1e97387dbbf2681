"""Elementary densities, and sums of logarithms. Correlated Gaussians are in `covariance`."""

import numpy as np
from scipy import special

from jeffreys.arrays import LOG_2PI, Array

_LOWEST = np.finfo(float).min


def log_phi(z: Array) -> Array:
    """The standard normal log density of each element."""
    return -0.5 * (z * z + LOG_2PI)


def log_phi_of_rows(points: Array) -> Array:
    """The standard normal log density in as many dimensions as the last axis has."""
    return -0.5 * (np.einsum("...d,...d->...", points, points) + points.shape[-1] * LOG_2PI)


def log_normal(residual: Array, variance: Array) -> Array:
    """ln N(residual | 0, variance) of each element."""
    return -0.5 * (residual**2 / variance + np.log(variance) + LOG_2PI)


def log_t_constant(dof: Array | float, dim: int) -> Array:
    """ln of a standard Student t density at its centre."""
    ratio = special.gammaln((dof + dim) / 2) - special.gammaln(dof / 2)
    return ratio - dim / 2 * np.log(np.pi * dof)


def log_t(squares: Array, dof: float, dim: int) -> Array:
    """The log density of a standard Student t, at points with these squared lengths."""
    return log_t_constant(dof, dim) - (dof + dim) / 2 * np.log1p(squares / dof)


def t_stretches(rng: np.random.Generator, dof: Array | float, shape: tuple[int, ...]) -> Array:
    """Factors that turn normal draws into Student t ones."""
    return np.sqrt(dof / rng.chisquare(dof, shape))


def draw_t(rng: np.random.Generator, dof: float, shape: tuple[int, ...]) -> Array:
    """Draws from the standard Student t in as many dimensions as the last axis has."""
    return rng.standard_normal(shape) * t_stretches(rng, dof, (*shape[:-1], 1))


def log_sum(logs: Array, axis: int = 0) -> Array:
    """ln Σ exp along an axis, several times as quick as SciPy's `logsumexp`."""
    top = logs.max(axis=axis, keepdims=True)
    # Both floors keep −inf out of the arithmetic; the second also avoids slow subnormal numbers.
    terms = np.exp(np.maximum(logs - np.maximum(top, _LOWEST), -700))
    return top.squeeze(axis) + np.log(terms.sum(axis=axis))
