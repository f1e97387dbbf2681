"""Which parameters the outputs depend on: Sobol indices and main effects of the emulator's mean.

A and B are independent draws, and Aᵢ is A with parameter i from B. With V the variance of f, the
first-order index is E[f(B)(f(Aᵢ) − f(A))]/V, and the total index is E[(f(Aᵢ) − f(A))²]/2V.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from jeffreys import plots, storage
from jeffreys.arrays import Array, Seed
from jeffreys.display import Block, Caution, Fixed, Printable, Table
from jeffreys.emulation.matching import check_priors, design_of
from jeffreys.emulation.response import Response
from jeffreys.emulation.runs import Runs
from jeffreys.errors import EmulatorError, PriorError, did_you_mean
from jeffreys.gp.pivots import spread_rows
from jeffreys.parallel import thread_map
from jeffreys.priors import JointPrior

SCRAMBLES, POINTS = 8, 512
LEVELS, BACKGROUND = 21, 256
ROUGH = 0.3  # the NRMSE past which the emulator misses a tenth of the variance


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Printable, storage.Savable):
    """Each dict maps a parameter's name to one number for each of the m outputs.

    Attributes:
        first: The share of an output's variance that the parameter causes alone.
        total: The share that it has a part in, alone or with others.
        first_error, total_error: Their sampling errors. The emulator's own error is not in them.
        grid, effects: Values of the parameter (g,), and the outputs there averaged over all the
            other parameters (g, m).
    """

    labels: Sequence[str]
    first: dict[str, Array]
    total: dict[str, Array]
    first_error: dict[str, Array]
    total_error: dict[str, Array]
    grid: dict[str, Array]
    effects: dict[str, Array]
    warnings: list[str]

    def _columns(self, output: str | int | None) -> Array:
        if output is None:
            return np.flatnonzero(sum(self.total.values(), np.zeros(1)) > 0)
        if isinstance(output, str) and output in self.labels:
            return np.array([self.labels.index(output)])
        if not isinstance(output, str) and 0 <= output < len(self.labels):
            return np.array([output])
        hint = did_you_mean(str(output), self.labels)
        raise EmulatorError(f"There is no output {output!r}. {hint}")

    def _ranked(self, output: str | int | None) -> list[tuple[str, float, float, str]]:
        """Each parameter's two indices, and the output in which its total is greatest."""
        columns = self._columns(output)
        rows = [
            (
                name,
                float(self.first[name][columns].sum() / max(1, len(columns))),
                float(total[columns].sum() / max(1, len(columns))),
                self.labels[int(total.argmax())],
            )
            for name, total in self.total.items()
        ]
        return sorted(rows, key=lambda row: -row[2])

    def table(self, output: str | int | None = None) -> Table:
        """The indices for one output, or else their averages over all."""
        rows: list[list[Any]] = [
            [n, Fixed(a, 3), Fixed(b, 3), most] for n, a, b, most in self._ranked(output)
        ]
        width = 4 if len(self.labels) > 1 and output is None else 3
        title = "Sobol indices" + ", averaged over the outputs" * (width == 4)
        columns = ["parameter", "first order", "total", "matters most for"]
        return Table(columns[:width], [row[:width] for row in rows], title=title)

    def blocks(self) -> list[Block]:
        return [self.table(), *map(Caution, self.warnings)]

    def plot(self, output: str | int | None = None, *, ax: Any = None) -> plots.Figure:
        """Both indices of each parameter, for one output or else averaged over all."""
        names, first, total, _ = zip(*self._ranked(output), strict=True)
        figure, ax = plots.canvas(ax, (5.5, 1.4 + 0.3 * len(names)))
        ax.barh(range(len(names)), total, 0.7, color=plots.colour(4), label="total")
        ax.barh(range(len(names)), first, 0.4, color=plots.colour(0), label="first order")
        ax.set_yticks(range(len(names)), map(plots.literal, names))
        ax.invert_yaxis()
        plots.label(ax, "share of the variance")
        plots.legend(ax)
        return figure

    def plot_effects(self, output: str | int | None = None, *, ax: Any = None) -> plots.Figure:
        """A panel for each parameter: one output's main effect, or up to four, each scaled."""
        columns = self._columns(output)
        columns = columns[spread_rows(len(columns), 4)]
        figure, axes = plots.grid(ax, len(self.grid), columns=4)
        curves = np.array([effect[:, columns] for effect in self.effects.values()])
        if len(columns) > 1:
            curves = (curves - curves.mean(axis=(0, 1))) / np.ptp(curves, axis=(0, 1))
        for cell, name, curve in zip(axes, self.grid, curves, strict=True):
            for i, j in enumerate(columns):
                text = plots.literal(self.labels[j])
                cell.plot(self.grid[name], curve[:, i], label=text, **plots.line_style(i))
            if cell is not axes[0]:
                cell.sharey(axes[0])
            plots.label(cell, name)
        plots.label(axes[0], y="main effect" + " (scaled)" * (len(columns) > 1))
        plots.legend(axes[0])
        return figure


