"""`Truncation`: the error of each order of an expansion, and how well it has held so far."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jeffreys import gp, plots, storage
from jeffreys.arguments import ONE_SIGMA, check_level
from jeffreys.arrays import Array, Seed, Values, count_sets, take_sets
from jeffreys.covariance import Covariance
from jeffreys.covariance.factors import StackedFactor
from jeffreys.data import Inputs
from jeffreys.densities import t_stretches
from jeffreys.display import Block, Caution, Printable, Table
from jeffreys.errors import ModelError, OptionError, StorageError
from jeffreys.fitting import Band
from jeffreys.mixing.members import Finished
from jeffreys.mixing.normal import count_draws
from jeffreys.mixing.printing import describe_point, draws_table
from jeffreys.mixing.series import Series, Terms, student_half_width
from jeffreys.models import Model

SETS = 200  # of inferred parameters behind a band
JOINT_SETS = 20  # of them behind a covariance, which takes a matrix each
LEVELS = (0.68, 0.95)


@dataclass(frozen=True, eq=False)
class Correlation:
    """How the coefficients vary with x, and the points `known` at which they inform c̄."""

    kernel: str
    nugget: float
    lengths: tuple[str, ...]  # the names of the parameters, one for each input
    over: tuple[str, ...]
    known: Inputs

    def matrices(self, inputs: Inputs, values: Values) -> Array:
        """(n, m, m)."""
        points = inputs.coordinates(self.over)
        lengths = np.column_stack([values[name] for name in self.lengths])
        return gp.KERNELS[self.kernel](points, points, lengths) + self.nugget * np.eye(len(points))

    def whitened(self, terms: Terms, values: Values) -> tuple[Array, Array]:
        """Σₙ cₙᵀR⁻¹cₙ at the known points, and ln |R|."""
        factor = StackedFactor(self.matrices(self.known, values))
        return factor.chi2(terms.coefficients).sum(axis=0), factor.log_det


@dataclass(eq=False)
class StudentBand(Band):
    """A band whose intervals are exact: t distributions with `scales` (n, m), equally likely."""

    scales: Array = field(default_factory=lambda: np.zeros((1, 1)))
    dof: float = np.inf

    def interval(self, level: float = ONE_SIGMA) -> tuple[Array, Array]:
        check_level(level)
        half = student_half_width(self.scales, self.dof, level)
        return self.mean - half, self.mean + half


@dataclass(frozen=True, eq=False)
class Omitted(Finished):
    """A series through one order, with its omitted terms as its error."""

    series: Series
    order: int
    values: dict[str, Array]  # draws of the expansion's parameters
    correlation: Correlation | None

    def covers(self, inputs: Inputs) -> Array:
        return np.asarray(self.series.at(inputs, self.order)(self.values).converges.all(axis=0))

    def sizes(self, inputs: Inputs) -> tuple[Terms, float, Array]:
        """The terms; and the degrees of freedom and scale (n, m) of the first omitted one."""
        terms = self.series.at(inputs, self.order)(self.values)
        squares, count = (terms.coefficients**2).sum(axis=0), len(terms.orders)
        if self.correlation is not None:
            known = self.series.at(self.correlation.known, self.order)(self.values)
            squares = self.correlation.whitened(known, self.values)[0][:, None]
            count *= self.correlation.known.size
        dof, scale = self.series.updated(squares, count)
        return terms, dof, scale * terms.reference * terms.ratio ** (self.order + 1)

    def _shape(self, inputs: Inputs, terms: Terms, first: Array, row: int) -> Covariance:
        """For one parameter set, the sum over all omitted orders: a geometric series in QQ′."""
        ratio, size = terms.ratio[row], first[row]
        if self.correlation is None:
            return Covariance.diagonal(size**2 / (1 - ratio**2))
        near = self.correlation.matrices(inputs, take_sets(self.values, slice(row, row + 1)))[0]
        return Covariance.dense(np.outer(size, size) * near / (1 - np.outer(ratio, ratio)))

    def moments(self, inputs: Inputs) -> tuple[Array, Covariance]:
        terms, dof, first = self.sizes(inputs)
        if dof <= 2:
            raise ModelError(
                f"With {len(terms.orders)} orders the truncation error has no finite variance. "
                "Give more orders, or a prior for their size: jf.truncation(..., dof=3, scale=1)."
            )
        variance = (first**2 / (1 - terms.ratio**2)).mean(axis=0) * dof / (dof - 2)
        if self.correlation is None:
            return terms.sums[self.order], Covariance.diagonal(variance)
        rows = range(min(JOINT_SETS, len(first)))
        total = sum(self._shape(inputs, terms, first, row).matrix(inputs.size) for row in rows)
        scale = np.sqrt(variance / np.diagonal(total))
        return terms.sums[self.order], Covariance.dense(total * np.outer(scale, scale))

    def band(self, inputs: Inputs, rng: np.random.Generator) -> StudentBand:
        terms, dof, first = self.sizes(inputs)
        scales, mean = np.abs(first) / np.sqrt(1 - terms.ratio**2), terms.sums[self.order]
        sets = len(first) if self.correlation is None else min(JOINT_SETS, len(first))
        draws, columns = count_draws(inputs.size) // sets, 1 if self.correlation else inputs.size
        shapes = (self._shape(inputs, terms, first, row) for row in range(sets))
        normal = np.concatenate([shape.sample(rng, (draws, inputs.size)) for shape in shapes])
        samples = mean + normal * t_stretches(rng, dof, (len(normal), columns))
        sd = np.sqrt((scales**2).mean(axis=0) * dof / (dof - 2)) if dof > 2 else mean * 0 + np.inf
        return StudentBand(inputs.x, mean, sd, rng.permutation(samples), scales=scales, dof=dof)


@dataclass(eq=False)
class Truncation(Printable, storage.Savable):
    """The truncation errors of an expansion.

    Attributes:
        samples: Draws of the inferred parameters, such as a breakdown scale or a length.
        checks: For each order but the last: the next order, and the shares of the points at which
            that lies within this order's 68% and 95% bands.
        witness: The highest order's band at the points, to tell whether functions are the same.
    """

    series: Series
    inputs: Inputs
    over: tuple[str, ...]
    correlation: Correlation | None
    samples: dict[str, Array]
    seed: int
    reliable: bool = True
    remarks: list[str] = field(default_factory=list)
    checks: dict[int, tuple[int, float, float]] = field(default_factory=dict)
    witness: Array | None = None

    def __post_init__(self) -> None:
        if self.witness is None:
            self.checks, self.witness = self._checked(), self._witnessed()

    @property
    def orders(self) -> list[int]:
        return list(self.series.sums)

    def _omitted(self, order: int | None = None) -> Omitted:
        order = self.orders[-1] if order is None else order
        if order not in self.orders:
            raise OptionError(f"There is no order {order!r}. The orders are {self.orders}.")
        if not self.series.dof + len(self.series.informative(order)):
            raise OptionError(f"No coefficient is known by order {order}. Give dof= and scale=.")
        step = max(1, count_sets(self.samples) // SETS)
        drawn = take_sets(self.samples, slice(0, step * SETS, step))
        fixed = {n: np.full(count_sets(drawn), v) for n, v in self.series.prior.fixed.items()}
        return Omitted(self.series, order, drawn | fixed, self.correlation)

    def _converging(self) -> Inputs:
        return self.inputs.take(np.flatnonzero(self._omitted().covers(self.inputs)))

    @property
    def model(self) -> Model:
        """The highest order with its error, which covers the points where the series converges."""
        return Model(self._omitted())

    @property
    def coefficients(self) -> dict[int, Array]:
        """Each order's cₙ at the points, averaged over the inferred parameters."""
        terms = self.series.at(self.inputs, self.orders[-1])(self._omitted().values)
        return dict(zip(terms.orders.tolist(), terms.coefficients.mean(axis=1), strict=True))

    def predict(self, x_new: Any = None, *, order: int | None = None, seed: Seed = None) -> Band:
        """The band of the full sum from the orders through `order`, by default all."""
        inputs, omitted = self.inputs.like(x_new), self._omitted(order)
        if len(bare := np.flatnonzero(~omitted.covers(inputs))):
            raise ModelError(
                f"The series has no error at point {bare[0]} (from 0)"
                f"{describe_point(inputs, self.over, int(bare[0]))}: it has no value there, or its "
                "expansion parameter is not between 0 and 1. Predict where it converges."
            )
        return omitted.band(inputs, np.random.default_rng(self.seed if seed is None else seed))

    def _half_widths(self, order: int, inputs: Inputs, level: float) -> tuple[Array, Array]:
        terms, dof, first = self._omitted(order).sizes(inputs)
        scales = np.abs(first) / np.sqrt(1 - terms.ratio**2)
        return terms.sums[order], student_half_width(scales[:: -(-len(scales) // 40)], dof, level)

    def _banded(self) -> list[int]:
        return [n for n in self.orders if self.series.dof + len(self.series.informative(n))]

    def _checked(self) -> dict[int, tuple[int, float, float]]:
        inputs, orders, checks = self._converging(), self._banded(), {}
        sums = self.series.at(inputs, orders[-1])(self._omitted().values).sums
        for order, after in itertools.pairwise(orders):
            step = np.abs(sums[after] - sums[order])
            a, b = (np.mean(step <= self._half_widths(order, inputs, p)[1]) for p in LEVELS)
            checks[order] = after, float(a), float(b)
        return checks

    def _witnessed(self) -> Array:
        return np.array(self._half_widths(self.orders[-1], self._converging(), LEVELS[0]))

    def check_functions(self) -> None:
        now, saved = self._witnessed(), np.asarray(self.witness)
        if now.shape != saved.shape or not np.allclose(now, saved, 1e-9, 0):
            raise StorageError("The functions handed back do not give the values that were saved.")

    def check(self) -> Table:
        """How often each order's band, made from that order and those below, holds the next."""
        rows = [(n, after, f"{a:.0%}", f"{b:.0%}") for n, (after, a, b) in self.checks.items()]
        columns = ["order", "next order", "in the 68% band", "in the 95% band"]
        return Table(columns, rows, title="Each order's band against the next order")

    @property
    def warnings(self) -> list[str]:
        return self.remarks + [
            f"Order {after} lies outside the 95% band of order {order} at {1 - share:.0%} of the "
            "points. The expansion parameter may be larger than given, or an order irregular."
            for order, (after, _, share) in self.checks.items()
            if share < 0.6
        ]

    def blocks(self) -> list[Block]:
        kind = "Correlated" if self.correlation else "Pointwise"
        blocks: list[Block] = [f"{kind} truncation errors from the orders {self.orders}."]
        blocks += [self.check()] if self.checks else []
        blocks += [draws_table(self.samples)] if self.samples else []
        return [*blocks, *map(Caution, self.warnings)]

    def methods(self) -> list[str]:
        """What to cite."""
        return ["Truncation errors: Melendez et al., arXiv:1904.10581, as in the gsum package."]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """Each order less the highest, with its 68% and 95% bands and the next order."""
        inputs, orders = self._converging(), self._banded()
        points, top = inputs.coordinates(self.over), self._witnessed()[0]
        along, joined = points[:, 0], points.shape[1] == 1 and len(points) > 1
        figure, panels = plots.grid(ax, len(orders))
        widths = {n: [self._half_widths(n, inputs, level) for level in LEVELS] for n in orders}
        for panel, order, after in zip(panels, orders, [*orders[1:], None], strict=True):
            mean = widths[order][0][0] - top
            bands = [(mean - half, mean + half) for _, half in widths[order]]
            curves = [plots.Curve(along, mean, bands, f"order {order}", joined)]
            if after is not None:
                curves.append(plots.Curve(along, widths[after][0][0] - top, (), "next", joined))
            name = inputs.x_name or self.over[0]
            plots.plot_curves(curves, x_label=name, y_label=f"less order {orders[-1]}", ax=panel)
        return figure
