"""Choose a method by K-fold cross-validation, in which no held-out row informs its own forecast."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from jeffreys.arguments import whole_number
from jeffreys.arrays import Array
from jeffreys.display import Block, Cell, Fixed, Measured, Printable, Table
from jeffreys.errors import OptionError
from jeffreys.mixing.methods import CANDIDATES, SWITCHED
from jeffreys.mixing.switching import Switching
from jeffreys.mixing.task import Forecast, Task, Unsuitable

LEAST_ROWS = 4
FOLD_TOLERANCE = 0.2  # in ln Z: a fold needs draws, not a precise evidence
Z90 = 1.6448536


@dataclass(frozen=True, eq=False)
class CrossValidation(Printable):
    """For each method and held-out row: ln(predictive density), the error, and the stated sd."""

    folds: int
    log_densities: dict[str, Array]
    errors: dict[str, Array]
    sds: dict[str, Array]
    skipped: dict[str, str]

    @property
    def scores(self) -> dict[str, float]:
        """Each method's summed held-out ln density, best first."""
        sums = {name: float(terms.sum()) for name, terms in self.log_densities.items()}
        return dict(sorted(sums.items(), key=lambda pair: -pair[1]))

    @property
    def best(self) -> str:
        return next(iter(self.scores))

    def coverage(self, method: str) -> float:
        """The share of held-out rows within 1.645 standard deviations, which should be 90%."""
        return float(np.mean(np.abs(self.errors[method]) <= Z90 * self.sds[method]))

    def table(self) -> Table:
        rows: list[list[Cell]] = []
        top = self.log_densities[self.best]
        for name, score in self.scores.items():
            with np.errstate(all="ignore"):
                behind = top - self.log_densities[name]
                lag = Measured(behind.sum(), np.sqrt(len(behind)) * behind.std())
            rms = float(np.sqrt(np.mean(self.errors[name] ** 2)))
            shown = lag if name != self.best and np.isfinite(behind).all() else None
            rows.append([name, Fixed(score, 1), shown, rms, f"{self.coverage(name):.0%}"])
        return Table(
            ["method", "held-out ln density", "behind by", "RMS error", "in 90% band"],
            rows,
            title=f"{self.folds}-fold cross-validation",
            notes=[f"Not tried: {name}. {why}" for name, why in self.skipped.items()],
        )

    def blocks(self) -> list[Block]:
        return [self.table()]

    @property
    def warnings(self) -> list[str]:
        share, rows = self.coverage(self.best), len(self.errors[self.best])
        text = (
            f"Even the best method's 90% bands held only {share:.0%} of the held-out rows, so the "
            "bands are too narrow. Give the models their own errors, or check the data's."
        )
        return [text] if share < 0.87 - 3 * np.sqrt(0.09 / rows) else []


def cross_validate(task: Task, folds: int) -> CrossValidation:
    data = task.measured
    folds = whole_number(folds, "folds", least=2)
    if len(data) < LEAST_ROWS:
        raise OptionError(f"{len(data)} rows are too few to choose a method by. Give method=.")
    folds = min(folds, len(data))
    tolerance = max(task.options.tolerance, FOLD_TOLERANCE)
    quick = dataclasses.replace(task.options, tolerance=tolerance, progress=False)
    task = dataclasses.replace(task, options=quick, whole=len(data))
    labels = np.random.default_rng(task.seed).permutation(len(data)) % folds
    found, skipped = {name: np.empty((3, len(data))) for name in CANDIDATES}, {}
    switches: dict[str, Switching] = {}

    def forecast(name: str, training: Array, train: Task, test: Task) -> Forecast:
        if name not in SWITCHED:
            return CANDIDATES[name](train).forecast(test)
        if name not in switches:  # one fit to all the rows serves every fold
            switches[name] = SWITCHED[name](task)
        return switches[name].held_out(training, test)

    for fold in range(folds):
        held = np.flatnonzero(labels == fold)
        train, test = task.take(np.flatnonzero(labels != fold)), task.take(held)
        for name in list(found):
            try:
                said = forecast(name, labels != fold, train, test)
            except Unsuitable as reason:
                skipped[name] = str(reason)
                del found[name]
            else:
                density = np.where(np.isnan(said.log_density), -np.inf, said.log_density)
                found[name][:, held] = density, data.y[held] - said.mean, np.sqrt(said.variance)
    densities, errors, sds = ({name: rows[i] for name, rows in found.items()} for i in range(3))
    return CrossValidation(folds, densities, errors, sds, skipped)
