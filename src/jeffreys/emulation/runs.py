"""A simulator's inputs and outputs, one run a row, checked once."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from jeffreys import plots, storage
from jeffreys.arrays import Array
from jeffreys.data.columns import as_numbers, is_table, keys_of
from jeffreys.data.units import column_units, required_factor, unit_of
from jeffreys.display import Block, Printable, Table
from jeffreys.errors import EmulatorError, did_you_mean


def column_names(table: Any) -> list[str] | None:
    """The names in a dict, data frame, astropy table or record array. None for a plain array."""
    names = (
        keys_of(table) if is_table(table) else getattr(getattr(table, "dtype", 0), "names", None)
    )
    if names is None or not all(isinstance(name, str) for name in names):
        return None
    return list(names)


def named_columns(table: Any, names: Sequence[str], what: str) -> list[Array]:
    """The columns of a table that has names, in the order of `names`."""
    known = column_names(table) or []
    for name in names:
        if name not in known:
            raise EmulatorError(f"There is no {name!r} in {what}. {did_you_mean(name, known)}")
    return [as_numbers(table[name], f"{name!r} in {what}") for name in names]


def _matrix(table: Any, names: Sequence[str] | None, what: str) -> tuple[Array, Any]:
    """Rows of numbers, and the names of their columns if there are any."""
    if isinstance(names, str):
        names = [names]
    names = None if names is None else tuple(str(name) for name in names)
    if known := column_names(table):
        names = names or tuple(known)
        columns = named_columns(table, names, what)
        if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
            shapes = ", ".join(f"{n} {c.shape}" for n, c in zip(names, columns, strict=True))
            raise EmulatorError(
                f"The columns of {what} have shapes {shapes}. Give one value a run."
            )
        matrix = np.column_stack(columns)
    else:
        matrix = as_numbers(table, what)
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise EmulatorError(f"The shape of {what} is {matrix.shape}. Give one row for each run.")
    if repeated := [name for name, count in Counter(names or ()).items() if count > 1]:
        raise EmulatorError(f"Two columns of {what} are named {repeated[0]!r}. Rename one.")
    return matrix.reshape(len(matrix), -1), names


def _units(
    stated: Sequence[str | None] | None, table: Any, names: Sequence[str] | None, width: int
) -> tuple[str | None, ...]:
    """One for each column: those stated, or else the table's own."""
    if isinstance(stated, str):
        return (stated,) * width
    if stated:
        return tuple(stated)
    known = column_names(table)
    return tuple(column_units(table, names or known) if known else [unit_of(table)] * width)


def _check_width(matrix: Array, count: int, what: str, labels: str) -> None:
    if matrix.shape[1] != count:
        remedy = "Runs are rows: transpose it." if len(matrix) == count else "Give one a column."
        raise EmulatorError(
            f"The shape of {what} is {matrix.shape}, but there are {count} {labels}. {remedy}"
        )


def _check_order(design: Any, outputs: Any) -> None:
    """Refuse data frames whose indexes show that one has been sorted or shuffled."""
    one, other = (getattr(table, "index", ()) for table in (design, outputs))
    are_frames = np.ndim(one) == np.ndim(other) == 1
    if are_frames and list(one) != list(other) and set(one) == set(other):
        raise EmulatorError(
            "The design and the outputs have the same index in different orders. Put the runs in "
            "one order: outputs.loc[design.index]."
        )


def grid_labels(x: Array) -> tuple[str, ...]:
    rows = x.reshape(len(x), -1)
    return tuple("x = " + ", ".join(f"{value:.6g}" for value in row) for row in rows)


