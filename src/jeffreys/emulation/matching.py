"""Which of an emulator's parameters a prior means, and which of its outputs a measurement does."""

from collections.abc import Collection
from contextlib import suppress
from itertools import cycle
from typing import Any

import numpy as np
import scipy

from jeffreys.arrays import Array, Values
from jeffreys.data import Data, Inputs
from jeffreys.data.columns import as_numbers
from jeffreys.data.units import is_percent, is_rescaled, required_factor
from jeffreys.emulation.between import beyond, interpolated
from jeffreys.emulation.readout import Readout
from jeffreys.emulation.region import Region
from jeffreys.emulation.runs import Runs, column_names, named_columns
from jeffreys.emulation.transforms import Transform
from jeffreys.errors import DataError, EmulatorError, PriorError, did_you_mean
from jeffreys.priors import JointPrior


def owner_of(name: str, available: Collection[str]) -> str:
    """The name of a column's prior: ``v`` for ``v[0]``, unless that has a prior of its own."""
    return name if name in available else name.partition("[")[0]


def check_priors(names: Collection[str], prior: JointPrior) -> None:
    """Refuse priors that lack one of the runs' parameters."""
    known = (*prior.labels, *prior.fixed)
    for name in names:
        if name not in known:
            spare = [other for other in known if other not in names]
            hint = f" {did_you_mean(name, spare)}" if spare else ""
            raise PriorError(
                f"The emulator's parameter {name!r} has no prior. Give one, or a number to fix it; "
                f"or name the design's columns with Runs(..., names=).{hint}"
            )
    for owner in {owner_of(name, prior.names) for name in names} & set(prior.free):
        if not set(prior.labels[prior.flat_slices[owner]]) <= set(names):
            raise PriorError(f"The prior of {owner!r} has more elements than the runs. Match them.")


def design_of(values: Values, names: Collection[str]) -> Array:
    """Parameter sets as rows. A vector's elements are in the order that the runs have them."""
    columns, used = [], dict.fromkeys(values, 0)
    for name in names:
        owner = owner_of(name, values)
        index = name[len(owner) + 1 : -1]
        element = int(index) if index.isdecimal() else used[owner]
        columns.append(values[owner] if owner == name else values[owner][:, element])
        used[owner] += 1
    return np.column_stack(columns).astype(float, copy=False)


def as_design(theta: Any, names: tuple[str, ...]) -> Array:
    """A user's parameter sets as (k, p), from rows, one set, a dict or a table."""
    if column_names(theta):
        columns = [np.atleast_1d(column) for column in named_columns(theta, names, "theta")]
        if len({column.shape for column in columns} - {(1,)}) > 1:
            raise EmulatorError("The columns of theta differ in length. Give one value a set.")
        design = np.column_stack(np.broadcast_arrays(*columns))
    else:
        design = as_numbers(theta, "theta")
        if design.ndim < 2:
            design = design.reshape((-1, 1) if len(names) == 1 else (1, -1))
    if design.ndim != 2 or design.shape[1] != len(names) or not len(design):
        remedy = "Sets are rows: transpose it." if len(design) == len(names) else "Give (k, p)."
        raise EmulatorError(
            f"theta has shape {design.shape}, but the emulator has {len(names)} parameters "
            f"({', '.join(names)}). {remedy}"
        )
    if not np.isfinite(design).all():
        raise EmulatorError("theta holds NaN or infinity. Give finite parameters.")
    return design


def output_columns(runs: Runs, outputs: Any) -> Array:
    """Positions, from names, positions, a slice or a mask."""
    m = runs.outputs.shape[1]
    chosen = outputs if isinstance(outputs, slice) else np.atleast_1d(outputs)
    if isinstance(chosen, np.ndarray) and (chosen.dtype.kind in "USO" or not chosen.size):
        places = {label: i for i, label in enumerate(runs.labels)}
        for name in map(str, chosen):
            if name not in places:
                raise EmulatorError(f"There is no output {name!r}. {did_you_mean(name, places)}")
        return np.array([places[str(name)] for name in chosen], int)
    try:
        return np.arange(m)[chosen]
    except IndexError as error:
        raise EmulatorError(f"Give names, or positions among the {m} outputs: {error}.") from None


def _text_columns(inputs: Inputs, names: Collection[str]) -> list[Array]:
    columns = []
    for name in names:
        with suppress(DataError):
            columns.append(inputs.column(name))
    return [column for column in columns if column.dtype.kind == "U" and column.ndim == 1]


def _output_names_in(inputs: Inputs, runs: Runs) -> Array | None:
    """The column of the data that names outputs. Text in x must; any other column may."""
    if runs.output_names is None:
        return None
    known = set(runs.output_names)
    columns = _text_columns(inputs, ("x", *inputs.names))
    best = max(columns, key=lambda column: len(known.intersection(column)), default=None)
    if best is not None and known.intersection(best):
        return best
    return next(iter(_text_columns(inputs, ["x"])), None)


def own_inputs(runs: Runs) -> Inputs:
    """The outputs as points: by their names, else by their x, else by position."""
    return Inputs.of(runs.output_names or runs.x, len(runs.labels))


def goes_by_position(inputs: Inputs, runs: Runs) -> bool:
    return _output_names_in(inputs, runs) is None and (inputs.x is None or runs.x is None)


def interpolates(runs: Runs) -> bool:
    """Whether the outputs lie on a grid, with one to each point."""
    return runs.x is not None and len(np.unique(runs.x, axis=0)) == len(runs.x) > 1


