"""One process for all outputs at once: cheap, and enough to choose a kernel."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.gaps import OtherRuns, fill_gaps, thin_svd
from jeffreys.emulation.region import steepest_bend
from jeffreys.emulation.replicates import Sites
from jeffreys.emulation.transforms import Transform

MOST_FACTORS = 40  # through which a run's other outputs inform its gaps
PILOT_COMPONENTS, EASY_COMPONENTS = 6, 3
WORTH = 0.02  # the gain in ln density a value for which a kernel may take three times as long
FEW_INPUTS = 3
CLUSTER = 30
EASY = 0.01  # the mean square left-out error of z, below which a function is easy
FEWEST = 100
STEPS = 30
UNEVEN = 4  # times the tolerance, that the worst output may reach


@dataclass(frozen=True)
class Training:
    """Zero-mean values z (n, m) at points x (n, p), with noise variances that broadcast to z."""

    x: Array
    z: Array
    noise: Array
    trust: Array  # (n, 1): multiplies each row in an average, so that very noisy runs count less
    is_easy: bool = False  # noise and error are small, so a rough search and fewer runs will do

    def take(self, rows: slice | Array) -> Training:
        return Training(
            self.x[rows], self.z[rows], self.noise[rows], self.trust[rows], self.is_easy
        )

    def project(self, weights: Array) -> Training:
        """Linear combinations of the columns."""
        noise = self.noise @ weights**2 if self.noise.any() else np.zeros((len(self.x), 1))
        return replace(self, z=self.z @ weights, noise=noise)

    @property
    def row_noise(self) -> Array:
        return self.noise.mean(axis=1)

    def train(
        self, start: gp.Hyperparameters | None, kernel: gp.Kernel | None = None, steps: int = STEPS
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
            # A process would follow a logarithm on to its origin, with no doubt of it.
            steepest=steepest_bend(n) if self.is_easy else np.inf,
            rescale_noise=True,
            tolerance=n / 20 if self.is_easy else max(0.5, (n / 250) ** 2),
            max_steps=steps,
        )

    def process(self, hyper: gp.Hyperparameters) -> gp.Process:
        return gp.Process(self.x, self.z, hyper, self.row_noise)


@dataclass(frozen=True)
class Pilot:
    """A kernel for all the outputs, and its process on some runs."""

    fit: gp.Trained
    process: gp.Process
    residuals: Array  # of z, each run left out in turn, and weighed by its trust
    errors: Array  # their mean square, for each output
    nrmse: float  # on the outputs' own scales, or a share of the worst output's if that is more

    @classmethod
    def of(
        cls, data: Training, stretch: Array, fit: gp.Trained, earlier: Pilot | None = None
    ) -> Pilot:
        """`stretch` turns errors in z into shares of each output's standard deviation."""
        if earlier and earlier.fit is fit and earlier._is_of(data):
            return earlier
        process = data.process(fit.hyperparameters)
        residuals = data.trust * process.leave_one_out()[0]
        squares = residuals**2
        own = np.sqrt(np.fmax(squares * stretch**2, 0).mean(axis=0))
        nrmse = max(np.sqrt(np.mean(own**2)), own.max() / UNEVEN)
        return cls(fit, process, residuals, squares.mean(axis=0), float(nrmse))

    def _is_of(self, data: Training) -> bool:
        z = self.process.y
        return z.shape == data.z.shape and not data.noise.any() and abs(z - data.z).max() < 1e-13

    @property
    def is_easy(self) -> bool:
        return bool(self.errors.mean() < EASY)


def telling_rows(x: Array, count: int) -> Array:
    """About `count` of many shuffled points. Some are in clusters, which show the finest detail."""
    if len(x) <= count:
        return np.arange(len(x))
    clusters = count // (3 * CLUSTER) if len(x) > 1000 else 0
    near = [np.argsort(((x - centre) ** 2).sum(axis=1))[:CLUSTER] for centre in x[:clusters]]
    return np.unique(np.concatenate([np.arange(count - clusters * CLUSTER), *near]))


def enough_runs(x: Array) -> int:
    """The fewest runs that settle all the settings of a kernel."""
    return max(FEWEST, 10 * x.shape[1])


def first_runs(x: Array) -> int:
    """How many of the runs an easy function's search begins on."""
    few = max(enough_runs(x), len(x) // 2)
    return few if len(x) >= 1.5 * few else len(x)


def principal_axes(z: Array, least: float = 1e-9) -> tuple[Array, Array]:
    """The sd along each principal axis, down to the `least` share of the first; and the axes."""
    if z.shape[1] > 2 * len(z):  # LAPACK is several times faster on a tall matrix
        axes, singular, _ = thin_svd(z.T)
        axes = axes.T
    else:  # and on the few rows that hold all of a matrix of low rank
        tall = np.asarray(np.linalg.qr(z, mode="r")) if len(z) > z.shape[1] else z
        packed, order = lapack.dgeqp3(tall)[:2]
        rank = np.count_nonzero(np.abs(packed.diagonal()) >= 1e-3 * least * abs(packed[0, 0]))
        _, singular, axes = thin_svd(np.triu(packed[:rank])[:, order.argsort()])
    kept = singular > least * singular[0]
    return singular[kept] / np.sqrt(len(z)), axes[kept]


def with_best_kernel(data: Training, cheap: gp.Trained) -> gp.Trained:
    """A smoother or a rougher kernel than the rational quadratic, if one is worth its cost."""

    def tried(kernel: gp.Kernel, fit: gp.Trained, stretch: float) -> gp.Trained:
        hyper = fit.hyperparameters
        return data.train(replace(hyper, lengths=stretch * hyper.lengths), kernel)

    def smoother() -> list[gp.Trained]:
        return [tried(gp.SQUARED_EXPONENTIAL, cheap, 0.5)]

    def rougher() -> list[gp.Trained]:
        fit = tried(gp.MATERN52, cheap, 2)
        gains = fit.log_posterior > cheap.log_posterior
        return [fit, tried(gp.MATERN32, fit, 2)] if gains else [fit]

    likelier, other = (smoother, rougher) if data.is_easy else (rougher, smoother)
    rivals = likelier()
    if rivals[0].log_posterior <= cheap.log_posterior:
        rivals += other()
    best = max(rivals, key=lambda rival: rival.log_posterior)
    return best if best.log_posterior - cheap.log_posterior > 1 + WORTH * data.z.size else cheap


def with_short_lengths(data: Training, fit: gp.Trained) -> gp.Trained:
    """If the fit takes much of the variation for noise, see whether short lengths do better."""
    hyper, (n, p) = fit.hyperparameters, data.x.shape
    residuals = data.process(hyper).leave_one_out()[0]
    power = (residuals**2).mean(axis=0)
    if power.min() < 0.05:
        return fit
    start = replace(gp.short_start(data.x, data.z), trend=hyper.trend)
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
    return replace(data, z=z, noise=data.noise + variances)


def leading(data: Training) -> Training:
    """The first few principal components, each of unit variance."""
    sd, axes = principal_axes(data.trust * data.z, 1e-4)
    count = min(PILOT_COMPONENTS, 1 + np.searchsorted(np.cumsum(sd**2), 0.99 * sd @ sd))
    if data.is_easy:  # then small components hold much of the error
        count = EASY_COMPONENTS
    return data.project(axes[:count].T / sd[:count])
