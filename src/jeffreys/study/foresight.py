"""The steps that look ahead from a result: predict and design."""

from functools import partial
from typing import Any

import jeffreys as jf
from jeffreys.errors import StudyError, did_you_mean, naming
from jeffreys.fitting.bands import planned_errors
from jeffreys.predictors import Caller
from jeffreys.storage.fingerprint import file_digest
from jeffreys.study import schema
from jeffreys.study.cache import Step
from jeffreys.study.preparation import Prepared
from jeffreys.study.steps import Steps
from jeffreys.study.validation import COMPARISON, MIXTURE

_PER_POINT = (
    *("sigma", "sigma_low", "sigma_high", "sigma_x", "detection_limit", "saturation"),
    *("trials", "exposure", "background", "cost"),
)


def _source(done: Steps, spec: schema.Measurement) -> tuple[Any, Step]:
    """What to predict or plan from, and a step that stands for it."""
    results, using = done.results, spec.using
    if using and using.endswith(".nc"):
        path, functions = done.ready.files.path(using), spec.functions
        saved = jf.load(path, [done.ready.code.function(name) for name in functions] or None)
        if spec.model is not None:
            rivals = saved.fits if isinstance(saved, jf.Comparison) else {}
            if spec.model not in rivals:
                hint = did_you_mean(spec.model, rivals)
                raise StudyError(f"{using} has no rival model {spec.model!r}. {hint}")
            saved = rivals[spec.model]
        if isinstance(saved, jf.Plan):
            raise StudyError(f"{using} is a plan. Give the fit or comparison that it came from.")
        digest = done.ready.files.digests[using] = file_digest(path)
        return saved, Step(using, digest, functions)
    names = [using] if using in {*done.study.models, *done.study.series} else []
    if results.mixture is not None and not names and using != COMPARISON:
        return results.mixture, done.steps[MIXTURE, MIXTURE]
    names = names or list(results.fits) or [*done.study.models, *done.study.series]
    if done.study.data and all(name in done.study.models for name in names):
        ranking = results.comparison if len(names) > 1 else done.fitted(names[0])
        odds = done.study.compare and done.study.compare.prior_odds
        return ranking, Step("fits", odds, after=[done.steps["fit", name] for name in names])
    theories = {name: done.theory(name) for name in names}
    return theories if len(names) > 1 else theories[names[0]], done.described("prior", names)


def try_out(ready: Prepared) -> None:
    """A fault in the new points shows now, and not after the fits and their checks."""
    study = ready.study
    for place, spec in (("predict", study.predict), ("design", study.design)):
        if spec is None or (spec.using or "").endswith(".nc"):
            continue
        known = ready.inputs(spec.dataset)
        with naming(place):
            if known is None:
                ready.files.points(spec.points)
                continue
            x, options = _measurement(ready, spec, None)
            if study.mix:  # a mixture's models may each cover only some of the points
                continue
            names = [name for name in study.compared if spec.using in (name, None, COMPARISON)]
            if isinstance(spec, schema.Design) and spec.parameters and names:
                ready.require_parameters(spec.parameters, names)
            dataset = spec.dataset or next(iter(ready.data))
            is_measured = isinstance(spec, schema.Design) or spec.observed
            if (
                spec.points
                and names
                and is_measured
                and not spec.given("cov", "sigma_low", "sigma_high")
            ):
                planned_errors(ready.data[dataset], known.like(x), options.get("sigma"))
            for name in names if spec.points else ():
                recipe = ready.recipes[name][dataset]
                if recipe.predictor is not None:
                    model = recipe.model({})
                    model.predictor.at(known.like(x), model.prior, Caller())


def _measurement(
    ready: Prepared, spec: schema.Predict | schema.Design, source: Any
) -> tuple[Any, dict[str, Any]]:
    """The new points, and the options that describe measurements there."""
    data = _data(ready, spec.dataset, source)
    places = ready.files.points(spec.points, data.inputs if data else None)
    written = spec.given(*_PER_POINT)
    options = {key: places.setting(value, key, data) for key, value in written.items()}
    if spec.cov:
        options["cov"] = ready.files.covariance(spec.cov)
    return places.x, options | spec.given("dataset")


def predict(done: Steps, spec: schema.Predict) -> Any:
    source, _ = _source(done, spec)
    if not hasattr(source, "predict"):
        raise StudyError("A prediction needs a fit, a comparison, a mixture or a series.")
    if not isinstance(source, jf.Fit | jf.Comparison) and isinstance(source, jf.Emulator):
        if spec.given().keys() != {"using", "x"}:
            raise StudyError("An emulator predicts at a table of parameter sets. Give just that.")
        return source.predict(done.ready.files.points(spec.x).x)
    x, options = _measurement(done.ready, spec, source)
    band = source.predict(x, **options, **spec.given("observed", "discrepancy"))
    if source is done.results.mixture:
        done.results.weights = source.weights(x)
    return band


def design(done: Steps, spec: schema.Design) -> Any:
    source, before = _source(done, spec)
    candidates, options = _measurement(done.ready, spec, source)
    data = _data(done.ready, spec.dataset, source)
    known = data.inputs if data else None
    if known and candidates is not None:
        done.ready.files.notes += known.unfamiliar(known.like(candidates))
    options |= done.seed | spec.given("n", "budget", "repeats", "parameters", "reach", "draws")
    if spec.prediction_at:
        options["prediction_at"] = done.ready.files.points(spec.prediction_at, known).x
    inputs = [spec.model_dump(), done.study.seed, done.ready.files.digests]
    step = Step("design", inputs, after=[before])
    return done.cache.result(step, partial(jf.design, source, candidates, **options))


def _data(ready: Prepared, dataset: str | None, source: Any) -> jf.Data | None:
    """The study's own data, or else those behind a saved result."""
    if data := ready.dataset(dataset):
        return data
    if isinstance(source, jf.Comparison):
        source = source[source.best]
    if isinstance(source, jf.Fit):
        return source.require_problem().part(dataset).data
    return getattr(source, "data", None)