class Runs(Printable, storage.Savable):
    """n runs of a simulator: `design` is (n, p) and `outputs` is (n, m), with NaN for a failure.

    Either may be a table or a dict, whose columns then give the names. `sd` is each output's Monte
    Carlo error: (n, m), (m,) or a number. `x` places the outputs on a grid: (m,), (m, k),
    or named columns. `units` has one for each output and `x_units` one for each column of x;
    astropy quantities bring their own.
    """

    def __init__(
        self,
        design: Any,
        outputs: Any,
        names: Sequence[str] | None = None,
        sd: Any = None,
        output_names: Sequence[str] | None = None,
        x: Any = None,
        x_names: Sequence[str] | None = None,
        units: Sequence[str | None] | None = None,
        x_units: Sequence[str | None] | None = None,
    ) -> None:
        self.design, names = _matrix(design, names, "the design")
        self.outputs, output_names = _matrix(outputs, output_names, "the outputs")
        self.names = tuple(names or (f"theta{i + 1}" for i in range(self.design.shape[1])))
        self.output_names = None if output_names is None else tuple(output_names)
        self.units = _units(units, outputs, self.output_names, self.outputs.shape[1])
        self._check_shapes()
        _check_order(design, outputs)
        if not np.isfinite(self.design).all():
            row, column = np.argwhere(~np.isfinite(self.design))[0]
            raise EmulatorError(
                f"{self.names[column]} is {self.design[row, column]} in row {row} (from 0) of the "
                "design. Mend that run or leave it out."
            )
        self.outputs[np.isinf(self.outputs)] = np.nan
        self.x_names: tuple[str, ...] | None
        grid, self.x_names = (np.zeros((0, 0)), None) if x is None else _matrix(x, x_names, "x")
        self.x = None if x is None else self._checked_x(grid)
        self.x_units = _units(x_units, x, self.x_names, grid.shape[1])
        _check_width(grid, len(self.x_units), "x", "x_units")
        self.sd = None if sd is None else self._checked_sd(sd)

    def _check_shapes(self) -> None:
        design, outputs = self.design.shape, self.outputs.shape
        _check_width(self.design, len(self.names), "the design", "names")
        if design[0] != outputs[0]:
            remedy = "Give both the same runs, in the same order."
            if design[0] == outputs[1]:
                remedy = "Runs are rows: transpose the outputs."
            elif design[1] in outputs:
                which = "the design" if design[1] == outputs[0] else "both"
                remedy = f"Runs are rows: transpose {which}."
            raise EmulatorError(
                f"The design has {design[0]} rows, but the outputs have {outputs[0]} (shapes "
                f"{design} and {outputs}). {remedy}"
            )
        _check_width(self.outputs, len(self.units), "the outputs", "units")
        if self.output_names is not None:
            _check_width(self.outputs, len(self.output_names), "the outputs", "output names")

    def _checked_sd(self, sd: Any) -> Array:
        (n, m), given = self.outputs.shape, sd
        if column_names(sd):
            sd = _matrix(sd, self.output_names, "sd")[0]
        sd = as_numbers(sd, "sd")
        if m == 1 and sd.shape == (n,):
            sd = sd[:, None]
        if sd.shape not in ((), (m,), (n, m)):
            remedy = "Runs are rows: transpose it." if sd.shape == (m, n) else "Match them."
            raise EmulatorError(f"sd has shape {sd.shape}, but the outputs have {(n, m)}. {remedy}")
        pairs = zip(_units(None, given, self.output_names, m), self.units, strict=True)
        sd = sd * [
            required_factor(a, b, "sd", differences=True) if a and b else 1 for a, b in pairs
        ]
        # A relative error times a negative output is negative, and means the same.
        sd = np.where(np.isnan(self.outputs), np.nan, np.where(self.outputs < 0, np.abs(sd), sd))
        bad = ~np.isnan(self.outputs) & ~(np.isfinite(sd) & (sd >= 0))
        if bad.any():
            row, column = np.argwhere(bad)[0]
            raise EmulatorError(
                f"sd is {sd[row, column]:g} for {self.labels[column]} in row {row} (from 0). "
                "Give a standard deviation of zero or more, or mark that output as NaN."
            )
        return sd

    def _checked_x(self, x: Array) -> Array:
        _check_width(self.outputs, len(x), "the outputs", "points in x")
        if not np.isfinite(x).all():
            raise EmulatorError("x holds NaN or infinity. Give every output a position.")
        if self.output_names is None and len(np.unique(x, axis=0)) < len(x):
            raise EmulatorError("Two outputs have the same x. Tell them apart with output_names.")
        return x[:, 0] if x.shape[1] == 1 else x

    def __len__(self) -> int:
        return len(self.design)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """What to call each output in a table or a message."""
        if self.output_names is not None:
            return self.output_names
        if self.x is not None:
            return grid_labels(self.x)
        return tuple(f"output {i}" for i in range(self.outputs.shape[1]))

    @property
    def failed(self) -> Array:
        """Which runs gave no output at all."""
        return np.asarray(np.isnan(self.outputs).all(axis=1))

    def take(self, rows: Any) -> Runs:
        """Some of the runs, by slice, indices or mask."""
        sd = None if self.sd is None else self.sd[rows]
        labels = self.output_names, self.x, self.x_names, self.units, self.x_units
        return Runs(self.design[rows], self.outputs[rows], self.names, sd, *labels)

    def select(self, columns: Array) -> Runs:
        """The same runs with some of their outputs."""
        sd = None if self.sd is None else self.sd[:, columns]
        names = self.output_names and [self.output_names[i] for i in columns]
        x = None if self.x is None else self.x[columns]
        labels = names, x, self.x_names, [self.units[i] for i in columns], self.x_units
        return Runs(self.design, self.outputs[:, columns], self.names, sd, *labels)

    def plot(self, output: int = 0, *, ax: Any = None) -> plots.Figure:
        """The output at this position against each parameter. Ticks mark the runs that lack it."""
        figure, axes = plots.grid(ax, len(self.names), columns=4)
        y = self.outputs[:, output]
        for cell, name, column in zip(axes, self.names, self.design.T, strict=True):
            cell.plot(column, y, ".", color=plots.colour(0), rasterized=len(y) > 1000)
            lost, along = column[np.isnan(y)], cell.get_xaxis_transform()
            cell.plot(lost, np.full(len(lost), 0.03), "|", color=plots.colour(1), transform=along)
            plots.label(cell, name)
        plots.label(axes[0], y=self.labels[output])
        return figure

    def blocks(self) -> list[Block]:
        summary = f"{len(self)} runs with {self.outputs.shape[1]} outputs each."
        if missing := int(np.isnan(self.outputs).sum()):
            summary += f" Failed: {missing} outputs, and {self.failed.sum()} whole runs."
        ranges = zip(self.names, self.design.min(axis=0), self.design.max(axis=0), strict=True)
        return [summary, Table(["parameter", "lowest", "highest"], list(ranges))]
