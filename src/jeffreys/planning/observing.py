"""What a parameter set expects of new measurements, given all that is known already."""

from collections.abc import Callable
from functools import partial

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.covariance.terms import Diagonal
from jeffreys.data import Data, Inputs
from jeffreys.data.columns import require
from jeffreys.fitting.bands import planned_noise
from jeffreys.fitting.problem import ONLY, Part, Problem
from jeffreys.fitting.updating import with_more_data
from jeffreys.models import GaussianProcess, Model
from jeffreys.models.discrepancy import TheoryError
from jeffreys.models.positions import TrueX, averaged_over_x
from jeffreys.models.repeats import same_points
from jeffreys.noise import (
    Distribution,
    Gaussian,
    GaussianDistribution,
    LogNormalNoise,
    Measure,
    Noise,
    clipped,
)
from jeffreys.noise.counts import Counting
from jeffreys.planning.candidates import Batch, Candidates
from jeffreys.planning.conditioning import Seen, conditioned
from jeffreys.predictors import Caller, Curve, Prediction
from jeffreys.priors import JointPrior

type View = Callable[[Values], Seen]


def _measure(noise: Noise, candidates: Candidates, batch: Batch, prior: JointPrior) -> Measure:
    noise, inputs = noise.take(batch.rows), candidates.inputs.take(batch.rows)
    if isinstance(noise, Counting):
        measure = noise.at(inputs, batch.errors, prior, batch.repeats)
    else:
        measure = noise.at(inputs, batch.errors, prior)
    if isinstance(noise, LogNormalNoise) and batch.errors.given:
        measure = _above_its_error(measure, batch)
    window = candidates.window
    return measure if window is None else clipped(measure, *window[batch.rows].T)


def _above_its_error(measure: Measure, batch: Batch) -> Measure:
    """Predictions below the stated error all look alike.

    A fractional error that grew without bound would otherwise betray ever smaller values.
    """
    errors = batch.errors
    floor = np.sqrt(errors.covariance.variances()) if errors.low is None else errors.low

    def floored(theory: Prediction, values: Values) -> Distribution:
        mean = np.where(theory.mean < 0, np.nan, np.maximum(theory.mean, floor))
        return measure(Prediction(mean, theory.cov), values)

    return floored


