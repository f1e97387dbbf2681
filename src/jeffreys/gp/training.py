"""Choose hyperparameters by their posterior mode, in damped scoring steps.

Scoring knows the likelihood's curvature, so it needs about ten factorisations where a
quasi-Newton method needs fifty.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack

from jeffreys.arrays import Array, spans
from jeffreys.gp.hyperparameters import JITTER, Hyperparameters
from jeffreys.gp.kernels import MATERN52, Kernel
from jeffreys.gp.likelihood import Marginal
from jeffreys.gp.process import Process
from jeffreys.gp.warps import Warp

DAMPINGS = np.r_[1e-9, np.geomspace(2e-2, 2e9, 56)].tolist()
VARIANCE, NUGGET, NOISE_FACTOR = range(3)


@dataclass(frozen=True)
class Trained:
    hyperparameters: Hyperparameters
    log_posterior: float
    freedom: float  # the effective number of fitted hyperparameters, for each independent column
    points: int  # that they were fitted to


def short_start(x: Array, y: Array) -> Hyperparameters:
    """Lengths near the points' spacing: a start for a function that long ones take for noise."""
    power = float(np.mean(y**2)) or 1.0
    return Hyperparameters(2 * spans(x) / len(x) ** (1 / min(x.shape[1], 3)), power, 0.01 * power)


def _box(x: Array, start: Hyperparameters | None) -> tuple[Array | float, Array | float]:
    """A centre and spans: the start's if they hold the points, so that its bends mean the same."""
    if start and start.warp and (np.abs(x - start.centre) <= 0.5 * start.span).all():
        return start.centre, start.span
    return (x.max(axis=0) + x.min(axis=0)) / 2, spans(x)


class _Posterior:
    """Over the logarithms of variance, nugget share, noise factor and lengths; bends; shears."""

    def __init__(
        self,
        x: Array,
        y: Array,
        noise: Array | float,
        kernel: Kernel,
        warp: type[Warp] | None,
        start: Hyperparameters | None,
    ) -> None:
        self.x, self.y, self.noise, self.kernel = x, y, noise, kernel
        self.warp, self.free_scales = warp, not np.any(noise)
        self.trend, shear = (start.trend, start.shear) if start else (False, None)
        self.pairs = pairs = np.zeros((2, 0), int) if shear is None else np.array(shear.nonzero())
        self.p = p = x.shape[1]
        self.centre, self.span = _box(x, start)
        self.power = float(np.mean(y**2) or np.mean(noise) or 1.0)
        table = [  # the prior's mode and width, the bounds, and the longest and the wariest step
            [0.0, -7.0, 0.0, np.log(0.5 * np.sqrt(p)), 0.0, 0.0],
            [4.0, 10.0, 0.7, 1.5, 0.7, 0.5],
            [-25.0, np.log(JITTER), -5.0, -7.0, -7.0, -5.0],
            [25.0, 12.0, 5.0, 9.0, 7.0, 5.0],
            [4.5, 4.5, 1.5, 1.5, 1.5, 0.45],
            [4.5, 4.5, 1.5, 1.5, 0.18, 0.06],
        ]
        counts = [1, 1, 1, p, p if warp else 0, pairs.shape[1]]
        self.mode, width, self.low, self.high, self.longest, wary = np.repeat(table, counts, axis=1)
        self.precision, self.identity = width**-2.0, np.eye(len(width))
        # A trend ties bends and shears into narrow, curved valleys, so their steps start short.
        self.unit, self.radii = (wary, (0.5, 8.0)) if self.trend else (self.longest, (1.0, 1.0))

    def hold(self, index: int, value: float) -> None:
        self.low[index] = self.high[index] = value

    def limit_bends(self, point: Array, steepest: float) -> None:
        """To the steepest, or to those at this point if they are steeper still."""
        bends = slice(3 + self.p, 3 + self.p * (2 if self.warp else 1))
        low, high = point[bends].clip(max=-steepest), point[bends].clip(min=steepest)
        self.low[bends], self.high[bends] = (
            low.clip(self.low[bends]),
            high.clip(max=self.high[bends]),
        )

    def unpack(self, point: Array) -> Hyperparameters:
        variance, share, factor = np.exp(point[:3]).tolist()
        variance *= self.power
        p, shear = self.p, None
        lengths = self.span * np.exp(point[3 : 3 + p])
        warp = self.warp(point[3 + p : 3 + 2 * p]) if self.warp else None
        if self.pairs.size:
            shear = np.zeros((p, p))
            shear[*self.pairs] = point[-self.pairs.shape[1] :]
        sizes = lengths, variance, share * variance
        return Hyperparameters(
            *sizes, self.kernel, self.centre, factor, self.span, shear, warp, self.trend
        )

    def pack(self, hyper: Hyperparameters) -> Array:
        share, p = max(hyper.nugget / hyper.variance, JITTER), self.p
        point = self.mode.copy()
        point[:3] = np.log([hyper.variance / self.power, share, hyper.noise_factor])
        point[3 : 3 + p] = np.log(hyper.lengths / self.span)
        if self.warp and hyper.warp:
            point[3 + p : 3 + 2 * p] = hyper.warp.bends
        if self.pairs.size and hyper.shear is not None:
            point[-self.pairs.shape[1] :] = hyper.shear[*self.pairs]
        return np.clip(point, self.low, self.high)

    def __call__(self, point: Array) -> tuple[float, Marginal]:
        found = Marginal(self.x, self.y, self.unpack(point), self.noise, self.free_scales)
        return found.value - 0.5 * self.precision @ (point - self.mode) ** 2, found

    def derivatives(self, point: Array, found: Marginal) -> tuple[Array, Array]:
        gradient, information = found.derivatives(self.pairs)
        for part in gradient, information, information.T:  # the nugget moves with the variance
            part[VARIANCE] += part[NUGGET]
        information.flat[:: len(point) + 1] += self.precision
        return gradient - self.precision * (point - self.mode), information

    def freedom(self, information: Array) -> float:
        """How many hyperparameters the data determine, rather than the prior."""
        free = self.low < self.high
        width = self.precision[free] ** -0.5
        sharpness = np.linalg.eigvalsh(information[free][:, free] * width * width[:, None])
        return float((1 - 1 / np.maximum(sharpness, 1)).sum())

    def step(
        self, point: Array, gradient: Array, information: Array, radius: float
    ) -> tuple[Array, float]:
        """The scoring step, damped until it is within `radius` and the bounds; and its length."""
        unit = np.minimum(self.unit, self.longest / radius)
        reach = unit * np.where(gradient > 0, point < self.high, point > self.low)
        curvature, pull = information * reach * reach[:, None], gradient * reach
        step, low, high = np.zeros(len(point)), 0, len(DAMPINGS)
        while low < high:  # a few small solves cost far less than the eigenvectors
            middle = (low + high) // 2
            _, tried, failed = lapack.dposv(curvature + DAMPINGS[middle] * self.identity, pull)
            if not failed and abs(tried[blas.idamax(tried)]) <= radius:
                step, high = tried, middle
            else:
                low = middle + 1
        step = np.minimum(np.maximum(point + reach * step, self.low), self.high) - point
        return step, np.abs(step / unit).max()


