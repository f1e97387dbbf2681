"""The likelihood as a linear least-squares system in the parameters that allow it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from jeffreys.arrays import Array, Values, blocks, count_sets, take_sets
from jeffreys.covariance import triangular_root
from jeffreys.data import StatedErrors
from jeffreys.densities import log_normal
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.models import Likelihood
from jeffreys.models.basis import basis_at, linear_among
from jeffreys.predictors import Prediction
from jeffreys.priors import MultivariateNormal, Normal, Uniform

WORTHWHILE_CELLS = 100_000  # past this, a QR for each set costs more than a few more dimensions


@dataclass(frozen=True)
class System:
    """ln L = log_peak − ½ scale² |target − design · β|², for n sets of the other parameters."""

    design: Array  # (1 or n, rows, k)
    target: Array  # (1 or n, rows)
    scale: Array  # (n,)
    log_peak: Array  # (n,)

    def misfit(self, coefficients: Array) -> Array:
        """scale · (target − design · β), (n, rows)."""
        if len(self.design) == 1:
            return self.scale[:, None] * (self.target - coefficients @ self.design[0].T)
        return self.scale[:, None] * (self.target - (self.design @ coefficients[..., None])[..., 0])


def _uses(term: Likelihood) -> set[str]:
    return set(term.model.predictor.parameters(term.model.prior.free))


def _linear_names(evaluator: Evaluator, boxes: bool) -> tuple[str, ...]:
    prior = evaluator.prior
    names = [
        name
        for name in evaluator.problem.parameters
        if not prior.has_children(name)
        and name not in prior.constrained
        and (
            isinstance(prior.priors[name], Normal)
            or (isinstance(prior.priors[name], MultivariateNormal) and not prior.parents(name))
            or (boxes and is_box(evaluator, name))
        )
    ]
    for term in evaluator.likelihoods.values():
        names = [name for name in names if name not in term.model.spread_parameters]
        linear = linear_among(term.model, names) if term.is_additive else ()
        names = [name for name in names if name in linear or name not in _uses(term)]
    return tuple(names)


def is_box(evaluator: Evaluator, name: str) -> bool:
    """Whether a parameter is uniform between fixed walls."""
    prior = evaluator.prior
    own = prior.priors[name]
    return isinstance(own, Uniform) and not own.periodic and set(own.parents) <= set(prior.fixed)


def find_linear(evaluator: Evaluator) -> Linear | None:
    """The linear part of a problem, if it has one that is worth solving for."""
    if evaluator.problem.functions:
        return None
    names = _linear_names(evaluator, boxes=True)
    if any(_uses(term) - set(names) for term in evaluator.likelihoods.values()):
        # Where the columns change with other parameters, walls are seldom far from all of them.
        names = _linear_names(evaluator, boxes=False)
    if not names:
        return None
    linear = Linear(evaluator, names)
    if linear.cells > WORTHWHILE_CELLS and evaluator.prior.dim <= 12:
        return None
    return linear if linear.holds_at(evaluator.prior.sample(3, np.random.default_rng(1))) else None


def _one_variance(term: Likelihood) -> Callable[[Values], Array] | None:
    """Each set's variance, if it is fitted and all rows have the same."""
    model, sigma = term.model, term.data.sigma
    if term.is_least_squares or model.discrepancy is not None or not term.example.independent:
        return None
    if sigma is not None and np.ptp(sigma) > 0:
        return None
    measure = model.noise.at(term.data.inputs, StatedErrors(), model.prior)

    def scatter(values: Values) -> Array:
        mean = np.broadcast_to(0.0, (count_sets(values), len(term.data)))
        return measure(Prediction(mean), values).variance

    stated = 0.0 if sigma is None else sigma[0] ** 2
    with np.errstate(all="ignore"):
        if scatter(model.prior.sample(1, np.random.default_rng(0))).shape != (1, 1):
            return None
    return lambda values: stated + scatter(values)[:, 0]


