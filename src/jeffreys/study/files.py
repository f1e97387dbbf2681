"""The tables that a study names: data, points, simulator runs and prior ranges."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import jeffreys as jf
from jeffreys import campaigns
from jeffreys.arrays import Array
from jeffreys.data import Data, Inputs
from jeffreys.data.units import column_units, conversion, required_factor, setting_in_unit
from jeffreys.errors import DataError, EmulatorError, PriorError
from jeffreys.predictors import resolve_setting
from jeffreys.priors import JointPrior
from jeffreys.storage.fingerprint import file_digest
from jeffreys.study import schema
from jeffreys.tables import Matrix, Table, TableWarning, read_covariance, read_data, read_table

_RUN_LABEL = re.compile(r"(run|design([ _]?point)?|point|sample)([ _]?(id|no|number))?|id", re.I)
_REMARKS = re.compile(r"(note|comment|remark)s?", re.I)


@dataclass(frozen=True)
class Places:
    """Points as `predict` takes them, and the table that they came from, if any."""

    x: Any = None
    table: Table | None = None

    def setting(self, written: Any, name: str, data: Data | None) -> Any:
        """A number for each point, from a column's name or a formula."""
        if not isinstance(written, str):
            return written
        known = data.inputs if data else None
        if self.table is not None and written in self.table:
            units = (data.y_unit, data.inputs.unit("x")) if data else (None, None)
            own = self.table.column(written).unit
            return setting_in_unit(name, self.table.numbers(written), own, *units)
        inputs = known.like(self.x) if known else Inputs.of(self.x)
        return np.resize(resolve_setting(written, name, inputs, JointPrior({}))({}), inputs.size)


@dataclass
class Files:
    """Reads from `folder`, and keeps each file's digest and what the reader had to remark."""

    folder: Path
    digests: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def path(self, name: str) -> Path:
        return self.folder / Path(name).expanduser()

    @contextmanager
    def _reading(self, *names: str | None) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", TableWarning)
            yield
        self.notes += [str(w.message) for w in caught if str(w.message) not in self.notes]
        self.digests |= {name: file_digest(self.path(name)) for name in names if name}

    def table(self, spec: schema.TableFile, **defaults: Any) -> Table:
        with self._reading(spec.file):
            return read_table(self.path(spec.file), **defaults | spec.given(but=("file",)))

    def covariance(self, spec: schema.File) -> Array:
        with self._reading(spec.file):
            return read_covariance(self.path(spec.file), **spec.given(but=("file",)))

    def data(self, spec: schema.DataFile, **defaults: Any) -> Data:
        arguments = defaults | spec.given(but=("file",))
        if cov := spec.cov:  # given a path, the data can name it as their source
            has_keys = cov.given(but=("file",))
            arguments["cov"] = self.covariance(cov) if has_keys else self.path(cov.file)
        with self._reading(spec.file, cov.file if cov else None):
            return read_data(self.path(spec.file), **arguments)

    def points(self, spec: schema.Points | None, known: Inputs | None = None) -> Places:
        """`known` are the data's own points, whose names and unit a table's columns take."""
        if spec is None:
            return Places()
        if spec.file:
            table = self.table(spec.file)
            return Places(_x_from(table, known), table)
        if spec.start is not None and spec.to is not None:
            ends = spec.start, spec.to, spec.n
            return Places(np.geomspace(*ends) if spec.log else np.linspace(*ends))
        return Places(spec.columns if spec.values is None else spec.values)

    def runs(self, spec: schema.Emulator) -> jf.Runs:
        """A design table and an output table. A gap in the outputs is a failure."""
        assert spec.design and spec.outputs
        design = _run_rows(self.table(spec.design))
        (outputs, units), sd = self._results(spec.outputs, design), None
        if spec.sd:
            errors, own = self._results(spec.sd, design)
            same_names = sorted(errors.names) == sorted(outputs.names)
            if not same_names and _is_named(errors) and _is_named(outputs):
                raise EmulatorError(
                    f"{spec.sd.file} does not have the columns of {spec.outputs.file}. "
                    "Give both the same header."
                )
            order = [errors.names.index(n) for n in outputs.names] if same_names else slice(None)
            sd = errors.values[:, order]
            for column, (stated, unit) in enumerate(zip(np.array(own)[order], units, strict=False)):
                if stated and unit:
                    sd[:, column] *= required_factor(stated, unit, spec.sd.file, differences=True)
        names = [matrix.names if _is_named(matrix) else None for matrix in (design, outputs)]
        grid = self._grid(spec.x)
        return jf.Runs(design.values, outputs.values, names[0], sd, names[1], units=units, **grid)

    def _grid(self, spec: schema.Points | None) -> dict[str, Any]:
        places = self.points(spec)
        table = places.table
        return {
            "x": places.x,
            "x_units": None if table is None else column_units(table, table.names),
        }

    def stored_runs(self, spec: schema.Emulator) -> jf.Runs:
        """A store's runs, on the section's grid if it gives one."""
        runs = jf.read_runs(self.path(str(spec.store)))
        if spec.x is None:
            return runs
        given = runs.design, runs.outputs, runs.names, None, runs.output_names
        return jf.Runs(*given, units=runs.units, **self._grid(spec.x))

    def stored_priors(self, store: str) -> dict[str, str]:
        """The priors that a store's runs were drawn from."""
        return dict(campaigns.read_header(self.path(store)).get("written", {}))

    def _results(self, spec: schema.TableFile, design: Matrix) -> tuple[Matrix, list[str | None]]:
        """One row for each of the design's, by label where both have labels; and the units."""
        table = self.table(spec)
        if len(table) != len(design.values):  # a run that failed wholly is a row of bare commas
            table = self.table(spec, keep_empty_rows=True)
        found = _run_rows(table, allow_missing=True)
        units = column_units(table, found.names)
        if not (found.labels and design.labels) or found.labels == design.labels:
            return found, units
        rows = {label: row for row, label in enumerate(found.labels)}
        if len(rows) < len(found.labels) or sorted(rows) != sorted(design.labels):
            odd = sorted(set(rows) ^ set(design.labels))
            cause = f"Only one has {odd[0]!r}." if odd else "A label is repeated."
            raise EmulatorError(
                f"The rows of {spec.file} are not those of the design. {cause} "
                "Give each run one row in both."
            )
        values = found.values[[rows[label] for label in design.labels]]
        return Matrix(values, found.names, design.labels), units

    def ranges(self, spec: schema.TableFile) -> dict[str, str]:
        """Uniform priors from a table of lowest and highest values, either way round."""
        values, names, labels = self.table(spec).matrix()
        if labels and len(names) == 2 and not (len(labels) == 2 and _are_ends(labels)):
            values, names = values.T, labels
        if len(values) != 2 or not (values[0] < values[1]).all():
            raise PriorError(
                f"{spec.file} is not a table of ranges. Give each parameter a column (or a row) "
                "with its name, its lowest value and then its highest."
            )
        ends = zip(names, *values.tolist(), strict=True)
        return {name: f"uniform({low!r}, {high!r})" for name, low, high in ends}


