"""The steps that learn from the data, in order: simulate, emulate, fit, compare, check, mix."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import jeffreys as jf
from jeffreys import campaigns
from jeffreys.arrays import checksum
from jeffreys.errors import naming
from jeffreys.priors import JointPrior
from jeffreys.study import advice, schema
from jeffreys.study.cache import Cache, Step
from jeffreys.study.preparation import Prepared
from jeffreys.study.publishing import file_name
from jeffreys.study.results import StudyResults
from jeffreys.study.validation import MIXTURE

_LIMITS = ("tolerance", "expensive", "max_calls", "max_seconds", "invalid")


class Steps:
    """Does the work. `steps` remembers what went into each result, by the result's name."""

    def __init__(self, ready: Prepared, cache: Cache, out: Path | None, executor: Any) -> None:
        self.ready, self.study, self.cache, self.out = ready, ready.study, cache, out
        options = self.study.options
        self.where: dict[str, Any] = {
            "workers": options.workers,
            "executor": executor,
            "progress": options.progress,
        }
        self.seed: dict[str, Any] = {"seed": self.study.seed}
        self.limits = options.given(*_LIMITS) | self.seed
        self.results = StudyResults(self.study.title, self.study.seed)
        self.steps: dict[tuple[str, str], Step] = {}

    def run(self) -> None:
        study, results = self.study, self.results
        for name, series in study.series.items():
            with naming(f"Series {name!r}"):
                results.series[name] = self._truncate(name, series)
        for name, simulator in study.simulators.items():
            if simulator.n:
                with naming(f"Simulator {name!r}"):
                    results.runs[name] = self._simulate(name, simulator)
        for name, emulator in study.emulators.items():
            with naming(f"Emulator {name!r}"):
                self._emulate(name, emulator)
        for name in study.compared:
            with naming(f"Model {name!r}"):
                results.fits[name] = self._fit(name, study.models[name])
        if results.fits:
            odds = study.compare.prior_odds if study.compare else None
            results.comparison = jf.compare(results.fits, prior_odds=odds)
            with naming("checks"):
                self._check(study.checks, results.comparison)
        if study.mix:
            results.mixture = self._mix(study.mix)

    def _store(self, simulator: str) -> Path | None:
        if written := self.study.simulators[simulator].store:
            return self.ready.files.path(written)
        return self.out and self.out / "runs" / file_name(simulator)

    def _campaign(self, spec: schema.Simulator, store: Path | None) -> dict[str, Any]:
        """The options that `simulate` and `calibrate` share."""
        seed = self.study.seed
        # The runs are dear, so a store keeps its own seed when the study's changes.
        if store and (store / campaigns.JOURNAL).is_file():
            seed = campaigns.read_header(store).get("seed", seed)
            if seed != self.study.seed and self.study.given("seed"):
                self.ready.files.notes.append(f"The store {store} keeps its own seed, {seed}.")
        grid = {"x": self.ready.files.points(spec.x).x, "store": store, "seed": seed}
        return self.where | spec.given("timeout", "same", "patience", "output_names") | grid

    def _simulate(self, name: str, spec: schema.Simulator) -> jf.Runs:
        assert spec.n
        priors = self.ready.simulator_sources[name].priors
        options = self._campaign(spec, self._store(name)) | spec.given("design", "retry")
        return jf.simulate(self.ready.simulators[name], priors, spec.n, **options)

    def _emulate(self, name: str, spec: schema.Emulator) -> None:
        runs = self.results.runs[spec.simulator] if spec.simulator else self.ready.runs[name]
        content = checksum(
            runs.design, runs.outputs, runs.sd, runs.x, repr((runs.units, runs.x_units))
        )
        options = spec.given("transform", "components", "tolerance") | self.seed
        inputs = [content, runs.names, runs.output_names, runs.x_names, options, spec.without]

        def emulate() -> jf.Emulator:
            emulator = jf.emulate(runs, **options)
            return emulator.without(spec.without) if spec.without else emulator

        step = self.steps["emulator", name] = Step(f"emulator {name}", inputs)
        emulator = self.results.emulators[name] = self.cache.result(step, emulate)
        if spec.validation:
            after = Step(f"validation of {name}", None, after=[step])
            self.results.validations[name] = self.cache.result(after, emulator.validate)
        if spec.sensitivity:
            source = self.ready.emulator_sources[name]
            priors = self.ready.shared.serve(name, source.priors, source.parameters, None)
            after = Step(f"sensitivity of {name}", priors, after=[step])
            work = partial(emulator.sensitivity, priors or None, seed=self.study.seed)
            self.results.checks[f"Sensitivity of {name}"] = self.cache.result(after, work)

    def described(self, title: str, names: list[str], *inputs: Any) -> Step:
        """A step that rests on the data and on the named models."""
        recipes = [r for name in names for r in self.ready.recipes.get(name, {}).values()]
        models = [self.study.models[n].model_dump() for n in names if n in self.study.models]
        earlier = [self.steps["emulator", r.emulator] for r in recipes if r.emulator]
        earlier += [self.steps["series", name] for name in names if name in self.study.series]
        return Step(
            title,
            [
                self.ready.data_identity,
                models,
                [recipe.priors for recipe in recipes],
                self.limits,
                *inputs,
            ],
            [reference for recipe in recipes for reference in recipe.functions],
            earlier,
        )

    def _fit(self, name: str, spec: schema.Model) -> jf.Fit:
        if spec.simulator:
            return self._calibrate(name, spec, spec.simulator)
        model, data = self.ready.model(name, self.results.emulators), self.ready.measurements
        assert data is not None
        step = self.steps["fit", name] = self.described(f"fit of {name}", [name])
        options = self.limits | self.where
        if self.study.options.checkpoint and self.out:
            options["checkpoint"] = self.cache.path(
                step, f"-{self.cache.key(step)[:12]}.checkpoint"
            )
        fit = self.cache.result(step, partial(jf.fit, model, data, **options))
        if fit.reliable and "checkpoint" in options:
            options["checkpoint"].unlink(missing_ok=True)
        if spec.history_match or spec.suggest:
            self._advise(name, spec, model)
        return fit

    def _advise(self, name: str, spec: schema.Model, model: jf.Model) -> None:
        """What the runs rule out, and which to make next."""
        emulator, seed = self.results.emulators[str(spec.emulator)], self.study.seed
        (data,) = self.ready.data.values()
        if spec.history_match:
            match = advice.history_match(emulator, model, data, seed)
            self.results.checks[f"History match of {name}"] = match
        if spec.suggest:
            suggestion = advice.suggest(emulator, model, data, spec.suggest, seed)
            self.results.suggestions[name] = suggestion

    def _calibration_store(self, name: str, simulator: str, priors: dict[str, Any]) -> Path | None:
        """The simulator's store; or the model's own, if it has rivals there or other priors.

        Under the simulator's priors, a model's own store starts with the runs already made.
        """
        common = self._store(simulator)
        rivals = sum(model.simulator == simulator for model in self.study.models.values()) > 1
        alike = self.ready.simulator_sources[simulator].priors.items() <= priors.items()
        if common is None or (alike and not rivals):
            return common
        own = common.parent / f"{common.name}-{file_name(name)}"
        if alike and (made := common / campaigns.JOURNAL).is_file() and not own.exists():
            own.mkdir()
            shutil.copyfile(made, own / made.name)
        return own

    def _calibrate(self, name: str, spec: schema.Model, simulator: str) -> jf.Fit:
        """Not cached: the store holds the runs, and knows whether the simulator has changed."""
        (recipe,), (data,) = self.ready.recipes[name].values(), self.ready.data.values()
        store = self._calibration_store(name, simulator, recipe.priors)
        options = self._campaign(self.study.simulators[simulator], store)
        options |= {k: recipe.options[k] for k in ("noise", "discrepancy") if k in recipe.options}
        priors = JointPrior(recipe.priors, spec.constraints) if spec.constraints else recipe.priors
        options |= self.study.options.given("tolerance", "max_seconds")
        budget = min(limit for limit in (spec.budget, self.study.options.max_calls) if limit)
        fit = jf.calibrate(self.ready.simulators[simulator], priors, data, budget, **options)
        digest = checksum(*fit.samples.values(), repr(fit.log_z))
        self.steps["fit", name] = self.described(f"fit of {name}", [name], digest)
        return fit

    def _check(self, spec: schema.Checks, ranking: jf.Comparison) -> None:
        subject: Any = ranking if len(ranking) > 1 else ranking[ranking.best]

        def check(title: str, work: Any, names: Any = ranking, inputs: Any = None) -> None:
            step = Step(title, [list(names), inputs], after=[self.steps["fit", n] for n in names])
            self.results.checks[title] = self.cache.result(step, work)

        if spec.loo:
            check("Leave-one-out", subject.loo)
        if spec.predictive:
            check("Predictive checks", subject.check)
        if spec.prior_sensitivity:
            varied = None if spec.prior_sensitivity is True else spec.prior_sensitivity
            scan = partial(subject.prior_sensitivity, varied, **self.where)
            check("Prior sensitivity", scan, inputs=varied)
        for name in self.study.under_tension:
            check(f"Tension under {name}", partial(ranking[name].tension, **self.where), [name])
        for pair in spec.nested:
            nested = " in ".join(pair)
            check(f"Savage–Dickey: {nested}", partial(ranking.savage_dickey, *pair), pair)
            check(f"Likelihood ratio: {nested}", partial(ranking.likelihood_ratio, *pair), pair)

    def report_checks(self) -> list[jf.Section]:
        """The checks that a report runs by itself, as steps that a later run can reuse."""
        from jeffreys.report import checking  # it imports Matplotlib

        results, wanted = self.results, self.study.report.checks
        if results.inference is None or not self.study.report.write:
            return []
        fits = [self.steps["fit", name] for name in results.fits]

        def keep(name: str, work: Any) -> Any:
            inputs = [results.comparison and results.comparison.order, wanted]
            return self.cache.result(Step(f"{name} for the report", inputs, after=fits), work)

        given = list(results.checks.values())
        sections = checking.run(results.inference, given, results.seed, wanted, keep)
        return [section for section in sections if section.items != (checking.NOT_RUN,)]

    def _truncate(self, name: str, spec: schema.Series) -> Any:
        arguments = self.ready.series[name] | self.limits
        inputs = spec.model_dump(), arguments["priors"], self.ready.files.digests
        step = self.steps["series", name] = self.described(f"series {name}", [], *inputs)
        work = partial(jf.truncation, **arguments, progress=self.where["progress"])
        return self.cache.result(step, work)

    def fitted(self, name: str) -> jf.Fit:
        """A model's fit. One that is not among those compared is made now, and shown apart."""
        if name in self.results.fits:
            return self.results.fits[name]
        if (title := f"Fit of {name}") not in self.results.checks:
            with naming(f"Model {name!r}"):
                self.results.checks[title] = self._fit(name, self.study.models[name])
        return self.results.checks[title]

    def theory(self, name: str) -> Any:
        """A model or a series by name, as it stands before the data have been fitted."""
        if name in self.study.series:
            return self.results.series[name]
        if self.study.models[name].simulator:
            return self.fitted(name)
        return self.ready.model(name, self.results.emulators)

    def _mix(self, spec: schema.Mix) -> Any:
        names = self.study.mixed
        fits = self.results.fits
        models = {name: fits[name] if name in fits else self.theory(name) for name in names}
        options = spec.given(but=("models", "x")) | self.limits | self.where
        points = spec.x or (self.study.predict and not self.study.data and self.study.predict.x)
        ranges = [isinstance(held, list) for held in (spec.holds or {}).values()]
        if points and (spec.x or spec.method != "bridge" or sum(ranges) < len(names)):
            options["x"] = self.ready.files.points(points, self.ready.inputs()).x
        if self.study.compare and spec.method == "evidence" and not spec.prior_odds:
            options["prior_odds"] = self.study.compare.prior_odds
        calibrated = [self.steps["fit", n].inputs for n in names if isinstance(models[n], jf.Fit)]
        grid = points and [points.model_dump(), points.file and self.ready.files.digests]
        inputs = [names, spec.model_dump(), grid, options.get("prior_odds"), calibrated]
        data = next(iter(self.ready.data.values()), None)
        step = self.steps[MIXTURE, MIXTURE] = self.described("mixture", names, inputs)
        return self.cache.result(step, partial(jf.mix, models, data, **options))
