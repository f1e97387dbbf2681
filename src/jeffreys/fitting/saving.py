"""A fit as a file, and its draws for ArviZ, GetDist and pandas."""

import importlib
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from jeffreys import storage
from jeffreys.arrays import Array, count_sets, describe_set, take_sets
from jeffreys.display import plain_text
from jeffreys.errors import JeffreysError, OptionError, StorageError
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.posterior import Posterior
from jeffreys.models import Likelihood
from jeffreys.models.derived import derive
from jeffreys.storage import Variable

MOST_POINTWISE = 10**7  # draws × rows, or 80 MB
CHECKED_DRAWS = 8


class Exports(Posterior, storage.Savable):
    """The ways out of a `Fit`."""

    columns: Callable[[], dict[str, Array]]

    def save(self, path: storage.FilePath, *, log_likelihood: bool | None = None) -> None:
        """Write a netCDF file, which `jf.load` and ArviZ open.

        `log_likelihood` adds each row's term for each draw, which ArviZ's LOO needs. By default it
        is left out if that would pass 80 MB, or if the model is `expensive`.
        """
        storage.save(path, "fit", self, arviz_groups(self, log_likelihood))

    def check_functions(self) -> None:
        _check_functions(self)

    def saved_form(self) -> Posterior:
        """The fit with its Laplace approximation found, while the model is at hand."""
        self.known_laplace = self.laplace
        return self

    def to_arviz(self, *, log_likelihood: bool = True) -> Any:
        """The draws, the data and the pointwise log likelihood, as the tree that ArviZ takes."""
        xarray = _optional("xarray")
        groups = {name: xarray.Dataset(g) for name, g in arviz_groups(self, log_likelihood).items()}
        return xarray.DataTree.from_dict(groups)

    def to_pandas(self) -> Any:
        """A data frame with one draw a row, and a column for each scalar."""
        return importlib.import_module("pandas").DataFrame(self.columns())

    def to_getdist(self) -> Any:
        """GetDist's ``MCSamples``, told of the priors' walls. Spaces, ? and * in names become _."""
        columns = self.columns()
        if not columns:
            raise OptionError("This model has no free parameter, so it has no draws for GetDist.")
        names = dict(
            zip(columns, _distinct(re.sub(r"[\s*?]", "_", n) for n in columns), strict=True)
        )
        ranges = {}
        if self.problem:
            prior = self.problem.prior
            low, high = prior.bounds(self.values)
            for label, *walls in zip(prior.labels, low.min(axis=0), high.max(axis=0), strict=True):
                if label not in prior.periods:
                    ranges[names[label]] = [wall if np.isfinite(wall) else None for wall in walls]
        return _optional("getdist").MCSamples(
            samples=np.column_stack(list(columns.values())),
            names=list(names.values()),
            labels=[_getdist_label(name) for name in columns],
            ranges=ranges,
            sampler="uncorrelated",
            ignore_rows=0,
        )


def arviz_groups(fit: Posterior, log_likelihood: bool | None) -> dict[str, dict[str, Variable]]:
    """ArviZ's groups. The draws are one chain, and a / in a name becomes _."""
    count = len(fit.log_likelihood) if fit.log_likelihood is not None else count_sets(fit.samples)
    draws = {
        "chain": Variable(("chain",), np.arange(1)),
        "draw": Variable(("draw",), np.arange(count)),
    }
    groups = {"posterior": draws | _variables(fit.samples, tuple(draws))}
    parts = fit.problem.parts if fit.problem else {}
    if not parts:
        return groups
    named = dict(zip(parts if len(parts) > 1 else ["y"], parts.values(), strict=True))
    groups["observed_data"] = _variables({name: part.data.y for name, part in named.items()})
    if log_likelihood is None:
        cells = count * sum(len(part.data) for part in parts.values())
        wanted = cells <= MOST_POINTWISE and not fit.options.expensive
    else:
        wanted = log_likelihood
    if wanted:
        # A result that was loaded without its function must still save.
        with suppress(*([] if log_likelihood else [JeffreysError])):
            terms = {n: Likelihood(p.model, p.data).pointwise(fit.values) for n, p in named.items()}
            groups["log_likelihood"] = draws | _variables(terms, tuple(draws))
    return groups


def _check_functions(fit: Posterior) -> None:
    """Refuse functions, handed back on loading, that do not give the values that were saved."""
    if fit.problem is None or fit.terrain is None:
        return
    problem, stored = fit.problem, fit.terrain.log_likelihood
    rows = np.argsort(stored)[np.linspace(0, len(stored) - 1, CHECKED_DRAWS).astype(int)]
    values = take_sets(fit.values, rows)
    present = {
        n: f for n, f in problem.derived.items() if not isinstance(f, storage.AbsentFunction)
    }
    try:
        found = [("ln L", Evaluator(problem).log_likelihood(values), stored[rows], 1e-5)]
        derived = derive(present, problem.prior, values)
        if not problem.prior.has_density:
            derived |= problem.prior.from_latent(fit.terrain.latent[rows])
    except JeffreysError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, StorageError):
            cause = cause.__cause__
        # A StorageError says which function is still missing.
        reason = cause or f"The function is not the one that was fitted. {error}"
        raise StorageError(str(reason)) from error
    found += [(name, again, fit.samples[name][rows], 0.0) for name, again in derived.items()]
    for name, again, saved, tolerance in found:
        if (wrong := ~np.isclose(again, saved, 1e-9, tolerance, equal_nan=True)).any():
            row = int(wrong.argmax())
            raise StorageError(
                f"The function is not the one that was fitted: it gives {name} = {again[row]:.10g} "
                f"where the file has {saved[row]:.10g}, at {describe_set(values, row)}. "
                "Hand back the function as it was, or fit again."
            )


def netcdf_names(names: Iterable[str]) -> list[str]:
    """Distinct names that netCDF takes for variables or groups, and that mean no path."""
    safe = (re.sub(r"/|^\W|\s$|^$", "_", plain_text(name))[:60] for name in names)
    return _distinct(safe, taken=("chain", "draw", "jeffreys"))


def _variables(arrays: dict[str, Array], leading: tuple[str, ...] = ()) -> dict[str, Variable]:
    """With `leading` dimensions, the arrays' rows are the draws of one chain."""
    variables = {}
    for name, array in zip(netcdf_names(arrays), arrays.values(), strict=True):
        values = array[None] if leading else array
        own = tuple(f"{name}_dim_{k}" for k in range(values.ndim - len(leading)))
        variables[name] = Variable(leading + own, values)
    return variables


def _distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    used, distinct = set(taken), []
    for name in names:
        while name in used:
            name += "_"
        used.add(name)
        distinct.append(name)
    return distinct


def _getdist_label(name: str) -> str:
    """GetDist sets labels as mathematics; this one prints the name."""
    text = re.sub(r"[_ ]", r"\\\g<0>", re.sub(r"[^\w\[\]()+\-./ ]", " ", name))
    return rf"\mathrm{{{text}}}"


def _optional(package: str) -> ModuleType:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise OptionError(f"This needs {package}: pip install {package}") from error