def check_new_points(inputs: Inputs, fitted: Inputs, runs: Runs) -> None:
    """Refuse another x than the `fitted` one, if x plays no part in finding the outputs."""
    if inputs is fitted or inputs.x is None or not goes_by_position(inputs, runs):
        return
    names = list(inputs.x) if isinstance(inputs.x, dict) else ["x"]
    if fitted.x is None or not all(
        np.array_equal(inputs.column(n), fitted.column(n)) for n in names
    ):
        raise EmulatorError(
            "The emulator's outputs are matched by position, so it can predict only at the data's "
            "own points. Give Runs its x= to predict elsewhere."
        )


def coordinates(inputs: Inputs, runs: Runs) -> Array:
    """The data's x, in the runs' units. Where both have named columns, the names must agree."""
    names, own = runs.x_names or (), list(inputs.x) if isinstance(inputs.x, dict) else ["x"]
    columns = names if names and (set(names) <= set(inputs.names) or len(own) > 1) else own
    x, units = inputs.coordinates(columns), [inputs.unit(name) for name in columns]
    if x.shape[1] != len(runs.x_units):
        raise EmulatorError(
            f"x has {x.shape[1]} columns, but the runs' x has {len(runs.x_units)}. Match them."
        )
    pairs = zip(cycle(units), runs.x_units)
    return x * [required_factor(a, b, "x") if a and b else 1 for a, b in pairs]


def _grid_and_points(inputs: Inputs, runs: Runs) -> tuple[Array, Array]:
    return np.reshape(np.asarray(runs.x), (runs.outputs.shape[1], -1)), coordinates(inputs, runs)


def covers(inputs: Inputs, runs: Runs) -> Array:
    """Which points lie within the x of the outputs. Names and positions have no range."""
    if goes_by_position(inputs, runs) or _output_names_in(inputs, runs) is not None:
        return np.ones(inputs.size, bool)
    return ~beyond(*_grid_and_points(inputs, runs))


def nearest_outputs(inputs: Inputs, runs: Runs) -> Array:
    """The output that each point is, or lies nearest to on the grid."""
    if (names := _output_names_in(inputs, runs)) is not None:
        return output_columns(runs, names)
    if goes_by_position(inputs, runs):
        return np.arange(len(runs.labels))
    grid, x = _grid_and_points(inputs, runs)
    region = Region(grid, [])
    return scipy.spatial.KDTree(region.points).query(region.unit(x))[1]


def check_units(data: Data, runs: Runs) -> None:
    """Refuse measurements in another unit than the outputs that they are matched with."""
    if not any(runs.units):
        return
    for column in np.unique(nearest_outputs(data.inputs, runs)):
        own = runs.units[column]
        # Plain numbers may be percentages among other observables, but hardly km/m.
        if own and (data.y_unit or not is_percent(own)) and is_rescaled(own, data.y_unit or ""):
            raise EmulatorError(
                f"The runs give {runs.labels[column]} in {own}, but y is in "
                f"{data.y_unit or 'plain numbers'}. Give the data in {own}."
            )


def readout_at(inputs: Inputs, runs: Runs, readout: Readout) -> tuple[Readout, Array | None]:
    """The readout at a data set's points, and which outputs they are, unless x says that."""
    m, columns = runs.outputs.shape[1], None
    if (names := _output_names_in(inputs, runs)) is not None:
        columns = output_columns(runs, names)
    elif goes_by_position(inputs, runs):
        if inputs.size != m:
            raise EmulatorError(
                f"There are {inputs.size} measurements for the emulator's {m} outputs, which can "
                "be matched only by position. Give the runs and the data output names or x, or "
                "leave outputs out with emulator.select."
            )
        columns = np.arange(m)
    if columns is not None:
        return readout.take(columns), columns
    grid, x = _grid_and_points(inputs, runs)
    if np.array_equal(x, grid):
        return readout, np.arange(m)
    if len(np.unique(grid, axis=0)) < m:
        raise EmulatorError("Several outputs have the same x. Ask for them by their names.")
    distinct, places = np.unique(x, axis=0, return_inverse=True)
    return interpolated(readout, grid, distinct).take(places.ravel()), None


def _runs_at(inputs: Inputs, runs: Runs) -> tuple[Readout, Array | None]:
    """As `readout_at`, with each run standing for a component."""
    m = runs.outputs.shape[1]
    plain = Transform(np.ones(m), np.ones(m), np.zeros(m), np.zeros(m), np.ones(m))
    whole = Readout(plain, np.nan_to_num(runs.outputs), np.zeros((0, m)), np.zeros(m))
    return readout_at(inputs, runs, whole)


def outputs_at(inputs: Inputs, runs: Runs) -> Array:
    """The runs' own outputs at a data set's points, one run a row."""
    readout, columns = _runs_at(inputs, runs)
    if columns is not None:
        return runs.outputs[:, columns]
    return np.where(np.isnan(runs.outputs).any(axis=1, keepdims=True), np.nan, readout.basis)


def interpolation_variance(inputs: Inputs, runs: Runs) -> Array:
    """The variance that interpolating in x adds to `outputs_at`, averaged over the runs."""
    whole = ~np.isnan(runs.outputs).any(axis=1)
    runs = runs.take(whole) if whole.any() else runs
    return _runs_at(inputs, runs)[0].variances(np.zeros((1, 0)))[0] / len(runs)