def _run_rows(table: Table, allow_missing: bool = False) -> Matrix:
    """A column such as ``run`` labels the rows, even by number and wherever it stands."""
    label = next((name for name in table.names if _RUN_LABEL.fullmatch(name)), None)
    if label is not None and not table.column(label).is_text:
        numbers = table.numbers(label, allow_missing=True)
        if (numbers % 1 != 0).any() or len(np.unique(numbers)) < len(numbers):
            label = None  # it is a quantity
    places = range(table.has_labels, len(table.names))
    kept = [i for i in places if table.name(i) != label and not _REMARKS.fullmatch(table.name(i))]
    found = table.matrix(kept, allow_missing=allow_missing)
    return found if label is None else found._replace(labels=tuple(table.text(label).tolist()))


def _is_named(matrix: Matrix) -> bool:
    return not all(name[:3] == "col" and name[3:].isdigit() for name in matrix.names)


def _are_ends(labels: tuple[str, ...]) -> bool:
    return labels[0].casefold().startswith(("min", "low", "from"))


def _x_from(table: Table, known: Inputs | None) -> Any:
    """A table's columns, under the names and in the unit that the data's had."""
    wanted = ("x", *known.names) if known else table.names
    columns = {
        name: table.text(name)
        if table.column(name).is_text
        else table.numbers(name, allow_missing=True)
        for name in wanted
        if name in table
    }
    for name in columns.keys() & (known.units if known else ()):
        if known and (unit := table.column(name).unit) and unit != known.units[name]:
            where = f"{table.source}: {name}"
            columns[name] = columns[name] * required_factor(unit, known.units[name], where)
    if known is None or isinstance(known.x, dict):
        return table[0] if len(table.names) == 1 and not known else columns
    own = next((name for name in (known.x_name, "x") if name and name in table), None)
    if own is None and len(table.names) > 1 and table.column(0).name:
        raise DataError(
            f"{table.source} has no column {known.x_name or 'x'!r}. Name its x column so."
        )
    x, unit = table[own or 0], table.column(own or 0).unit
    if unit and known.x_unit:
        factor = conversion(unit, known.x_unit, differences=False)
        if factor is None:
            raise DataError(
                f"{table.source} gives x in {unit}, but the data in {known.x_unit}. Use one unit."
            )
        x = x * factor
    others = {name: c for name, c in columns.items() if name not in ("x", known.x_name)}
    return others | {known.x_name or "x": x} if others else x
