"""A mixture with fitted weights as a model: on the models' means, or on their densities."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.covariance import Covariance
from jeffreys.data import Data, Inputs, StatedErrors
from jeffreys.densities import log_sum
from jeffreys.mixing.members import OWN_ERROR, Member, some
from jeffreys.mixing.switches import LogShares, Switch
from jeffreys.mixing.task import coordinates
from jeffreys.models import Model
from jeffreys.noise import Distribution, Noise
from jeffreys.predictors import Caller, Curve, Prediction, Predictor
from jeffreys.priors import JointPrior

FILLER = 0.5  # a value that every noise accepts, for points where a model has no weight


@dataclass(frozen=True, eq=False)
class Strand(Predictor):
    """One member inside a blend. `names` maps its own parameters to the blend's.

    If `marginal`, its errors at different points are taken to be independent.
    """

    member: Member
    names: dict[str, str]
    marginal: bool

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        used = {self.names[name] for name in self.member.model.parameters} | {OWN_ERROR}
        return tuple(name for name in available if name in used)

    def _own(self, values: Values) -> Values:
        return {inner: values[outer] for inner, outer in self.names.items()}

    def doubts(self, values: Values) -> list[str]:
        return self.member.model.predictor.doubts(self._own(values))

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        covered, model = self.member.covers(inputs), self.member.model
        truth = model.truth_at(some(inputs, covered), caller) if covered.any() else None

        def padded(values: Values) -> Prediction:
            mean = np.full((count_sets(values), inputs.size), FILLER)
            if truth is None:
                return Prediction(mean, Covariance.diagonal(1.0))
            said = truth(values)
            mean[:, covered] = said.mean
            return Prediction(mean, self._padded(said.cov, covered))

        fixed = None if model.prior.dim else padded(self.member.values)

        def curve(values: Values) -> Prediction:
            said = fixed or padded(self._own(values))
            cov = said.cov
            if OWN_ERROR in prior.names:
                cov += Covariance.diagonal(values[OWN_ERROR][:, None] ** 2)
            return Prediction(np.broadcast_to(said.mean, (count_sets(values), inputs.size)), cov)

        return curve

    def _padded(self, cov: Covariance, covered: Array) -> Covariance:
        if not cov or (covered.all() and (cov.is_diagonal or not self.marginal)):
            return cov
        if self.marginal or cov.is_diagonal:
            variances = np.ones((*cov.variances().shape[:-1], len(covered)))
            variances[..., covered] = cov.variances()
            return Covariance.diagonal(variances)
        matrix, placing = cov.matrix(int(covered.sum())), np.eye(len(covered))[:, covered]
        return Covariance.dense(placing @ matrix @ placing.T)


@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    """Σ wₖ(x) fₖ(x), with each model's error carried by its weight."""

    strands: dict[str, Strand]
    switch: Switch
    over: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{type(self.switch).__name__.lower()} mixture"

    @property
    def thread_safe(self) -> bool:  # type: ignore[override]
        models = (strand.member.model for strand in self.strands.values())
        return all(model.thread_safe or not model.prior.dim for model in models)

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        used = {name for strand in self.strands.values() for name in strand.parameters(available)}
        used |= self.switch.priors().keys()
        return tuple(name for name in available if name in used)

    def doubts(self, values: Values) -> list[str]:
        return [doubt for strand in self.strands.values() for doubt in strand.doubts(values)]

    def _log_shares(self, inputs: Inputs) -> LogShares:
        """ln wₖ up to a constant at each point; −∞ where a model does not cover it."""
        points = coordinates(inputs, self.over) if self.over else np.zeros((inputs.size, 0))
        shares = self.switch.at(points)
        covered = np.array([strand.member.covers(inputs) for strand in self.strands.values()])
        mask = np.where(covered, 0, -np.inf)[:, None]
        return shares if covered.all() else lambda values: shares(values) + mask

    def log_weights(self, inputs: Inputs) -> LogShares:
        """ln wₖ, normalised over the models that cover each point."""
        shares = self._log_shares(inputs)

        def normalised(values: Values) -> Array:
            logs = shares(values)
            return logs - np.maximum(log_sum(logs), -1e300)  # no weight where no model has any

        return normalised

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        log_shares = self._log_shares(inputs)
        # The own error is the blend's, and is not shared out by the weights.
        plain = prior.without([OWN_ERROR])
        curves = [strand.at(inputs, plain, caller) for strand in self.strands.values()]

        def curve(values: Values) -> Prediction:
            mean, cov = np.zeros(1), Covariance()
            for w, one in zip(_weights(log_shares(values)), curves, strict=True):
                said = one(values)
                mean = mean + w * said.mean
                if not said.cov.is_diagonal:
                    cov += Covariance.dense(
                        w[..., None] * said.cov.matrix(inputs.size) * w[:, None]
                    )
                elif said.cov:
                    cov += Covariance.diagonal(w**2 * said.cov.variances())
            if OWN_ERROR in prior.names:
                cov += Covariance.diagonal(values[OWN_ERROR][:, None] ** 2)
            return Prediction(mean, cov)

        return curve


