"""From a study file's text to a `Study` whose keys, values and cross-references all hold."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from jeffreys.errors import StudyError, did_you_mean
from jeffreys.study import schema
from jeffreys.study.section import Section

COMPARISON, MIXTURE = "comparison", "mix"


def read_document(path: Path) -> dict[str, Any]:
    """A TOML file's tables."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise StudyError(f"{path} is not valid TOML: {error}.{_advice(error, text)}") from None


def _advice(error: Exception, text: str) -> str:
    """The line at fault, and the likely remedy."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip()[:120] if place else ""
    if re.search("twice|overwrite", str(error)):
        remedy = "Give each section and each key once."
    elif "\xa0" in line:
        remedy = "This line has a no-break space, as copied text often does. Type it afresh."
    elif line.startswith("["):
        remedy = 'A name with Greek letters, spaces or dots goes in quotes: [models."ΛCDM"].'
    else:
        remedy = (
            'Text goes in plain "quotes", a path with backslashes in single quotes, '
            "and true and false in lower case."
        )
    return f"\n    {line}" * bool(line) + f"\n{remedy}"


def validate(document: Mapping[str, Any], source: str) -> schema.Study:
    """`source` names the document in messages."""
    try:
        study = schema.Study.model_validate(dict(document))
        _check_sections(study)
    except ValidationError as error:
        raise StudyError(f"{source}: {_describe(error, document)}") from None
    except StudyError as error:
        raise StudyError(f"{source}: {error}") from None
    return study


def validate_data(section: Mapping[str, Any]) -> schema.DataFile:
    """A ``[data]`` section alone."""
    try:
        return schema.DataFile.model_validate(dict(section))
    except ValidationError as error:
        raise StudyError(_describe(error, section)) from None


def _describe(error: ValidationError, document: Mapping[str, Any]) -> str:
    """One line for each faulty key. A value that fits none of its forms has an error for each."""
    faults: dict[str, list[str]] = {}
    for fault in error.errors():
        keys = []
        value: Any = document
        for key in fault["loc"]:
            if isinstance(value, Mapping) and key in value:
                keys.append(str(key))
                value = value[key]
        place, message = ".".join(keys), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            message = f"The key {fault['loc'][-1]!r} is missing. Add it."
        elif fault["type"] != "value_error":
            place += f" = {value!r:.60}"
            is_table = fault["type"] in ("model_type", "dict_type")
            message = "a table of keys" if is_table else message.removeprefix("Input should be ")
            if "priors" in keys[-2:-1]:
                message = 'a distribution as text, such as "uniform(0, 1)", or a number to fix it'
            elif fault["type"] == "list_type":
                message = "a list of lists" if isinstance(value, list) else "a list, in [brackets]"
        faults.setdefault(place, []).append(message)
    lines = []
    for place, messages in faults.items():
        text = ", or ".join(dict.fromkeys(messages))
        text = text if text.endswith((".", "?")) else f"It should be {text}."
        lines.append(f"{place}: {text}" if place else text)
    return "\n".join(lines)


def _require_known(place: str, names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise StudyError(f"{place}: There is no {kind} {name!r}. {did_you_mean(name, known)}")


def _require_one(place: str, section: Section, *keys: str) -> None:
    if len(section.given(*keys)) != 1:
        raise StudyError(f"{place}: Give exactly one of {', '.join(keys)}.")


def _require(condition: Any, place: str, remedy: str) -> None:
    if not condition:
        raise StudyError(f"{place}: {remedy}")


def _check_sections(study: schema.Study) -> None:
    has_work = study.models or study.simulators or study.emulators or study.series
    _require(
        has_work or study.predict or study.design,
        "models",
        'The study has nothing to do. Add a model: [models.line] with formula = "a + b*x".',
    )
    _require(
        not (study.options.workers and study.options.scheduler),
        "options",
        "Give workers or scheduler, not both.",
    )
    for name, simulator in study.simulators.items():
        _check_simulator(name, simulator, study)
    for name, emulator in study.emulators.items():
        place = f"emulators.{name}"
        _require_one(place, emulator, "simulator", "store", "design")
        tables = emulator.given("design", "outputs", "sd").keys()
        _require(not tables or tables >= {"design", "outputs"}, place, "Give design and outputs.")
        _require(not (emulator.simulator and emulator.x), place, "Give x with the simulator.")
        for filler, simulator in study.simulators.items():
            is_filled = emulator.store and emulator.store == simulator.store
            _require(not is_filled, place, f'In place of store, give simulator = "{filler}".')
        _require_known(place, emulator.given("simulator").values(), study.simulators, "simulator")
    for name, model in study.models.items():
        _check_model(f"models.{name}", model, study)
    for name in study.series:
        _require(name not in study.models, f"series.{name}", "A model has that name. Rename one.")
    _check_later_steps(study)


def _check_simulator(name: str, simulator: schema.Simulator, study: schema.Study) -> None:
    place = f"simulators.{name}"
    _require_one(place, simulator, "function", "command")
    for key in simulator.given(*schema.PROGRAM_KEYS):
        _require(simulator.command, place, f"{key} applies to a command. Take it out.")
    calibrated = any(model.simulator == name for model in study.models.values())
    emulated = any(emulator.simulator == name for emulator in study.emulators.values())
    _require(simulator.n or (calibrated and not emulated), place, "Give n, the number of runs.")


def _check_model(place: str, model: schema.Model, study: schema.Study) -> None:
    sources = model.given("formula", "function", "emulator")
    if len(sources) < 2 or not all(isinstance(source, dict) for source in sources.values()):
        _require_one(place, model, "formula", "function", "polynomial", "emulator", "simulator")
    for key, value in model.given("formula", "function", "emulator", "noise").items():
        if isinstance(value, dict):
            _require_known(f"{place}.{key}", value, study.data, "data set")
    if served := [name for value in sources.values() if isinstance(value, dict) for name in value]:
        remedy = f"Give one formula, function or emulator for each of {list(study.data)}."
        _require(sorted(served) == sorted(study.data), place, remedy)
    emulators = model.emulator.values() if isinstance(model.emulator, dict) else [model.emulator]
    _require_known(place, filter(None, emulators), study.emulators, "emulator")
    _require_known(place, model.given("simulator").values(), study.simulators, "simulator")
    if model.discrepancy:
        _require_known(place, model.discrepancy.datasets or (), study.data, "data set")
    _require(bool(model.simulator) == bool(model.budget), place, "Give simulator with budget.")
    if model.simulator:
        _require(len(study.data) == 1, place, "A simulator is calibrated on one data set.")
        for key in model.given("derived", "linear", "vectorized"):
            raise StudyError(f"{place}: {key} does not apply to a simulator. Take it out.")
    if model.history_match or model.suggest:
        is_fitted = not study.data or place.removeprefix("models.") in study.compared
        _require(is_fitted, place, "history_match and suggest need the model in [compare].")
        remedy = "history_match and suggest need an emulator and one data set."
        _require(isinstance(model.emulator, str) and len(study.data) == 1, place, remedy)
    _require(
        study.data or study.mix or study.design,
        place,
        'There are no data to fit. Add [data] with file = "...".',
    )


def _check_later_steps(study: schema.Study) -> None:
    compared = study.compared
    if study.compare:
        _require(study.data, "compare", "There are no data. Add [data].")
        _require_known("compare.models", compared, study.models, "model")
        _require_known("compare.prior_odds", study.compare.prior_odds, compared, "model")
    if study.checks.given():
        _require(compared, "checks", "Nothing is fitted. Add [data], models and [compare].")
        _require(
            len(study.data) > 1 or not study.checks.tension,
            "checks",
            "tension needs two data sets.",
        )
        _require_known("checks.tension", study.under_tension, compared, "model")
        for pair in study.checks.nested:
            _require_known("checks.nested", pair, compared, "model")
            _require(pair[0] != pair[1], "checks.nested", "Name two different models in a pair.")
    if study.mix:
        _require_known("mix.models", study.mixed, [*study.models, *study.series], "model")
        _require(len(study.data) < 2, "mix", "A mixture takes one data set.")
        has_points = study.data or study.mix.x or (study.predict and study.predict.x)
        _require(has_points or study.series, "mix", "Give data, or the points to predict at.")
    results = [*study.models, *study.series, *[COMPARISON] * bool(compared)]
    for place, step in (("predict", study.predict), ("design", study.design)):
        if step is None:
            continue
        if not (step.using or "").endswith(".nc"):
            remedy = 'model goes with a saved result. Name one of this study as using = "NAME".'
            _require(step.model is None, place, remedy)
        if step.using is None:
            _require(study.models or study.series, place, 'Add models, or using = "saved.nc".')
        elif not step.using.endswith(".nc"):
            known = [*results, *[MIXTURE] * bool(study.mix)]
            _require_known(f"{place}.using", [step.using], known, "result")
        if study.data:
            _require_known(place, step.given("dataset").values(), study.data, "data set")
        _require(step.dataset or len(study.data) < 2, place, "Say which data set, with dataset.")
