"""What a theory leaves out: a stated error at each point, or a Gaussian process to be learnt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array, Values, count_sets
from jeffreys.covariance import Covariance, Given
from jeffreys.data import Data, Inputs
from jeffreys.errors import ModelError, did_you_mean
from jeffreys.formulas import Formula
from jeffreys.noise import Distribution, GaussianDistribution
from jeffreys.predictors import Caller, Prediction, Predictor, resolve_setting
from jeffreys.priors import JointPrior

ALL = slice(None)


class Discrepancy(ABC):
    """A zero-mean Gaussian difference between the true values and the theory's."""

    @property
    def thread_safe(self) -> bool:
        return True

    @abstractmethod
    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        """Which of the names that have priors it depends on."""

    @abstractmethod
    def at(
        self, inputs: Inputs, prior: JointPrior, caller: Caller
    ) -> Callable[[Values], Covariance]:
        """Its covariance at fixed points."""


@dataclass(frozen=True)
class TheoryError(Discrepancy):
    """A standard deviation at each point, independent from one point to the next."""

    sd: Predictor

    @property
    def thread_safe(self) -> bool:
        return self.sd.thread_safe

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        return self.sd.parameters(available)

    def at(
        self, inputs: Inputs, prior: JointPrior, caller: Caller
    ) -> Callable[[Values], Covariance]:
        sd = self.sd.at(inputs, prior, caller)
        if self.parameters(prior.free):
            return lambda values: Covariance.diagonal(sd(values).mean ** 2)
        fixed = Covariance.diagonal(sd({}).mean[0] ** 2)
        return lambda values: fixed


@dataclass(frozen=True)
class GaussianProcess(Discrepancy):
    """Kennedy–O'Hagan discrepancy: δ(x) with covariance amplitude² · kernel(|x − x′| / length).

    Attributes:
        amplitude: A number, a parameter's name, or a formula, which may depend on x.
        length: A number, a parameter's name or a formula; or one of those for each input.
        kernel: "squared_exponential", "matern52" or "matern32".
        over: The columns that δ varies with. By default, all of x.
    """

    amplitude: float | str
    length: float | str | Sequence[float | str]
    kernel: str = "squared_exponential"
    over: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.kernel not in gp.KERNELS:
            hint = did_you_mean(str(self.kernel), gp.KERNELS)
            raise ModelError(f"There is no kernel {self.kernel!r}. {hint}")
        for length in self._lengths:
            if not isinstance(length, str) and not length > 0:
                raise ModelError(f"A Gaussian process has length {length}. Give a positive one.")

    @property
    def _lengths(self) -> list[float | str]:
        return np.atleast_1d(np.array(self.length, dtype=object)).tolist()

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        formulas = [Formula(s) for s in (self.amplitude, *self._lengths) if isinstance(s, str)]
        return tuple(name for name in available if any(name in f.names for f in formulas))

    def _between(self, left: Inputs, right: Inputs, prior: JointPrior) -> Callable[..., Array]:
        """The covariance between two sets of points, with a leading axis if it has parameters.

        It takes the parameters, and perhaps which points of each set are wanted.
        """
        over = [self.over] if isinstance(self.over, str) else self.over
        a, b = left.coordinates(over), right.coordinates(over)
        if len(self._lengths) not in (1, a.shape[1]):
            raise ModelError(
                f"The Gaussian process has {len(self._lengths)} lengths for {a.shape[1]} inputs. "
                "Give one length, or one for each input."
            )
        nowhere = Inputs(None, 1)
        lengths = [resolve_setting(length, "length", nowhere, prior) for length in self._lengths]
        rows, columns = (
            resolve_setting(self.amplitude, "amplitude", s, prior) for s in (left, right)
        )

        def covariance(values: Values, i: Array | slice = ALL, j: Array | slice = ALL) -> Array:
            scales = np.concatenate(np.broadcast_arrays(*(f(values) for f in lengths)), axis=-1)
            down, across = rows(values), columns(values)
            down = down[..., i] if down.shape[-1] > 1 else down
            across = across[..., j] if across.shape[-1] > 1 else across
            amplitudes = down[..., :, None] * across[..., None, :]
            return amplitudes * gp.KERNELS[self.kernel](a[i], b[j], scales)

        return covariance

    def at(
        self, inputs: Inputs, prior: JointPrior, caller: Caller
    ) -> Callable[[Values], Covariance]:
        covariance = self._between(inputs, inputs, prior)
        if not self.parameters(prior.free):
            fixed = Covariance.dense(covariance({}))
            return lambda values: fixed
        amplitude = resolve_setting(self.amplitude, "amplitude", inputs, prior)

        def deferred(values: Values) -> Covariance:
            variances = np.broadcast_to(amplitude(values) ** 2, (count_sets(values), inputs.size))
            return Covariance.deferred(partial(covariance, values), variances)

        return deferred

    def conditioned(
        self, inputs: Inputs, data: Data, prior: JointPrior
    ) -> Callable[[Values, Distribution], Prediction]:
        """δ at `inputs`, given the residuals of `data` under their distribution."""
        own, cross = self._between(inputs, inputs, prior), self._between(inputs, data.inputs, prior)

        def learn(values: Values, measured: Distribution) -> Prediction:
            if not isinstance(measured, GaussianDistribution):
                raise ModelError("A Gaussian-process discrepancy needs Gaussian noise.")
            # The nudge outweighs rounding in the difference, so that it stays positive definite.
            before = own(values) * (1 + 1e-10 * np.eye(inputs.size))
            given = Given(measured.factor, data.y - measured.mean)
            mean, after = given.update(cross(values), before)
            return Prediction(mean, Covariance.dense(after))

        return learn
