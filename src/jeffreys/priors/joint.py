"""The prior of all of a model's parameters together."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jeffreys.arrays import BLOCK_CELLS, Array, Seed, Values, count_sets
from jeffreys.errors import FormulaError, PriorError, did_you_mean
from jeffreys.formulas import element_names
from jeffreys.priors.arguments import number_text
from jeffreys.priors.base import MAX_PARAMETERS, Prior
from jeffreys.priors.batches import plan_batches
from jeffreys.priors.constraints import Constraint, as_condition
from jeffreys.priors.hierarchy import check_arguments, check_parents, probe_points
from jeffreys.priors.mass import kept_mass
from jeffreys.priors.parsing import as_prior
from jeffreys.priors.stored import stored_prior

LEAST_MASS = 1e-4


class JointPrior:
    """Named priors and fixed values, and constraints that renormalise them as a whole.

    `names` are in the user's order, and `free` leaves out the `fixed` ones. `labels` name the free
    scalars (``a``, ``theta[0]``), which are the columns of `flatten`. `independent` marks the `dim`
    of them that the density is over, in the order of the latent coordinates: all but the last share
    of each Dirichlet.
    """

    has_density = True

    def __init__(
        self, priors: Mapping[str, Prior | Any], constraints: Sequence[Constraint] = ()
    ) -> None:
        given = _read(priors)
        free = {name: prior for name, prior in given.items() if isinstance(prior, Prior)}
        self.names = tuple(given)
        self.free = tuple(free)
        self.fixed = {name: value for name, value in given.items() if isinstance(value, float)}
        self.group_labels = {name: p.labels for name, p in free.items() if p.labels is not None}
        self.priors = {name: prior.knowing(self.group_labels) for name, prior in free.items()}
        self._lay_out()
        check_parents(self.priors, self.names)
        self._batches = plan_batches(self.priors, self.latent_slices)
        self._dependent = [batch for batch in self._batches if batch.prior.parents]
        if self._dependent:
            check_arguments(self._batches, self.fixed, self.dim)
        self.constraints = _listed(constraints)
        examples = self.from_latent(probe_points(self.dim)) if self.constraints else {}
        try:
            self._conditions = [
                as_condition(constraint, examples, self.group_labels)
                for constraint in self.constraints
            ]
        except FormulaError as error:
            raise PriorError(f"A constraint cannot be used. {error}") from None
        mentioned = {name for condition in self._conditions for name in condition.names}
        self.constrained = tuple(name for name in self.names if name in mentioned)

    def _lay_out(self) -> None:
        priors = self.priors.values()
        self.latent_slices = _slices({name: prior.dim for name, prior in self.priors.items()})
        self.flat_slices = _slices({name: prior.size or 1 for name, prior in self.priors.items()})
        self.dim = sum(prior.dim for prior in priors)
        self.labels = tuple(
            label
            for name, p in self.priors.items()
            for label in (element_names(name, p.size, p.labels) if p.size else [name])
        )
        self.independent = np.array([j < p.dim for p in priors for j in range(p.size or 1)], bool)
        self.periodic = np.array([p.periodic for p in priors for _ in range(p.dim)], bool)
        self.discrete = np.array([p.discrete for p in priors for _ in range(p.dim)], bool)
        self.periods: dict[str, tuple[float, float]] = {}
        for name, prior in self.priors.items():
            if prior.periodic:
                arguments = (argument.numbers for argument in prior.arguments.values())
                low, high = (np.broadcast_to(w, prior.dim) for w in prior.support(*arguments))
                for j, label in enumerate(self.labels[self.flat_slices[name]]):
                    self.periods[label] = float(low[j]), float(high[j])

    def from_latent(self, z: Array) -> dict[str, Array]:
        """The parameter sets for standard normal points (n, dim). Constraints are not applied."""
        z = np.asarray(z, float)
        values = {name: np.full(len(z), value) for name, value in self.fixed.items()}
        with np.errstate(all="ignore"):
            for batch in self._batches:
                batch.from_latent(z, values)
        return {name: values[name] for name in self.names}

    def to_latent(self, values: Values) -> Array:
        """The inverse of `from_latent`. A discrete value maps to the middle of its step."""
        values = self._completed(values)
        z = np.empty((count_sets(values), self.dim))
        with np.errstate(all="ignore"):
            for batch in self._batches:
                x = batch.gather(values)
                z[:, batch.columns] = batch.prior.to_latent(x, *batch.arguments(values))
        return z

    def exchanged(self, z: Array, orders: Array) -> Array:
        """The latent points at which each row's parameters stand in its order; NaN if excluded."""
        if not self.has_density:
            return np.take_along_axis(z, orders, 1)
        flat, swapped = self.flatten(self.from_latent(z)), np.full(z.shape, np.nan)
        flat[:, self.independent] = np.take_along_axis(flat[:, self.independent], orders, 1)
        if (inside := self.log_density(self.unflatten(flat)) > -np.inf).any():
            swapped[inside] = self.to_latent(self.unflatten(flat[inside]))
        return swapped

    def flatten(self, values: Values, include_fixed: bool = False) -> Array:
        """One column for each of `labels`; with `include_fixed`, for all of `names` in order."""
        values = self._completed(values)
        columns = [values[name] for name in (self.names if include_fixed else self.free)]
        return np.column_stack(columns) if columns else np.empty((count_sets(values), 0))

    def unflatten(self, matrix: Array) -> dict[str, Array]:
        """The inverse of `flatten`, with the fixed parameters filled in."""
        matrix = np.asarray(matrix, float)
        if matrix.ndim != 2 or matrix.shape[1] != len(self.labels):
            raise PriorError(
                f"Expected a row for each set and the columns {self.labels}, not {matrix.shape}."
            )
        values = {name: np.full(len(matrix), value) for name, value in self.fixed.items()}
        for name, columns in self.flat_slices.items():
            values[name] = matrix[:, columns if self.priors[name].size else columns.start]
        return {name: values[name] for name in self.names}

    def log_density(self, values: Values) -> Array:
        """The normalised log density of each set: −∞ outside the support or the constraints."""
        values = self._completed(values)
        total = np.full(count_sets(values), -self.log_mass)
        with np.errstate(all="ignore"):
            for batch in self._batches:
                total += batch.log_density(values)
        return np.where(self.allowed(values) & ~np.isnan(total), total, -np.inf)

    def allowed(self, values: Values) -> Array:
        """Which sets meet the constraints, and give every dependent prior valid arguments."""
        allowed = np.ones(count_sets(values), bool)
        if self._conditions or self._dependent:
            values = self._completed(values)
            with np.errstate(all="ignore"):
                for test in (*self._conditions, *(batch.valid for batch in self._dependent)):
                    allowed &= test(values)
        return allowed

    def bounds(self, values: Values) -> tuple[Array, Array]:
        """The walls of each free scalar, (n, len(labels)), given its parents. Not constraints."""
        values = self._completed(values)
        low, high = np.empty((2, count_sets(values), len(self.labels)))
        with np.errstate(all="ignore"):
            for name, columns in self.flat_slices.items():
                prior = self.priors[name]
                low[:, columns], high[:, columns] = prior.support(*prior.evaluate(values))
        return low, high

    def sample(self, n: int, rng: Seed) -> dict[str, Array]:
        """`n` independent draws that meet the constraints."""
        rng = np.random.default_rng(rng)
        kept = [np.empty((0, self.dim))]
        while (missing := n - sum(map(len, kept))) > 0:
            tries = int(np.ceil(missing * np.exp(-self.log_mass)))
            z = rng.standard_normal((min(tries, 8 * BLOCK_CELLS // (self.dim or 1)), self.dim))
            tested = self._conditions or self._dependent
            kept.append(z[self.allowed(self.from_latent(z))] if tested else z)
        return self.from_latent(np.concatenate(kept)[:n])

    @property
    def log_mass(self) -> float:
        """ln of the share of the unconstrained prior that the constraints keep."""
        return self._mass[0]

    @property
    def log_mass_error(self) -> float:
        """The standard error of `log_mass`, which the error of ln Z should include."""
        return self._mass[1]

    @functools.cached_property
    def _mass(self) -> tuple[float, float]:
        if not self._conditions:
            return 0.0, 0.0
        part = self._constrained_part()
        if part.dim:
            mass, error = kept_mass(lambda z: part.allowed(part.from_latent(z)), part.dim)
        else:
            mass, error = float(part.allowed(part.from_latent(np.empty((1, 0))))[0]), 0.0
        if mass < LEAST_MASS:
            raise PriorError(
                f"The constraints keep less than {LEAST_MASS:g} of the prior, perhaps none, which "
                "is too little to normalise or sample. If they do not contradict each other, "
                "build them into the priors: Truncated, Ordered, or a wall such as Uniform('a', 1)."
            )
        return float(np.log(mass)), float(error)

    def _constrained_part(self) -> JointPrior:
        """The prior of only the constrained parameters and their ancestors."""
        involved = set(self.constrained)
        for batch in reversed(self._batches):
            if involved.intersection(batch.names):
                involved.update(batch.prior.parents)
        return self.without(set(self.names) - involved)

    def parents(self, name: str) -> tuple[str, ...]:
        """The names, free or fixed, that the prior of `name` mentions."""
        return self.priors[name].parents if name in self.priors else ()

    def has_children(self, name: str) -> bool:
        """Whether the prior of another parameter mentions `name`."""
        return any(name in batch.prior.parents for batch in self._dependent)

    def without(self, names: Iterable[str]) -> JointPrior:
        """The prior of the others. No remaining prior or constraint may mention those left out."""
        dropped = set(names)
        kept = {name: prior for name, prior in self._given().items() if name not in dropped}
        return JointPrior(kept, self.constraints)

    def replaced(self, changes: Mapping[str, Any]) -> JointPrior:
        """The same, with other priors or fixed values for some parameters."""
        for name in changes:
            if name not in self.names:
                raise PriorError(
                    f"No parameter is called {name!r}. {did_you_mean(name, self.names)}"
                )
        return JointPrior(self._given() | dict(changes), self.constraints)

    def constrained_by(self, constraints: Sequence[Constraint]) -> JointPrior:
        """The same, with further constraints."""
        return JointPrior(self._given(), self.constraints + _listed(constraints))

    @staticmethod
    def merge(priors: Iterable[JointPrior] | Mapping[str, JointPrior]) -> JointPrior:
        """One prior for several models, in which a name means the same parameter in each."""
        parts = list(priors.values() if isinstance(priors, Mapping) else priors)
        merged: dict[str, Prior | float] = {}
        for name, prior in itertools.chain(*(part._given().items() for part in parts)):
            if merged.setdefault(name, prior) != prior:
                raise PriorError(
                    f"The models share the parameter {name!r}, but give it the priors "
                    f"{merged[name]} and {prior}. Use one prior, or two names."
                )
        constraints = dict.fromkeys(c for part in parts for c in part.constraints)
        return JointPrior(merged, list(constraints))

    def describe(self) -> dict[str, str]:
        """Each name's prior or fixed value as text, which reads back exactly if `has_text`."""
        return {
            name: str(self.priors[name]) if name in self.priors else number_text(self.fixed[name])
            for name in self.names
        }

    @property
    def has_text(self) -> bool:
        """Whether ``JointPrior(describe(), constraints)`` can be rebuilt from text alone."""
        written = all(isinstance(constraint, str) for constraint in self.constraints)
        return written and all(prior.has_text for prior in self.priors.values())

    def saved_arguments(self) -> dict[str, Any]:
        """The arguments that build this prior again, with no Python object among the priors."""
        priors = {name: stored_prior(prior) for name, prior in self._given().items()}
        return {"priors": priors, "constraints": self.constraints}

    def __repr__(self) -> str:
        constraints = f", {list(self.constraints)}" if self.constraints else ""
        return f"{type(self).__name__}({self.describe()}{constraints})"

    def _given(self) -> dict[str, Prior | float]:
        return {n: self.priors[n] if n in self.priors else self.fixed[n] for n in self.names}

    def _completed(self, values: Values) -> dict[str, Array]:
        """The values as arrays, with any fixed parameter that they lack."""
        n = count_sets(values)
        fixed = {name: np.full(n, x) for name, x in self.fixed.items() if name not in values}
        return fixed | {name: np.asarray(column, float) for name, column in values.items()}


def _listed(constraints: Constraint | Sequence[Constraint]) -> tuple[Constraint, ...]:
    if isinstance(constraints, str) or callable(constraints):
        return (constraints,)
    return tuple(constraints)


def _read(priors: Mapping[str, Any]) -> dict[str, Prior | float]:
    if not isinstance(priors, Mapping):
        raise PriorError(
            f"priors maps names to priors, as in {{'a': Normal(0, 1)}}; a {type(priors).__name__} "
            "does not."
        )
    read: dict[str, Prior | float] = {}
    count = 0
    for name, given in priors.items():
        if not isinstance(name, str) or not name.strip():
            raise PriorError(f"A parameter's name is text, not {name!r}.")
        try:
            read[name] = as_prior(given)
        except PriorError as error:
            raise PriorError(f"For the parameter {name!r}: {error}") from None
        count += getattr(read[name], "size", None) or 1
        if count > MAX_PARAMETERS:
            raise PriorError(f"A model may have {MAX_PARAMETERS:,} parameters; this has more.")
    return read


def _slices(lengths: Mapping[str, int]) -> dict[str, slice]:
    ends = itertools.accumulate(lengths.values())
    return {name: slice(end - lengths[name], end) for name, end in zip(lengths, ends, strict=True)}