def _from_cube(response: Response, priors: Any) -> Callable[[Array], Array]:
    """A map from the unit cube to parameter sets, one coordinate to each parameter."""
    names = response.region.names
    if priors is None:
        return response.region.from_unit
    prior = priors if isinstance(priors, JointPrior) else JointPrior(priors)
    check_priors(names, prior)

    def designs(latent: Array) -> Array:
        return design_of(prior.from_latent(latent), names)

    centre = np.zeros((1, prior.dim))
    moves = designs(3 * np.eye(prior.dim) + 0.1) != designs(centre + 0.1)
    if prior.constraints or max(moves.sum(axis=0).max(), moves.sum(axis=1).max(initial=0)) > 1:
        raise PriorError("Sobol indices need independent priors, without constraints. Give those.")
    return lambda cube: designs(scipy.special.ndtri(np.clip(cube, 1e-9, 1 - 1e-9)) @ moves.T)


def sobol_analysis(
    response: Response, runs: Runs, priors: Mapping[str, Any] | JointPrior | None, seed: Seed
) -> Sensitivity:
    """From independently scrambled Sobol sequences, whose scatter gives the errors."""
    names, p, rng = runs.names, len(runs.names), np.random.default_rng(seed)
    from_cube = _from_cube(response, priors)
    cubes = [scipy.stats.qmc.Sobol(2 * p, rng=rng).random(POINTS) for _ in range(SCRAMBLES)]

    def indices(cube: Array) -> Array:
        a, b = from_cube(cube[:, :p]), from_cube(cube[:, p:])
        at_a, at_b = response.mean(a), response.mean(b)
        centre, span = at_a.mean(axis=0), np.ptp(at_a, axis=0)
        span = np.where(span > 0, span, np.inf)
        variance = (((at_a - centre) / span).var(axis=0) + ((at_b - centre) / span).var(axis=0)) / 2
        found = np.empty((2, p, len(span)))
        for i in range(p):
            change = (response.mean(np.where(np.arange(p) == i, b, a)) - at_a) / span
            found[:, i] = ((at_b - centre) / span * change).mean(axis=0), (change**2).mean(0) / 2
        return np.nan_to_num(found / np.where(variance > 0, variance, np.inf))

    estimates = np.array(thread_map(indices, cubes))
    means, errors = estimates.mean(axis=0), estimates.std(axis=0, ddof=1) / np.sqrt(SCRAMBLES)
    background = from_cube(cubes[0][:BACKGROUND, :p])
    grid = from_cube(np.linspace(0.01, 0.99, LEVELS)[:, None].repeat(p, axis=1)).T

    def effect(i: int) -> Array:
        sets = (np.where(np.arange(p) == i, level, background) for level in grid[i])
        return np.array([response.mean(design).mean(axis=0) for design in sets])

    warnings = response.region.complaints(background, 0.05, "the prior")
    if rough := np.count_nonzero(response.errors > ROUGH):
        warnings.append(
            f"The emulator misses over a tenth of the variance of {rough} of the outputs. "
            "Their indices are shares of the part that it predicts."
        )
    parts = (*means, *errors, grid, thread_map(effect, range(p)))
    first, total, first_error, total_error, levels, effects = [
        dict(zip(names, part, strict=True)) for part in parts
    ]
    return Sensitivity(
        runs.labels, first, total, first_error, total_error, levels, effects, warnings
    )
