"""What the engine is given and what it returns, in the latent space where the prior is N(0, I)."""

from collections.abc import Callable
from dataclasses import dataclass

from jeffreys.arrays import Array


@dataclass(frozen=True)
class Target:
    """A likelihood over the latent space.

    `log_likelihood` maps (n, dim) to (n,) values, each finite or -inf. `residuals`, if given, maps
    (n, dim) to (n, m) with ln L = constant − ½|r|²; a row that is not finite is forbidden.
    `periodic` marks the coordinates where Φ(z) wraps on (0, 1), and `discrete` those in which the
    likelihood is a step function. `exchanged` maps (n, dim) points and (n, dim) orders to the
    points where the model's own parameters have swapped places. Without it, the coordinates swap.
    `misfit` gives rough residuals, whose least squares lead to a top that ln L itself hides.
    """

    dim: int
    log_likelihood: Callable[[Array], Array]
    residuals: Callable[[Array], Array] | None = None
    periodic: Array | None = None
    discrete: Array | None = None
    exchanged: Callable[[Array, Array], Array] | None = None
    misfit: Callable[[Array], Array] | None = None


@dataclass(frozen=True)
class Limits:
    """The wanted standard error of ln Z, and what may be spent on it."""

    tolerance: float = 0.02
    expensive: bool = False
    max_calls: int | None = None
    max_seconds: float | None = None
    progress: bool = True


@dataclass(frozen=True)
class Mode:
    """A part of the posterior that a valley cuts off from the rest. `peak` is a latent point."""

    mass: float
    mass_error: float
    peak: Array


@dataclass(frozen=True)
class Integral:
    """The evidence, and equally weighted posterior draws in random order.

    `information` is the Kullback–Leibler divergence of the posterior from the prior, in nats.
    `modes` are sorted by mass, and `mode_of_draw` indexes them. `candidates` are the best points
    found in each basin, by likelihood and by posterior, with the highest likelihood first.
    `stopped` says that a limit or Ctrl-C cut the run short.
    """

    latent: Array
    log_likelihood: Array
    log_z: float
    log_z_error: float
    ess: float
    information: float
    modes: list[Mode]
    mode_of_draw: Array
    candidates: Array
    calls: int
    reliable: bool
    warnings: list[str]
    stopped: bool = False