def _weights(log_shares: Array) -> Array:
    """Normalised along the first axis, with no weight where no model has any."""
    weights = np.exp(log_shares - np.maximum(log_shares.max(axis=0), -1e300))
    weights /= np.maximum(weights.sum(axis=0), 1)
    return weights


class MixedDistribution(Distribution):
    """Each row comes from part k with probability wₖ.

    If `together`, one random number picks a draw's part at every point, so that it is a curve.
    """

    def __init__(self, parts: Sequence[Distribution], log_weights: Array, together: bool) -> None:
        self.parts, self.log_weights, self.together = parts, log_weights, together

    @property
    def mean(self) -> Array:
        return (np.exp(self.log_weights) * [part.mean for part in self.parts]).sum(axis=0)

    @property
    def variance(self) -> Array:
        mean = self.mean
        about = [part.variance + (part.mean - mean) ** 2 for part in self.parts]
        return (np.exp(self.log_weights) * about).sum(axis=0)

    @property
    def cells(self) -> int:
        return self.log_weights.shape[-1] * len(self.parts)

    def _mixed(self, *terms: Array) -> Array:
        pairs = zip(self.log_weights, terms, strict=True)
        return log_sum(np.array([weight + term for weight, term in pairs]))

    def pointwise(self, y: Array) -> Array:
        return self._mixed(*(part.pointwise(y) for part in self.parts))

    def tails(self, y: Array) -> tuple[Array, Array]:
        below, above = map(self._mixed, *(part.tails(y) for part in self.parts), strict=True)
        return below, above

    def sample(self, rng: np.random.Generator) -> Array:
        ends = np.exp(self.log_weights).cumsum(axis=0)
        shape = (ends.shape[1], 1) if self.together else ends.shape[1:]
        picks = (rng.random(shape) * ends[-1] > ends).sum(axis=0)
        return np.take_along_axis(np.array([p.sample(rng) for p in self.parts]), picks[None], 0)[0]


class DensityBlend(Model):
    """p(y | x) = Σ wₖ(x) pₖ(y | x), row by row. Its predictor is a `Blend`."""

    predictor: Blend

    def _mixed(
        self,
        inputs: Inputs,
        bind: Callable[[Model], Callable[[Values], Distribution]],
        together: bool = False,
    ) -> Callable[[Values], Distribution]:
        strands = self.predictor.strands.values()
        parts = [bind(Model(strand, self.prior, self.noise)) for strand in strands]
        log_weights = self.predictor.log_weights(inputs)
        return lambda values: MixedDistribution(
            [p(values) for p in parts], log_weights(values), together
        )

    def truth_distribution_at(
        self, inputs: Inputs, caller: Caller, given: Data | None = None
    ) -> Callable[[Values], Distribution]:
        return self._mixed(inputs, lambda part: part.truth_distribution_at(inputs, caller), True)

    def measurement_at(
        self,
        inputs: Inputs,
        errors: StatedErrors,
        caller: Caller,
        given: Data | None = None,
        noise: Noise | None = None,
    ) -> Callable[[Values], Distribution]:
        return self._mixed(inputs, lambda p: p.measurement_at(inputs, errors, caller, None, noise))

    def measurement_of(self, data: Data, caller: Caller) -> Callable[[Values], Distribution]:
        return self._mixed(data.inputs, lambda part: part.measurement_of(data, caller))
