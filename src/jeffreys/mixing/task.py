"""What every method is given, and what it must give back."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from jeffreys.arguments import fixed_seed
from jeffreys.arrays import Array
from jeffreys.data import Data, Inputs, StatedErrors
from jeffreys.densities import log_normal
from jeffreys.errors import DataError, ModelError, naming_model
from jeffreys.fitting import Band, Fit
from jeffreys.fitting.options import Options
from jeffreys.mixing.members import Member, Opinion
from jeffreys.mixing.rivals import GriddedRival, Rival, fit_rows


class Unsuitable(ModelError):
    """A method does not apply to these models or data. Cross-validation passes over it."""


def coverage(members: Mapping[str, Member], inputs: Inputs) -> Array:
    """Which model covers which point, (models, m)."""
    rows = []
    for name, member in members.items():
        with naming_model(name):
            rows.append(member.covers(inputs))
    return np.array(rows)


def opinions(members: Mapping[str, Member], inputs: Inputs) -> list[Opinion]:
    said = []
    for name, member in members.items():
        with naming_model(name):
            said.append(member.opinion(inputs))
    return said


def patterns(covered: Array) -> Iterator[tuple[Array, Array]]:
    """For each set of models that cover some point together: that set, and those points."""
    sets, which = np.unique(covered, axis=1, return_inverse=True)
    return ((models, which.ravel() == index) for index, models in enumerate(sets.T))


def coordinates(inputs: Inputs, over: Sequence[str]) -> Array:
    """The points as numbers, (m, k)."""
    if not over:
        raise Unsuitable("It needs to know what the weights vary with: give x, or over=[columns].")
    points = inputs.coordinates(over)
    if not np.isfinite(points).all():
        raise DataError(f"The columns {list(over)} have gaps. Give over= only complete columns.")
    return points


def has_plain_errors(data: Data) -> bool:
    """Whether the data are free of limits, asymmetric errors and errors in x."""
    return not data.is_limit.any() and data.errors.low is None and data.errors.x is None


@dataclass(frozen=True, eq=False)
class Task:
    """The models, the data, and the user's choices. `jf.mix` describes them."""

    members: dict[str, Member]
    data: Data | None
    points: Inputs | None
    over: tuple[str, ...]
    options: Options
    on: str | None = None
    correlation: Any = None
    priors: Mapping[str, Any] = field(default_factory=dict)
    shared: Sequence[str] = ()
    own_error: bool | None = None
    components: int | None = None
    prior_odds: Mapping[str, float] = field(default_factory=dict)
    named: bool = True  # whether the user named the method
    whole: int | None = None  # in a fold of cross-validation, the number of rows in all

    @property
    def trial(self) -> bool:
        return self.whole is not None

    @property
    def seed(self) -> int:
        return fixed_seed(self.options.seed)

    @property
    def measured(self) -> Data:
        """`data`, for methods that cannot do without."""
        if self.data is None:
            raise Unsuitable("It needs data. Without any, use method='precision' or 'bridge'.")
        return self.data

    def take(self, rows: Array) -> Self:
        """The same task on some of the data, with nothing fitted."""
        members = {
            name: Member(m.model.replaced(noise=m.model.noise.take(rows)), m.holds)
            for name, m in self.members.items()
        }
        data = self.measured.take(rows)
        return dataclasses.replace(self, members=members, data=data, points=data.inputs)

    @cached_property
    def covered(self) -> Array:
        """Which model covers which row, (models, n)."""
        return coverage(self.members, self.measured.inputs)

    @cached_property
    def error_range(self) -> tuple[float, float]:
        """The ends of the log-uniform prior of a fitted own error, from the models' misses.

        Data cannot rule out an error below σ/√n, so the prior claims none that is smaller.
        """
        y, fixed = self.measured.y, {n: m for n, m in self.members.items() if not m.learns}
        misses = [o.mean - y for o in opinions(fixed, self.measured.inputs) if o.covered.any()]
        sizes = [float(np.sqrt(np.nanmean(miss**2))) for miss in misses]
        sizes += [float(y.std())] * (len(fixed) < len(self.members))
        sizes = [size for size in sizes if size] or [float(np.abs(y).max()) or 1.0]
        sigma = self.measured.sigma
        unseen = 0.0 if sigma is None else float(np.nanmedian(sigma) / np.sqrt(len(y)))
        return max(1e-4 * min(sizes), unseen), 10 * max(*sizes, unseen)

    def _fit(self, name: str, member: Member, rows: Array) -> Member:
        if member.fit is not None and rows.all():
            return member
        with naming_model(name):
            fit = fit_rows(member.model, self.measured, rows, self.options)
        return Member(member.model, member.holds, fit)

    @cached_property
    def fitted(self) -> dict[str, Member]:
        """Each model that learns fitted alone, to the rows that it covers."""
        if self.data is None:
            return self.members
        members = dict(self.members)
        for (name, member), rows in zip(self.members.items(), self.covered, strict=True):
            if member.learns and rows.any():
                if member.is_bare and not self.data.errors.given:
                    member = member.with_own_error(self.error_range)
                members[name] = self._fit(name, member, rows)
        return members

    @cached_property
    def rivals(self) -> dict[str, Rival]:
        """Each model as a density of the rows that it covers.

        Models that state no error get a fitted one if some row has no model that fits. Unless the
        user named the method, so do those with no parameters, whose band would have no width.
        """
        data, rivals, widen = self.measured, {}, self.own_error
        rows = dict(zip(self.members, self.covered, strict=True))
        fits, always = {}, not self.named and widen is None
        if not widen and (data.errors.given or widen is False):
            fits = {n: self._fit(n, m, rows[n]) for n, m in self.fitted.items() if rows[n].any()}
        if widen is None:
            good = [rows[name] for name, m in fits.items() if m.fit and not m.fit.fits_poorly]
            widen = not np.any(good, axis=0).all()
        for name, member in self.members.items():
            if not rows[name].any():
                rivals[name] = Rival(member, data, rows[name])
            elif not (member.is_bare and (widen or (always and not member.learns))):
                member = fits.get(name) or self._fit(name, self.fitted[name], rows[name])
                rivals[name] = Rival(member, data, rows[name], trial=self.trial)
            elif member.learns or not has_plain_errors(data) or data.cov is not None:
                member = self._fit(name, member.with_own_error(self.error_range), rows[name])
                rivals[name] = Rival(member, data, rows[name], trial=self.trial)
            else:
                member = member.with_own_error(self.error_range)
                rivals[name] = GriddedRival(member, data, rows[name], self.error_range)
        return rivals