def _climb(
    posterior: _Posterior, point: Array, enough: float, steps: int
) -> tuple[float, Marginal, Array]:
    """The ln posterior at the top, the likelihood there, and the last information."""
    value, here = posterior(point)
    while value == -np.inf:
        point[NUGGET] += 2
        posterior.low[NUGGET] = point[NUGGET]
        posterior.high[NUGGET] = max(point[NUGGET], posterior.high[NUGGET])
        value, here = posterior(point)
    gradient, information = posterior.derivatives(point, here)
    (radius, widest), fell_short = posterior.radii, False
    while steps:
        step, length = posterior.step(point, gradient, information, radius)
        promised = step @ gradient - 0.5 * step @ information @ step
        # A small gain is no sign of the top if mere caution kept the step short.
        is_cramped = not fell_short and radius < widest and length > 0.7 * radius
        if abs(promised) < enough:
            if not is_cramped:
                break
            radius = min(2 * radius, widest)
            continue
        (reached, there), steps = posterior(point + step), steps - 1
        if (gain := reached - value) > 0:
            point, value, here = point + step, reached, there
            if not steps or (0.6 * promised < gain < 2 * enough and not is_cramped):
                break
            gradient, information = posterior.derivatives(point, here)
        if gain < 0.25 * abs(promised):
            radius, fell_short = min(radius, length) / 2.5, True
        elif gain > 0.6 * promised:
            radius, fell_short = min(2 * radius, widest), False
    return value, here, information


def fit_hyperparameters(
    x: Array,
    y: Array,
    noise: Array | float = 0.0,
    *,
    kernel: Kernel = MATERN52,
    start: Hyperparameters | None = None,
    warp: type[Warp] | None = None,
    steepest: float = np.inf,
    nugget: bool = True,
    rescale_noise: bool = False,
    tolerance: float = 0.05,
    max_steps: int = 50,
) -> Trained:
    """Hyperparameters for zero-mean y, (n,) or (n, q), with known `noise` variances.

    Without noise, each column gets a scale of its own. `nugget=False` fits no further noise, and
    `rescale_noise` trusts only the pattern of the stated noise, not its size. `warp` is the kind of
    bend to fit, and no bend grows past the `steepest`. The `start` says whether there is a trend,
    and where the shear is not zero. The search stops when a step promises less than `tolerance` in
    ln posterior for each column.
    """
    # NumPy broadcasts over a few long columns much faster than over many short rows.
    x, y = np.asfortranarray(x), y.reshape(len(x), -1)
    posterior = _Posterior(x, y, noise, kernel, warp, start)
    if posterior.free_scales:
        posterior.hold(VARIANCE, 0.0)
    if posterior.free_scales or not rescale_noise:
        posterior.hold(NOISE_FACTOR, 0.0)
    if not nugget:
        posterior.hold(NUGGET, np.log(JITTER))
    if start is None:
        start = posterior.unpack(posterior.mode)
        start = replace(start, nugget=0.01 * start.variance)
    point = posterior.pack(start)
    posterior.limit_bends(point, steepest)
    value, here, information = _climb(posterior, point, tolerance * y.shape[1], max_steps)
    hyper, size = here.hyper, float(here.scales.mean())
    hyper = replace(hyper, variance=size * hyper.variance, nugget=size * hyper.nugget)
    return Trained(hyper, value, posterior.freedom(information) / here.columns, len(x))


def fit_process(
    x: Array,
    y: Array,
    noise: Array | float = 0.0,
    *,
    kernel: Kernel = MATERN52,
    mean: Array | float | None = None,
    nugget: bool = True,
    start: Hyperparameters | None = None,
) -> Process:
    """Fit the hyperparameters and condition on y. The prior mean defaults to y's average.

    Without a `start`, the search begins at long lengths and at short ones, and keeps the better.
    """
    mean = y.mean(axis=0) if mean is None else mean
    starts = [start] if start else [None, short_start(x, y - mean)]
    fits = [
        fit_hyperparameters(x, y - mean, noise, kernel=kernel, start=guess, nugget=nugget)
        for guess in starts
    ]
    best = max(fits, key=lambda fit: fit.log_posterior)
    return Process(x, y, best.hyperparameters, noise, mean)
