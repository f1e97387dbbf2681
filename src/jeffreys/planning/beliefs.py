"""What is known now, as weighted draws with what each expects of every candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jeffreys.arrays import Array, Values, blocks, describe_set, resampled, take_sets
from jeffreys.covariance import Covariance
from jeffreys.errors import ModelError
from jeffreys.models.derived import Derived, derive
from jeffreys.noise import Distribution, GaussianDistribution
from jeffreys.planning.candidates import Candidates
from jeffreys.planning.conditioning import Seen
from jeffreys.planning.observing import Observer, TableObserver
from jeffreys.planning.quadrature import Cloud
from jeffreys.planning.space import Space
from jeffreys.predictors import Prediction

KEPT_CELLS = 2**24  # of draws × candidates: a larger table is made afresh, a piece at a time


@dataclass(frozen=True)
class Table:
    """Each draw's mean and variance at some candidates.

    They are the measurement's if that is Gaussian, and otherwise the theory's.
    """

    columns: Array
    mean: Array
    variance: Array
    gaussian: bool

    def take(self, positions: slice | Array) -> Table:
        return Table(
            self.columns[positions],
            self.mean[:, positions],
            self.variance[:, positions],
            self.gaussian,
        )


@dataclass(eq=False)
class Belief:
    """Distinct draws in random order.

    Attributes:
        ess: The effective sample size behind the draws.
        names: Of the quantities that are forecast: parameters, `derived`, then predictions.
        target: Which of them are the goal. None stands for everything.
        space: The density behind the draws, if there is one.
    """

    observer: Observer | TableObserver
    values: Values
    weights: Array
    ess: float
    names: list[str]
    space: Space | None = None
    derived: Derived = field(default_factory=dict)
    target: Array | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def candidates(self) -> Candidates:
        return self.observer.candidates

    @property
    def inflation(self) -> float:
        """How much larger the variance of a mean is than for independent draws."""
        return max(1.0, 1 / (self.weights @ self.weights) / self.ess)

    def pick(self, count: int, rng: np.random.Generator, first: int | None = None) -> Array:
        """Equally weighted draws, from the `first` or from all, with as few repeated as can be."""
        return rng.permutation(resampled(self.weights[:first], count, rng.random()))

    def quantities_of(self, values: Values, seen: Seen) -> Array:
        """One column for each of `names`."""
        if self.space is None:
            return seen.predictions
        prior = self.space.prior
        derived = derive(self.derived, prior, values).values()
        return np.column_stack([prior.flatten(values), *derived, seen.predictions])

    @cached_property
    def quantities(self) -> Array:
        view = self.observer.at(self.candidates.apart(np.arange(1)))
        pieces = (take_sets(self.values, rows) for rows in self.pieces(1))
        found = np.concatenate([self.quantities_of(piece, view(piece)) for piece in pieces])
        if not np.isfinite(found).all():
            row, column = np.argwhere(~np.isfinite(found))[0].tolist()
            raise ModelError(
                f"{self.names[column]} is not finite at {self._describe(row)}. "
                "Choose a goal that the model defines."
            )
        return found

    @cached_property
    def periods(self) -> Array:
        """The period of each quantity; infinite for most."""
        ends = self.space.prior.periods if self.space else {}
        return np.array([np.ptp(ends[name]) if name in ends else np.inf for name in self.names])

    def unwrapped(self, quantities: Array) -> Array:
        """Draws, (..., n, q), with periodic columns gathered around their circular mean."""
        turning = np.isfinite(self.periods)
        if not turning.any():
            return quantities
        radians = 2 * np.pi / self.periods[turning]
        phases = np.exp(1j * radians * quantities[..., turning])
        gathered = quantities.copy()
        gathered[..., turning] = np.angle(phases * phases.sum(-2, keepdims=True).conj()) / radians
        return gathered

    def spreads(self, first: int | None = None) -> Array:
        """The standard deviation of each quantity, over the `first` draws or over all."""
        quantities, weights = self.unwrapped(self.quantities[:first]), self.weights[:first]
        weights = weights / weights.sum()
        return np.sqrt(weights @ (quantities - weights @ quantities) ** 2)

    @property
    def errors(self) -> Array:
        return self.spreads()

    def pieces(self, rows: int, draws: int | None = None, apart: bool = False) -> list[slice]:
        """Blocks of draws that are small enough for so many measurements."""
        return list(blocks(draws or len(self), max(1, self.observer.cells(rows, apart) // 2)))

    def _describe(self, row: int) -> str:
        named = self.space.prior.free if self.space else ()
        return describe_set({name: self.values[name] for name in named}, row) or "some draws"

    @cached_property
    def _whole(self) -> Table | None:
        size = len(self.candidates)
        return self._tabulate(np.arange(size)) if size * len(self) <= KEPT_CELLS else None

    def table(self, columns: Array) -> Table:
        if self._whole is None:
            return self._tabulate(columns)
        whole = len(columns) == len(self.candidates)
        return self._whole if whole else self._whole.take(columns)

    def sections(self) -> Sequence[Array]:
        """All the candidates, in pieces whose tables fit in memory."""
        size = len(self.candidates)
        return np.array_split(np.arange(size), -(-size * len(self) // KEPT_CELLS))[:size]

    def _tabulate(self, columns: Array) -> Table:
        # Columns lie together in memory, since the candidates are taken one at a time.
        mean = np.empty((len(columns), len(self))).T
        variance = np.empty((1, len(columns)))
        view = self.observer.at(self.candidates.apart(columns))
        for rows in self.pieces(len(columns), apart=True):
            seen = view(take_sets(self.values, rows))
            self._require_finite(seen.distribution.mean, rows.start, columns)
            gaussian = isinstance(seen.distribution, GaussianDistribution)
            spread = seen.distribution.variance if gaussian else seen.theory.cov.variances()
            mean[rows] = seen.distribution.mean if gaussian else seen.theory.mean
            if spread.ndim > 1 and len(variance) == 1:
                variance = np.empty(mean.T.shape).T
            variance[rows if len(variance) > 1 else slice(None)] = spread
        return Table(columns, mean, variance, gaussian)

    def _require_finite(self, mean: Array, first: int, columns: Array) -> None:
        if np.isnan(mean.sum()) or (np.isinf(mean.sum()) and not self.observer.discrete):
            row, column = np.argwhere(~np.isfinite(mean))[0].tolist()
            raise ModelError(
                "The model gives NaN, infinity or a value that its noise does not allow for "
                f"candidate {columns[column]} (from 0) at {self._describe(first + row)}. "
                "Leave out the candidates where it is not defined."
            )

    def cloud(
        self, table: Table, draws: slice | Array = slice(None), mean: Array | None = None
    ) -> Cloud:
        """Some of the draws at the table's candidates, perhaps with other means."""
        mean = table.mean[draws] if mean is None else mean
        variance = table.variance[draws] if len(table.variance) > 1 else table.variance[0]
        cov = Covariance.diagonal(variance) if variance.any() else Covariance()
        distribution: Distribution = GaussianDistribution(mean, cov)
        if not table.gaussian:
            measure = self.observer.noise_at(self.candidates.apart(table.columns))
            distribution = measure(Prediction(mean, cov), take_sets(self.values, draws))
        return Cloud(distribution, self.weights[draws] / self.weights[draws].sum())