@dataclass(frozen=True)
class Forecast:
    """How m measurements look to a mixture that has not seen them."""

    log_density: Array
    mean: Array
    variance: Array

    @classmethod
    def normal(cls, y: Array, mean: Array, variance: Array) -> Self:
        return cls(log_normal(y - mean, variance), mean, variance)

    @classmethod
    def average(cls, parts: Sequence[Forecast], weights: Array) -> Self:
        """The mixture of forecasts, with weights (parts, m) or (parts, 1)."""
        means = np.array([part.mean for part in parts])
        mean = (weights * means).sum(axis=0)
        variances = np.array([part.variance for part in parts]) + (means - mean) ** 2
        with np.errstate(divide="ignore"):
            terms = np.log(weights) + np.array([part.log_density for part in parts])
        return cls(np.logaddexp.reduce(terms), mean, (weights * variances).sum(axis=0))


@dataclass(frozen=True)
class Request:
    """Where to predict, and for a new measurement its errors and noise settings."""

    inputs: Inputs
    rng: np.random.Generator
    errors: StatedErrors | None = None  # None asks for the true value
    settings: Mapping[str, Any] = field(default_factory=dict)
    same_points: bool = False


class Combination(ABC):
    """Models combined by one method, ready to predict."""

    if TYPE_CHECKING:  # read-only, so that a subclass may either store it or compute it

        @property
        def members(self) -> dict[str, Member]: ...

    def covers(self, inputs: Inputs) -> Array:
        return np.asarray(coverage(self.members, inputs).any(axis=0))

    @abstractmethod
    def weights(self, inputs: Inputs) -> Array:
        """Each model's mean weight at each point, (models, m)."""

    @abstractmethod
    def band(self, request: Request) -> Band:
        """The prediction at points that it covers."""

    @property
    def fits(self) -> dict[str, Fit]:
        """The fits that it rests on."""
        return {name: m.fit for name, m in self.members.items() if m.fit is not None}

    @property
    def evidence(self) -> tuple[float, float] | None:
        """ln Z and its error, if the combination is itself a model of the data."""
        return None

    @property
    def samples(self) -> dict[str, Array]:
        """Draws of its own parameters."""
        return {}

    @property
    def remarks(self) -> list[str]:
        return []


class Candidate(Combination):
    """A combination that cross-validation can score."""

    @abstractmethod
    def forecast(self, test: Task) -> Forecast:
        """How well it predicts each row of other data."""
