"""One model against one data set."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import cast

import numpy as np

from jeffreys.arrays import Array, Values, blocks, count_sets, take_sets
from jeffreys.data import Data
from jeffreys.models.model import Model
from jeffreys.noise import Distribution, Gaussian, GaussianDistribution
from jeffreys.parallel import thread_map
from jeffreys.predictors import Caller


class Likelihood:
    """ln p(y | θ) with its normalising constant, evaluated in blocks of bounded memory."""

    def __init__(self, model: Model, data: Data, caller: Caller | None = None) -> None:
        self.model, self.data, self.caller = model, data, caller or Caller()
        model.noise.check(data, model.prior)
        self._measurement = model.measurement_of(data, self.caller)
        has_sides = data.errors.x is not None and not model.predictor.thread_safe
        self.calls_per_set = 3 if has_sides else 1
        """With errors in x, the user's function is also called to either side of each x."""

    def distribution(self, values: Values) -> Distribution:
        """The distribution of y under a small batch of parameter sets."""
        if self.calls_per_set > 1:  # whoever asks for the sets counts their first call
            self.caller.calls += (self.calls_per_set - 1) * count_sets(values)
        return self._measurement(values)

    def distributions(self, values: Values) -> Iterator[Distribution]:
        """The distribution of y under each block of parameter sets."""
        for piece in self._pieces(values):
            with np.errstate(all="ignore"):
                distribution = self.distribution(piece)
            yield distribution

    @cached_property
    def example(self) -> Distribution:
        """The distribution at one draw from the prior, which shows its kind and its size."""
        self.caller.calls += 1
        with np.errstate(all="ignore"):
            return self.distribution(self.model.prior.sample(1, np.random.default_rng(0)))

    def _pieces(self, values: Values) -> list[Values]:
        return [take_sets(values, rows) for rows in blocks(count_sets(values), self.example.cells)]

    def _map(self, compute: Callable[[Distribution], Array], values: Values) -> Array:
        def one_block(piece: Values) -> Array:
            with np.errstate(all="ignore"):
                return compute(self.distribution(piece))

        pieces = self._pieces(values)
        threaded = self.model.thread_safe and len(pieces) > 1
        return np.concatenate(list((thread_map if threaded else map)(one_block, pieces)))

    def __call__(self, values: Values) -> Array:
        """ln L of each parameter set, (n,). It is NaN where the model gave no valid prediction."""
        return self._map(lambda distribution: distribution.log_density(self.data.y), values)

    def pointwise(self, values: Values) -> Array:
        """ln p(yᵢ | the other y, θ), (n, m)."""
        return self._map(lambda distribution: distribution.pointwise(self.data.y), values)

    def simulate(self, values: Values, rng: np.random.Generator) -> Iterator[Array]:
        """Simulated y for each parameter set, a block of rows at a time."""
        return (distribution.sample(rng) for distribution in self.distributions(values))

    def fault(self, one_set: Values) -> str | None:
        """Which row makes the likelihood of one parameter set invalid, if any does."""
        self.caller.calls += 1
        with np.errstate(all="ignore"):
            distribution = self.distribution(one_set)
            if not np.isnan(distribution.log_density(self.data.y)).any():
                return None
        rows = np.flatnonzero(np.isnan(distribution.mean[0]))
        where = f"for row {rows[0]} (from 0)" if len(rows) else "for the spread"
        return f"The model gave NaN, or a value that its noise does not allow, {where}"

    @property
    def is_gaussian(self) -> bool:
        """Whether y is normal, so that `residuals` and χ² exist."""
        return isinstance(self.example, GaussianDistribution)

    @property
    def is_additive(self) -> bool:
        """Whether y is the mean plus normal noise whose covariance does not follow that mean."""
        noise = self.model.noise
        scaled = isinstance(noise, Gaussian) and noise.normalisation is not None
        return self.is_gaussian and not scaled and self.data.errors.x is None

    @property
    def is_least_squares(self) -> bool:
        """Whether ln L = constant − χ²/2."""
        return isinstance(self.example, GaussianDistribution) and self.example.cov.fixed

    def gaussian(self, values: Values) -> GaussianDistribution:
        """The distribution, for one block of sets, where `is_gaussian` holds."""
        return cast(GaussianDistribution, self.distribution(values))

    def misfit(self, values: Values) -> Array:
        """Residuals over one fixed error for each row, with no regard to correlations."""
        sd = np.sqrt(cast(GaussianDistribution, self.example).variance)
        return self._map(lambda distribution: self.data.y - distribution.mean, values) / sd

    def residuals(self, values: Values) -> Array:
        """Whitened residuals, one row a parameter set, whose squares add up to χ²."""

        def whiten(distribution: Distribution) -> Array:
            factor = cast(GaussianDistribution, distribution).factor
            return factor.whiten(self.data.y - distribution.mean)

        return self._map(whiten, values)
