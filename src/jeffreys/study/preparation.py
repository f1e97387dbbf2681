"""Everything that can be read and checked before any work starts."""

from itertools import combinations
from typing import Any

import jeffreys as jf
from jeffreys.arrays import checksum
from jeffreys.data import Data, Inputs
from jeffreys.errors import PriorError, StudyError, did_you_mean, naming
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.problem import Problem
from jeffreys.predictors import Caller
from jeffreys.priors import JointPrior
from jeffreys.study import schema
from jeffreys.study.code import UserCode
from jeffreys.study.files import Files
from jeffreys.study.priors import EVERY, SharedPriors
from jeffreys.study.recipes import Recipe, RecipeMaker, Source, arguments_of, simulator_of
from jeffreys.study.series import series_arguments


class Prepared:
    """A study with its files read, its functions loaded and its priors handed out."""

    def __init__(self, study: schema.Study, code: UserCode) -> None:
        self.study, self.code = study, code
        self.files, self.shared = Files(code.folder), SharedPriors(study.priors)
        gaps = {"allow_missing": True} if study.mix and not study.compare else {}
        self.data = {name: self.files.data(spec, **gaps) for name, spec in study.data.items()}
        self.simulators: dict[str, Any] = {}
        self.simulator_sources = {name: self._simulator(name) for name in study.simulators}
        self.runs: dict[str, jf.Runs] = {}
        self.emulator_sources = {name: self._emulator(name) for name in study.emulators}
        maker = RecipeMaker(
            self.shared, code, self.data, self.emulator_sources, self.simulator_sources
        )
        self.recipes: dict[str, dict[str, Recipe]] = {}
        for name, spec in study.models.items():
            with naming(f"Model {name!r}"):
                self.recipes[name] = maker.recipes(name, spec)
        self.series: dict[str, dict[str, Any]] = {}
        for name, series in study.series.items():
            with naming(f"Series {name!r}"):
                given = self.files, self.shared, self.inputs()
                self.series[name] = series_arguments(name, series, *given)
        self.shared.refuse_unused()
        for name in study.models:
            with naming(f"Model {name!r}"):
                self._try_out(name)
        self._refuse_twins()
        if isinstance(varied := study.checks.prior_sensitivity, list):
            with naming("checks.prior_sensitivity"):
                self.require_parameters(varied, study.compared)

    def require_parameters(self, names: list[str], models: list[str]) -> None:
        """Refuse a name that none of the models has as a parameter or a derived quantity."""
        known = [n for model in models for r in self.recipes[model].values() for n in r.priors]
        known += [name for model in models for name in self.study.models[model].derived]
        for name in names:
            if name.partition("[")[0] not in known:
                raise StudyError(f"There is no parameter {name!r}. {did_you_mean(name, known)}")

    def _refuse_twins(self) -> None:
        """A shared prior frees a function's argument even in the model that was to hold it."""
        for pair in combinations(self.study.compared, 2):
            one, other = (list(self.recipes[name].values()) for name in pair)
            specs = [self.study.models[name].model_dump(exclude={"priors"}) for name in pair]
            if specs[0] != specs[1] or [r.priors for r in one] != [r.priors for r in other]:
                continue
            if freed := [n for n in self.study.priors if any(n in r.optional for r in one)]:
                raise PriorError(
                    f"The models {pair[0]!r} and {pair[1]!r} are the same, since [priors] frees "
                    f"{', '.join(freed)} in both. Move each such prior to the models that vary "
                    "it, or give a number for it in the priors of those that hold it."
                )

    @property
    def measurements(self) -> Data | dict[str, Data] | None:
        """The data as `fit` takes them."""
        return self.data if len(self.data) > 1 else next(iter(self.data.values()), None)

    @property
    def data_identity(self) -> list[Any]:
        """All that decides the data. The numbers are there too, since a ReadMe can change them."""
        digests = self.files.digests
        return [
            (
                name,
                spec.model_dump(),
                digests[spec.file],
                spec.cov and digests[spec.cov.file],
                data.checksum,
                checksum(data.sigma),
            )
            for (name, spec), data in zip(self.study.data.items(), self.data.values(), strict=True)
        ]

    def dataset(self, name: str | None = None) -> Data | None:
        """By default the first."""
        return self.data.get(name or next(iter(self.data), ""))

    def inputs(self, dataset: str | None = None) -> Inputs | None:
        return data.inputs if (data := self.dataset(dataset)) else None

    def model(self, name: str, emulators: dict[str, Any]) -> Any:
        """A `Model`, or a dict of them for a joint fit."""
        models = {data: recipe.model(emulators) for data, recipe in self.recipes[name].items()}
        return models if len(models) > 1 else next(iter(models.values()))

    def _simulator(self, name: str) -> Source:
        spec = self.study.simulators[name]
        with naming(f"Simulator {name!r}"):
            simulator = self.simulators[name] = simulator_of(spec, self.code)
            known = [*self.study.priors, *spec.priors]
            if spec.function:
                needed = arguments_of(simulator, known, skip=0)
            else:
                needed = simulator.parameters([*known, "seed"])
            needed = [n for n in needed if n != "seed" or n in known]
            priors = self.shared.serve(name, spec.priors, needed, None)
            spare = {n: prior for n, prior in spec.priors.items() if n != EVERY}
            JointPrior(priors := priors | spare)
        return Source(needed, priors)

    def _emulator(self, name: str) -> Source:
        spec = self.study.emulators[name]
        with naming(f"Emulator {name!r}"):
            priors = self._design_priors(spec) | spec.priors
            if spec.simulator:
                source = self.simulator_sources[spec.simulator]
                fixed = JointPrior(source.priors).fixed
                free = [parameter for parameter in source.parameters if parameter not in fixed]
                return Source(free, {**source.priors, **priors})
            runs = self.files.stored_runs(spec) if spec.store else self.files.runs(spec)
        self.runs[name] = runs
        known = {*self.study.priors, *priors}
        stems = (n if n in known else n.partition("[")[0] for n in runs.names)
        self.shared.asked.update(parameters := list(dict.fromkeys(stems)))
        return Source(parameters, priors)

    def _design_priors(self, spec: schema.Emulator) -> dict[str, Any]:
        """Those of a store or a table of ranges, which give way to any that the study names."""
        found = self.files.stored_priors(spec.store) if spec.store else {}
        found |= self.files.ranges(spec.ranges) if spec.ranges else {}
        return {name: prior for name, prior in found.items() if name not in self.study.priors}

    def _try_out(self, name: str) -> None:
        """A misspelt name shows now, and not after hours of other work."""
        recipes = self.recipes[name].values()
        if any(recipe.predictor is None for recipe in recipes):
            for recipe in recipes:
                JointPrior(recipe.priors, recipe.options.get("constraints", ()))
            return
        model = self.model(name, {})
        if name in self.study.compared and self.measurements is not None:
            problem = Problem.of(model, self.measurements)
            if not problem.runs_user_code:
                Evaluator(problem)
            for part in problem.parts.values():
                part.model.predictor.at(part.data.inputs, part.model.prior, Caller())
