"""One process for all outputs at once: cheap, and enough to choose transforms and a kernel."""

from dataclasses import dataclass, replace

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.gaps import OtherRuns, fill_gaps, thin_svd
from jeffreys.emulation.replicates import Sites
from jeffreys.emulation.transforms import Transform
from jeffreys.gp.pivots import spread_rows
from jeffreys.parallel import thread_map

MOST_FACTORS = 40  # through which a run's other outputs inform its gaps
MOST_COLUMNS = 400  # outputs enough to judge by
PILOT_COMPONENTS = 6
DECISIVE = 0.3  # the gain in ln density a run for which one output departs from the others' power
WORTH = 0.02  # the gain in ln density a value for which a kernel may take three times as long
FEW_INPUTS = 3
CLUSTER = 30
EASY = 0.01  # the mean square left-out error of z, below which a function is easy
FEWEST = 100


@dataclass(frozen=True)
class Training:
    """Zero-mean values z (n, m) at points x (n, p), with noise variances that broadcast to z."""

    x: Array
    z: Array
    noise: Array
    trust: Array  # (n, 1): multiplies each row in an average, so that very noisy runs count less
    is_easy: bool = False  # noise and error are small, so a rough search and fewer runs will do

    def take(self, rows: slice | Array) -> "Training":
        return Training(
            self.x[rows], self.z[rows], self.noise[rows], self.trust[rows], self.is_easy
        )

    def project(self, weights: Array) -> "Training":
        """Linear combinations of the columns."""
        noise = self.noise @ weights**2 if self.noise.any() else np.zeros((len(self.x), 1))
        return replace(self, z=self.z @ weights, noise=noise)

    @property
    def row_noise(self) -> Array:
        return self.noise.mean(axis=1)

    def train(
        self, start: gp.Hyperparameters | None, kernel: gp.Kernel | None = None, shear: bool = False
    ) -> gp.Trained:
        # A gain of n/100 in ln posterior lowers the error by about 1%.
        n = len(self.x)
        return gp.fit_hyperparameters(
            self.x,
            self.z,
            self.row_noise,
            kernel=kernel or (start.kernel if start else gp.RATIONAL_QUADRATIC),
            start=start,
            warp=gp.Logarithmic if self.is_easy else gp.Exponential,
            shear=shear,
            rescale_noise=True,
            tolerance=n / 20 if self.is_easy else max(0.5, (n / 250) ** 2),
            max_steps=30,
        )

    def process(self, hyper: gp.Hyperparameters) -> gp.Process:
        return gp.Process(self.x, self.z, hyper, self.row_noise)


def telling_rows(x: Array, count: int) -> Array:
    """About `count` of many shuffled points. Some are in clusters, which show the finest detail."""
    clusters = count // (3 * CLUSTER) if len(x) > 1000 else 0
    near = [np.argsort(((x - centre) ** 2).sum(axis=1))[:CLUSTER] for centre in x[:clusters]]
    return np.unique(np.concatenate([np.arange(min(len(x), count - clusters * CLUSTER)), *near]))


def enough_runs(x: Array) -> int:
    """The fewest runs that settle all the settings of a kernel."""
    return max(FEWEST, 10 * x.shape[1])


