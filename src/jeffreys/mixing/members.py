"""One of the models in a mixture: where it holds, and what it says there."""

from abc import abstractmethod
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys.arrays import Array, Values, blocks, count_sets, take_sets
from jeffreys.covariance import Covariance
from jeffreys.data import Data, Inputs
from jeffreys.errors import ModelError, OptionError
from jeffreys.fitting import Fit
from jeffreys.models import GaussianProcess, Model
from jeffreys.noise import Gaussian
from jeffreys.predictors import Caller, Curve, Prediction, Predictor, resolve_setting
from jeffreys.priors import JointPrior, LogUniform

OWN_ERROR = "own_error"
SAME = 0.02  # of a standard deviation
DRAWS = 4000  # parameter sets behind a model's mean and covariance
PROBES = 8  # parameter sets that must all give NaN at a point for it to count as not covered


@dataclass(frozen=True)
class Opinion:
    """A model's prediction at m points, with its parameter and theory errors as one Gaussian."""

    covered: Array  # (m,) bool
    mean: Array  # (m,), NaN where not covered
    cov: Covariance  # over the covered points

    @property
    def variance(self) -> Array:
        """(m,), zero where not covered."""
        variance = np.zeros(len(self.mean))
        variance[self.covered] = self.cov.variances()
        return variance

    def errors(self, rng: np.random.Generator, draws: int) -> Array:
        """Joint draws (draws, m) of the truth less the mean."""
        errors = np.zeros((draws, len(self.mean)))
        errors[:, self.covered] = self.cov.sample(rng, (draws, int(self.covered.sum())))
        return errors


class Finished(Predictor):
    """A predictor with no parameters left to fit. It knows its own error, and where it holds."""

    thread_safe = False

    @abstractmethod
    def covers(self, inputs: Inputs) -> Array:
        """Which of the points it can predict."""

    @abstractmethod
    def moments(self, inputs: Inputs) -> tuple[Array, Covariance]:
        """The mean and the covariance, at points that it covers."""

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        return ()

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        mean, cov = self.moments(inputs)
        return lambda values: Prediction(np.tile(mean, (count_sets(values), 1)), cov)


def alike(mean: Array, other_mean: Array, sd: Array, other_sd: Array) -> Array:
    """Whether two predictions differ by too little, beside their errors, to be two opinions."""
    slack = SAME * np.minimum(sd, other_sd) + 1e-12 * np.abs(mean)
    return (np.abs(mean - other_mean) <= slack) & (np.abs(sd - other_sd) <= slack)


def some(inputs: Inputs, chosen: Array) -> Inputs:
    """The points that a mask picks."""
    return inputs if chosen.all() else inputs.take(np.flatnonzero(chosen))