class Linear:
    """A problem whose means are offset + basis · β, under Gaussian noise that β does not affect."""

    def __init__(self, evaluator: Evaluator, names: tuple[str, ...]) -> None:
        self.evaluator, self.prior, self.names = evaluator, evaluator.prior, names
        self.mask = evaluator.problem.latent_mask(names)
        self._example = self.prior.sample(1, np.random.default_rng(0))
        self._shapes = {name: self._example[name].shape[1:] for name in names}
        terms = evaluator.likelihoods.values()
        self._terms = [term for term in terms if _uses(term) & set(names)]
        self._others = [term for term in terms if term not in self._terms]
        self._bases = [
            basis_at(term.model, term.data.inputs, self._shapes, evaluator.caller)
            for term in self._terms
        ]
        self._fixed_basis = not any(_uses(term) - set(names) for term in self._terms)
        self.leaves_scales = self._fixed_basis and not self._others
        """Whether the other parameters belong to the prior and the noise alone."""
        self._scatter = None
        if self._fixed_basis and len(self._terms) == 1:
            self._scatter = _one_variance(self._terms[0])
        steady = self._scatter is not None or all(term.is_least_squares for term in self._terms)
        self.is_fixed = self._fixed_basis and steady
        """Whether one factorisation serves every parameter set."""
        rows = 1 if self.is_fixed else sum(len(term.data) for term in self._terms)
        self.cells = rows * (int(self.mask.sum()) + 1) + max(t.example.cells for t in terms) * (
            rows > 1
        )

    @property
    def calls_per_set(self) -> int:
        """For one system. A function that is only declared linear is called for each column."""
        differenced = sum(not term.model.predictor.thread_safe for term in self._terms)
        columns = (not self._fixed_basis) * differenced * (int(self.mask.sum()) + 1)
        return (not self.is_fixed) + columns + sum(term.calls_per_set for term in self._others)

    @property
    def calls_per_draw(self) -> int:
        """To draw β for one set of the other parameters, and then to find its likelihood."""
        if self.is_fixed and not self.prior.constraints:
            return 2 * self.calls_per_set
        return self.calls_per_set + 1 + sum(term.calls_per_set for term in self._others)

    def coefficients(self, values: Values) -> Array:
        """β, (n, k)."""
        return np.column_stack([values[name] for name in self.names])

    def with_coefficients(self, values: Values, coefficients: Array) -> dict[str, Array]:
        """`values` with β replaced."""
        replaced, start = dict(values), 0
        for name, shape in self._shapes.items():
            stop = start + (shape[0] if shape else 1)
            replaced[name], start = coefficients[:, start:stop].reshape(-1, *shape), stop
        return replaced

    def inside(self, values: Values) -> Array:
        """Whether β lies within its prior's walls."""
        low, high = (self.coefficients(self.prior.unflatten(b)) for b in self.prior.bounds(values))
        coefficients = self.coefficients(values)
        return np.all((coefficients >= low) & (coefficients <= high), axis=1)

    def _zeroed(self, values: Values) -> Values:
        return self.with_coefficients(values, np.zeros((count_sets(values), self.mask.sum())))

    @cached_property
    def _fixed_columns(self) -> list[Array]:
        return [basis(self._zeroed(self._example)) for basis in self._bases]

    def _columns(self, zeroed: Values) -> list[Array]:
        return self._fixed_columns if self._fixed_basis else [b(zeroed) for b in self._bases]

    def columns(self, values: Values) -> dict[Likelihood, Array]:
        """The basis, (k, 1 or n, rows), of each data set that β enters."""
        return dict(zip(self._terms, self._columns(self._zeroed(values)), strict=True))

    def _whitened(self, values: Values, whiten: bool = True) -> System:
        zeroed, sets = self._zeroed(values), count_sets(values)
        self.evaluator.spend(sets)
        columns = self._columns(zeroed)
        stacks, log_peak = [], np.zeros(sets)
        for term, basis in zip(self._terms, columns, strict=True):
            gaussian = term.gaussian(zeroed)
            stack = np.empty((len(basis) + 1, sets, len(term.data)))
            stack[:-1], stack[-1] = basis, term.data.y - gaussian.mean
            stacks.append(gaussian.factor.whiten(stack) if whiten else stack)
            log_peak = log_peak + whiten * gaussian.factor.log_peak
        whole = np.concatenate(stacks, axis=-1).transpose(1, 2, 0)
        return System(whole[..., :-1], whole[..., -1], np.ones(sets), log_peak)

    @cached_property
    def compressed(self) -> System:
        """A fixed system, reduced to k + 1 rows."""
        with np.errstate(all="ignore"):
            whole = self._whitened(self._example, whiten=self._scatter is None)
        square = triangular_root(np.concatenate([whole.design, whole.target[..., None]], axis=-1))
        return System(square[..., :-1], square[..., -1], whole.scale, whole.log_peak)

    def systems(self, values: Values) -> Iterator[tuple[slice, System]]:
        """The system of each block of parameter sets."""
        for rows in blocks(count_sets(values), self.cells):
            with np.errstate(all="ignore"):
                system = self._system(take_sets(values, rows))
            yield rows, system

    def _system(self, values: Values) -> System:
        sets = count_sets(values)
        system = self.compressed if self.is_fixed else self._whitened(values)
        scale, log_peak = np.ones(sets), np.broadcast_to(system.log_peak, sets)
        if self._scatter is not None:
            size, variance = len(self._terms[0].data), self._scatter(values)
            scale, log_peak = variance**-0.5, size * log_normal(np.zeros(1), variance)
        for term in self._others:
            self.evaluator.spend(sets)
            log_peak = log_peak + term(values)
        return System(system.design, system.target, scale, log_peak)

    def log_likelihood(self, values: Values) -> Array:
        """ln L at the sets' own β. From a fixed system, it costs no pass over the data."""
        if not self.is_fixed or self.prior.constraints:
            return self.evaluator.log_likelihood(values)
        return self._claimed(values)

    def _claimed(self, values: Values) -> Array:
        coefficients, found = self.coefficients(values), np.empty(count_sets(values))
        for rows, system in self.systems(values):
            with np.errstate(all="ignore"):
                misfit = system.misfit(coefficients[rows])
                found[rows] = system.log_peak - 0.5 * np.vecdot(misfit, misfit)
        return found

    def holds_at(self, values: Values) -> bool:
        """Whether the linear form gives the model's own likelihood at these sets."""
        claimed, actual = self._claimed(values), self.evaluator.log_likelihood(values)
        finite = np.isfinite(actual)
        return bool(np.allclose(claimed[finite], actual[finite], rtol=1e-8, atol=1e-3))

    def design(self, one_set: Values) -> Array:
        """A matrix J with JᵀJ equal to the Fisher information of β."""
        _, system = next(self.systems(one_set))
        return system.scale[0] * system.design[0]

    @cached_property
    def _fixed_solution(self) -> Array:
        return _least_squares(self.compressed.design, self.compressed.target)

    def solved(self, values: Values) -> dict[str, Array]:
        """`values` with β at its maximum-likelihood value for each set."""
        if self.is_fixed:
            return self.with_coefficients(
                values, self._fixed_solution.repeat(count_sets(values), 0)
            )
        found = [_least_squares(s.design, s.target) for _, s in self.systems(values)]
        return self.with_coefficients(values, np.concatenate(found))

    def refined(self, one_set: Values) -> dict[str, Array]:
        """As `solved`, after iterative refinement with the gradient taken in extended precision.

        A large residual costs plain QR digits in proportion to the condition number squared.
        """
        solved = self.solved(one_set)
        upper, zeroed = triangular_root(self.design(one_set)), self._zeroed(one_set)
        if not (np.abs(upper.diagonal()) > 1e-12 * np.linalg.norm(upper, axis=0)).all():
            return solved
        self.evaluator.spend(1)
        columns = self._columns(zeroed)
        gaussians = [term.gaussian(zeroed) for term in self._terms]
        coefficients = self.coefficients(solved)[0].astype(np.longdouble)
        for _ in range(2):
            gradient = np.zeros_like(coefficients)
            for term, basis, gaussian in zip(self._terms, columns, gaussians, strict=True):
                residual = term.data.y - gaussian.mean - coefficients @ basis[:, 0]
                weighted = gaussian.factor.solve(
                    residual if gaussian.independent else residual.astype(float)
                )
                gradient += basis[:, 0] @ weighted[0].astype(np.longdouble)
            coefficients += linalg.cho_solve((upper, False), gradient.astype(float))
        return self.with_coefficients(one_set, coefficients.astype(float)[None])


def _least_squares(design: Array, target: Array) -> Array:
    """The shortest minimiser of each system, with the columns scaled; NaN if it is not finite."""
    finite = np.all(np.isfinite(design), axis=(1, 2)) & np.all(np.isfinite(target), axis=1)
    design, target = (np.nan_to_num(a, posinf=0, neginf=0) for a in (design, target))
    with np.errstate(all="ignore"):
        norms = np.maximum(np.linalg.norm(design, axis=1), 1e-300)
        left, sizes, right = np.linalg.svd(design / norms[:, None], full_matrices=False)
        gains = np.where(sizes > 1e-14 * sizes[:, :1], 1 / sizes, 0)
        solution = ((gains[:, None] * (target[:, None] @ left)) @ right)[:, 0] / norms
    return np.where(finite[:, None], solution, np.nan)