class Observer:
    """A model that is asked about candidates. `data` are what its draws were fitted to.

    Attributes:
        repeats: Whether measurements of one point share a stated theory error, as in a fit.
        fresh_theory: Whether some of the theory's variance is new in every measurement.
        plain: Whether repeats can be replaced by their mean.
        pooled_as: The kind of noise, if they can be replaced by their mean or their sum.
        coupled: Whether the new measurements share an error with the data.
        hidden: How many further parameters the error of the goal's predictions takes.
    """

    def __init__(
        self,
        model: Model,
        data: Data | None,
        candidates: Candidates,
        targets: Inputs | None,
        example: Values,
    ) -> None:
        self.model, self.data, self.candidates, self.targets = model, data, candidates, targets
        self.caller = Caller()
        same_points = data is not None and candidates.inputs is data.inputs
        self.noise: Noise = planned_noise(model.noise, candidates.settings, same_points)
        self.discrete, window = self.noise.discrete, candidates.window
        if self.discrete and window is not None:
            require(np.floor(window) == window, window, "A limit on counts", "Give whole numbers.")
        if candidates.sigma_x is not None:
            model.true_x(candidates.inputs, candidates.sigma_x)  # refuses if x cannot move
        new = candidates.apart(np.arange(len(candidates))).errors
        self.repeats = model.shares_repeats(new, window is not None) and (
            data is None or model.shares_repeats(data.errors, data.is_limit.any())
        )
        self.fresh_theory = candidates.sigma_x is not None or (
            isinstance(model.discrepancy, TheoryError) and not self.repeats
        )
        usual = type(self.noise) is Gaussian and not self.noise.settings
        self.plain = usual and candidates.plain and not self.fresh_theory
        summed = isinstance(self.noise, Counting) and candidates.plain
        self.pooled_as = type(self.noise) if self.plain or summed else None
        self.coupled = data is not None and self._shares_errors(data, example)
        self.hidden = 0
        if targets is not None and model.truth_at(targets, self.caller)(example).cov:
            self.hidden = targets.size
        self.dense = self.coupled or isinstance(model.discrepancy, GaussianProcess)

    def _shares_errors(self, data: Data, example: Values) -> bool:
        model, candidates = self.model, self.candidates
        if data.is_limit.any() or candidates.window is not None or candidates.low is not None:
            return False
        if self.repeats:
            both = data.inputs.joined(candidates.inputs)
            curve = model.predictor.at(both, model.prior, self.caller)
            labels = same_points(curve, both, model.prior, self.caller)
            if labels is not None and np.isin(labels[: len(data)], labels[len(data) :]).any():
                return True
        theory = model.truth_at(data.inputs, self.caller)(example)
        old = model.noise.at(data.inputs, data.errors, model.prior)(theory, example)
        if not isinstance(old, GaussianDistribution):
            return False
        stated = data.errors.covariance.terms
        return any(not isinstance(t, Diagonal) and t not in stated for t in old.cov.terms)

    def cells(self, rows: int, apart: bool = False) -> int:
        """Roughly the memory that one parameter set needs, for so many new measurements.

        If they are taken `apart`, the correlations among them are never worked out.
        """
        old = len(self.data) if self.data and self.coupled else 0
        return rows + (rows + old) * (old + rows * (not apart)) // 8 * self.dense

    def noise_at(self, batch: Batch) -> Measure:
        """The noise alone, to be handed predictions."""
        return _measure(self.noise, self.candidates, batch, self.model.prior)

    def _with_old(self, batch: Batch, data: Data) -> tuple[Inputs, Measure]:
        """The old rows and the new, joined just as updating will join them."""
        new = self.candidates.data(batch, 1.0)
        settings = self.noise.take(batch.rows).settings
        settings = {
            name: settings[name] for name in (*self.noise.per_row, *self.candidates.settings)
        }
        problem = Problem(self.model.prior, {ONLY: Part(self.model, data)})
        both = with_more_data(problem, new, settings).part()
        inputs = both.data.inputs
        return inputs, both.model.noise.at(inputs, both.data.errors, self.model.prior)

    def _theory(self, inputs: Inputs, batch: Batch, known: Data | None) -> Curve:
        """At the rows of `known`, of the batch and of the goal, averaged over any errors in x."""
        given = None if known else self.data
        at = partial(self.model.truth_at, caller=self.caller, given=given, repeats=self.repeats)
        fitted = None
        if known and known.errors.x is not None:
            fitted = self.model.true_x(known.inputs, known.errors.x)
        if fitted is None and batch.errors.x is None:
            return at(inputs)
        x, sigma_x = inputs.column("x").ravel(), np.zeros(inputs.size)
        first = len(known) if known else 0
        if batch.errors.x is not None:
            sigma_x[first : first + len(batch.rows)] = batch.errors.x
        if fitted is None:
            true = TrueX.set_at(x, sigma_x)
        else:
            true = fitted.followed_by(x[first:], sigma_x[first:])
        return averaged_over_x(at, inputs, true, correlated=True)

    def at(self, batch: Batch) -> View:
        """Fix the measurements."""
        known = self.data if self.coupled else None
        if known:
            inputs, measure = self._with_old(batch, known)
        else:
            inputs, measure = self.candidates.inputs.take(batch.rows), self.noise_at(batch)
        measured = inputs.size
        inputs = inputs if self.targets is None else inputs.joined(self.targets)
        truth = self._theory(inputs, batch, known)

        def view(values: Values) -> Seen:
            with np.errstate(all="ignore"):
                whole = truth(values)
                theory = Prediction(whole.mean[:, :measured], whole.cov.take(slice(measured)))
                joint = measure(theory, values)
                if known or self.hidden:
                    return conditioned(whole, joint, known.y if known else None, values)
                return Seen(joint, theory, whole.mean[:, measured:])

        return view

    def truth(self, rows: Array) -> Curve:
        """The true values at some candidates."""
        return self.model.truth_at(self.candidates.inputs.take(rows), self.caller, self.data)


class TableObserver:
    """Draws of the true values with no model behind them, measured with normal errors."""

    discrete, dense, fresh_theory, hidden = False, False, False, 0

    def __init__(self, samples: Array, candidates: Candidates) -> None:
        self.samples, self.candidates, self.plain = samples, candidates, candidates.plain
        self.pooled_as = Gaussian if self.plain else None

    def cells(self, rows: int, apart: bool = False) -> int:
        return rows

    def truth(self, rows: Array) -> Curve:
        return lambda values: Prediction(self.samples[np.ix_(values["row"], rows)])

    def noise_at(self, batch: Batch) -> Measure:
        return _measure(Gaussian(), self.candidates, batch, JointPrior({}))

    def at(self, batch: Batch) -> View:
        table, predictions = self.samples[:, batch.rows], self.samples[:, len(self.candidates) :]
        measure = self.noise_at(batch)

        def view(values: Values) -> Seen:
            theory = Prediction(table[values["row"]])
            return Seen(measure(theory, values), theory, predictions[values["row"]])

        return view