@dataclass(frozen=True, eq=False)
class Member:
    """A model, the condition under which it `holds`, and its fit if it has one."""

    model: Model
    holds: str | None = None
    fit: Fit | None = None

    @property
    def learns(self) -> bool:
        """Whether data change what it predicts."""
        return bool(self.model.prior.dim) or isinstance(self.model.discrepancy, GaussianProcess)

    @property
    def states_error(self) -> bool:
        """Whether it says how far from the truth it may be, apart from its parameters."""
        return self.model.discrepancy is not None or isinstance(self.model.predictor, Finished)

    @property
    def is_bare(self) -> bool:
        """Whether nothing in it allows for missing the data by more than their stated errors."""
        noise = self.model.noise
        return not self.states_error and type(noise) is Gaussian and noise.scatter is None

    def with_own_error(self, ends: tuple[float, float]) -> Member:
        """With a constant error of unknown size, log-uniform between `ends`."""
        prior = JointPrior.merge([self.model.prior, JointPrior({OWN_ERROR: LogUniform(*ends)})])
        return Member(self.model.replaced(priors=prior, discrepancy=OWN_ERROR), self.holds)

    @property
    def values(self) -> Values:
        """Draws of its parameters: from the fit, or else from the prior."""
        if self.fit is not None:
            return take_sets(self.fit.values, slice(DRAWS))
        return self.model.prior.sample(DRAWS if self.model.prior.dim else 1, 0)

    @property
    def given(self) -> Data | None:
        return None if self.fit is None else self.fit.data

    def covers(self, inputs: Inputs) -> Array:
        """The points where it holds, and has a finite value and error."""
        covered = np.ones(inputs.size, bool)
        if self.holds is not None:
            met = resolve_setting(self.holds, "holds", inputs, JointPrior({}))({})
            if not np.isin(met, (0, 1)).all():
                raise OptionError(f"holds is {self.holds!r}: not a condition such as 'x < 0.2'.")
            covered &= met == 1
        if covered.any() and isinstance(self.model.predictor, Finished):
            covered[covered] = self.model.predictor.covers(some(inputs, covered))
        elif covered.any():
            probes = self.model.prior.sample(PROBES if self.model.prior.dim else 1, 0)
            with np.errstate(all="ignore"):
                said = self.model.truth_at(some(inputs, covered), Caller())(probes)
                covered[covered] = np.isfinite(said.mean + said.cov.variances()).any(axis=0)
        return covered

    @cached_property
    def _latest(self) -> deque[tuple[Inputs, Opinion]]:
        return deque(maxlen=2)

    def opinion(self, inputs: Inputs) -> Opinion:
        """The last two are kept, since each method asks at a fold's training and test points."""
        for points, opinion in self._latest:
            if points is inputs:
                return opinion
        self._latest.append((inputs, opinion := self._new_opinion(inputs)))
        return opinion

    def _new_opinion(self, inputs: Inputs) -> Opinion:
        covered, mean, cov = self.covers(inputs), np.full(inputs.size, np.nan), Covariance()
        if covered.any():
            with np.errstate(all="ignore"):
                mean[covered], cov = self._moments(some(inputs, covered))
        if not np.isfinite(mean[covered] + cov.variances()).all():
            raise ModelError(
                f"{self.model.predictor.name!r} gives NaN for some values of its parameters and "
                "not for others. Narrow its priors, or say where it is valid with holds=."
            )
        return Opinion(covered, mean, cov)

    def _moments(self, inputs: Inputs) -> tuple[Array, Covariance]:
        """The law of total covariance: the spread of the curves, plus their own average error."""
        truth, values = self.model.truth_at(inputs, Caller(), self.given), self.values
        first = truth(take_sets(values, slice(1)))
        if count_sets(values) == 1 and first.cov.fixed:
            return first.mean[0], first.cov
        dense = not (first.cov.fixed or first.cov.is_diagonal)
        cells = (inputs.size + len(self.given or ())) ** 2 if dense else inputs.size
        values = take_sets(values, slice(max(200, 10**7 // cells)))
        means, own = [], np.zeros(1)
        for rows in blocks(count_sets(values), cells):
            said = truth(take_sets(values, rows))
            means.append(said.mean)
            error = said.cov.matrix(inputs.size) if dense else said.cov.variances()
            shape = said.mean.shape + (inputs.size,) * dense
            own = own + np.broadcast_to(error, shape).sum(axis=0) / count_sets(values)
        cov = Covariance.dense(own) if dense else Covariance.diagonal(own)
        curves = np.concatenate(means)
        return curves.mean(axis=0), (first.cov if first.cov.fixed else cov) + _spread(curves)


def _spread(curves: Array, rank: int = 64) -> Covariance:
    """The rows' covariance: its leading directions, and what they leave on the diagonal."""
    centred = (curves - curves.mean(axis=0)) / np.sqrt(len(curves))
    if not np.ptp(curves, axis=0).any():
        return Covariance()
    probes = np.random.default_rng(0).standard_normal((curves.shape[1], min(rank, *curves.shape)))
    variance = np.einsum("ij,ij->j", centred, centred)
    # Each point counts alike in the sketch, so that squaring it loses none of the small ones.
    sketch = centred @ (probes / np.sqrt(np.where(variance > 0, variance, np.inf))[:, None])
    sizes, axes = np.linalg.eigh(np.nan_to_num(sketch.T @ sketch))
    kept = sizes > 1e-10 * sizes[-1]
    basis = centred.T @ sketch @ (axes[:, kept] / np.sqrt(sizes[kept]))
    left = np.maximum(variance - (basis**2).sum(axis=1), 0)
    return Covariance.low_rank(basis) + Covariance.diagonal(left)