def first_runs(x: Array) -> int:
    """How many of the runs an easy function's search begins on."""
    few = max(enough_runs(x), len(x) // 2)
    return few if len(x) >= 1.5 * few else len(x)


def principal_axes(z: Array) -> tuple[Array, Array]:
    """The standard deviation along each principal axis, and the axes as rows, down to rounding."""
    if z.shape[1] > 2 * len(z):  # LAPACK is several times faster on a tall matrix
        axes, singular, _ = thin_svd(z.T)
        axes = axes.T
    else:
        tall = np.asarray(np.linalg.qr(z, mode="r")) if len(z) > z.shape[1] else z
        _, singular, axes = thin_svd(tall)
    kept = singular > 1e-9 * singular[0]
    return singular[kept] / np.sqrt(len(z)), axes[kept]


def with_best_kernel(data: Training, cheap: gp.Trained) -> gp.Trained:
    """A smoother or a rougher kernel than the rational quadratic, if one is worth its cost."""

    def tried(kernel: gp.Kernel, fit: gp.Trained, stretch: float) -> gp.Trained:
        hyper = fit.hyperparameters
        return data.train(replace(hyper, lengths=stretch * hyper.lengths), kernel)

    rivals = [tried(gp.MATERN52, cheap, 2)]
    if rivals[0].log_posterior > cheap.log_posterior:
        rivals.append(tried(gp.MATERN32, rivals[0], 2))
    else:
        rivals.append(tried(gp.SQUARED_EXPONENTIAL, cheap, 0.5))
    best = max(rivals, key=lambda rival: rival.log_posterior)
    return best if best.log_posterior - cheap.log_posterior > 1 + WORTH * data.z.size else cheap


def with_short_lengths(data: Training, fit: gp.Trained) -> gp.Trained:
    """If the fit takes much of the variation for noise, see whether short lengths do better."""
    hyper, (n, p) = fit.hyperparameters, data.x.shape
    residuals = data.process(hyper).leave_one_out()[0]
    power = (residuals**2).mean(axis=0)
    if power.min() < 0.05:
        return fit
    start = gp.short_start(data.x, data.z)
    if p > FEW_INPUTS:  # shorten only those along which neighbours have like residuals
        ordered = (residuals / np.sqrt(power))[np.argsort(data.x, axis=0)]
        fast = (ordered[1:] * ordered[:-1]).mean(axis=0).max(axis=1) > 3.5 / np.sqrt(n)
        if not fast.any():
            return fit
        start = replace(start, lengths=np.where(fast, start.lengths / 3, 2 * np.sqrt(p)))
    rival = data.train(start, hyper.kernel)
    return max(fit, rival, key=lambda trained: trained.log_posterior)


def standardised(x: Array, sites: Sites, transform: Transform) -> Training:
    """The transformed outputs, with NaN still in the gaps."""
    z = transform.forward(sites.outputs)
    if sites.sd is None:
        return Training(x, z, np.zeros((len(x), 1)), np.ones((len(x), 1)))
    noise = np.nan_to_num(transform.noise(sites.outputs, sites.sd))
    by_run = noise.mean(axis=1, keepdims=True)
    weights = 1 / np.maximum(by_run, 10 * np.quantile(by_run, 0.25) + 1e-3)
    return Training(x, z, noise, np.sqrt(weights / weights.mean()))


def completed(data: Training, hyper: gp.Hyperparameters | None, rough: bool = False) -> Training:
    """With the gaps filled by that process, or else by a plane, and their error added as noise."""
    if not np.isnan(data.z).any():
        return data
    hyper = hyper or gp.Hyperparameters(np.full(data.x.shape[1], data.x.shape[1] ** 0.5), 1, 0.01)
    z, variances = fill_gaps(
        data.z, OtherRuns(data.x, hyper, data.row_noise), 8 if rough else MOST_FACTORS
    )
    return Training(data.x, z, data.noise + variances, data.trust)


def _leading(data: Training) -> Training:
    sd, axes = principal_axes(data.trust * data.z)
    count = min(PILOT_COMPONENTS, 1 + np.searchsorted(np.cumsum(sd**2), 0.99 * sd @ sd))
    return data.project(axes[:count].T / sd[:count])


@dataclass(frozen=True)
class _Trial:
    powers: Array
    leading: Training
    fit: gp.Trained
    error: float  # the mean square of the left-out errors in z
    scores: Array  # each output's mean ln density of y, left out


def _try(
    x: Array, sites: Sites, powers: Array, start: gp.Hyperparameters | None, easy: bool
) -> _Trial:
    transform = Transform.fitted(sites.outputs, powers)
    data = completed(standardised(x, sites, transform), start, rough=True)
    leading = replace(_leading(data), is_easy=easy)
    fit = leading.train(start)
    if start is None:
        fit = with_short_lengths(leading, fit)
    process = gp.Process(x, data.z, fit.hyperparameters, leading.row_noise)
    residuals, variances = process.leave_one_out()
    slopes = np.where(transform.spread > 0, np.abs(transform.slope(sites.outputs)), 1)
    squares = np.where(np.isnan(sites.outputs), np.nan, residuals**2 / variances[:, None])
    widths = slopes * np.sqrt(variances[:, None] * np.nanmean(squares + 1e-30, axis=0))
    widths[np.isnan(sites.outputs)] = np.nan
    error = float(np.mean(residuals**2))
    return _Trial(powers, leading, fit, error, -np.nanmean(np.log(widths), axis=0))


def _stand_for_all(few: Array, outputs: Array) -> bool:
    """Whether these rows show every output, and most of its range."""
    ranges = [np.fmax.reduce(rows) - np.fmin.reduce(rows) for rows in (few, outputs)]
    return bool(((ranges[0] > 0.3 * ranges[1]) & ((~np.isnan(few)).sum(axis=0) > 2)).all())


def choose_scale(
    x: Array, sites: Sites, eligible: Array, on_grid: bool, power: float | None
) -> tuple[Array, gp.Hyperparameters]:
    """Each output's power, which is 1 unless it is `eligible`, and hyperparameters to start from.

    Outputs share a power where they can, since different powers hide their linear relations.
    """
    choices = np.array([1.0, 0.5, 0.0] if power is None else [power])
    counts = (~np.isnan(sites.outputs)).sum(axis=0)
    varies = np.fmax.reduce(sites.outputs) > np.fmin.reduce(sites.outputs)
    judged = np.flatnonzero((counts > 2) & varies)
    if not len(judged):
        return np.where(eligible, choices[0], 1.0), gp.short_start(x, np.ones(1))
    judged = judged[spread_rows(len(judged), MOST_COLUMNS)]
    some, open_ = sites.select(judged), eligible[judged]

    first, few, easy = np.where(open_, choices[0], 1.0), np.arange(first_runs(x)), False
    if len(few) < len(x) and _stand_for_all(some.outputs[few], some.outputs):
        trials = [_try(x[few], some.take(few), first, None, easy=True)]
        if easy := trials[0].error < EASY:
            x, some = x[few], some.take(few)
    if not easy:
        trials = [_try(x, some, first, None, easy)]
    if open_.any():
        start = trials[0].fit.hyperparameters
        trials += thread_map(
            lambda p: _try(x, some, np.where(open_, p, 1.0), start, easy), choices[1:]
        )
    gains = np.array([trial.scores - trials[0].scores for trial in trials])[:, open_]
    gains[1:] -= 2 / len(x)  # a transform must earn more than chance would give it
    common = int(np.argmax(gains.sum(axis=1)))
    powers = np.where(eligible, choices[common], 1.0)
    if not on_grid and len(eligible) <= MOST_COLUMNS:
        departs = gains.max(axis=0) > gains[common] + DECISIVE
        powers[judged[open_][departs]] = choices[gains.argmax(axis=0)[departs]]
    best = trials[common]
    return powers, with_best_kernel(best.leading, best.fit).hyperparameters
