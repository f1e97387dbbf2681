"""Each command's arguments as the tables of a study file."""

import re
import tomllib
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jeffreys.cli.arguments import column
from jeffreys.errors import OptionError, did_you_mean

type Document = dict[str, Any]
_FUNCTION = re.compile(r".+\.py:\w+")


def _given(arguments: Namespace, *names: str, **renamed: str) -> Document:
    """The options that were typed, by the keys that they have in a study."""
    keys = {name: name for name in names} | renamed
    values = {key: getattr(arguments, name, None) for key, name in keys.items()}
    return {key: value for key, value in values.items() if value is not None}


def _by_name(pairs: Iterable[tuple[str, Any]] | None, flag: str) -> Document:
    found: Document = {}
    for name, value in pairs or ():
        if name in found:
            raise OptionError(f"{flag} gives {name!r} twice. Give it once.")
        found[name] = value
    return found


def _value(text: str) -> Any:
    """A number, a truth value or a list as TOML reads it. Anything else is text."""
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")[
            "value"
        ]
    except tomllib.TOMLDecodeError:
        return text


def _points(text: str) -> Any:
    if Path(text).is_file():
        return text
    ends, listed = [column(part) for part in text.split(":")], [*map(column, text.split(","))]
    if len(ends) in (2, 3) and not any(isinstance(end, str) for end in ends):
        return dict(zip(("from", "to", "n"), ends, strict=False))
    return text if any(isinstance(value, str) for value in listed) else listed


def _places(arguments: Namespace, **renamed: str) -> Document:
    return {key: _points(text) for key, text in _given(arguments, **renamed).items()}


def options(arguments: Namespace) -> Document:
    """The ``[options]`` of any command."""
    limits = ("tolerance", "expensive", "max_calls", "max_seconds", "invalid")
    found = _given(arguments, *limits, "workers", "scheduler")
    return found | {"progress": False} if arguments.quiet else found


def data(arguments: Namespace) -> Document:
    """The ``[data]`` of any command."""
    section = _given(arguments, "x", "y", "sigma", "cov", "where", "skip_missing", file="data")
    section |= {key: section[key][0] for key in ("x", "sigma") if len(section.get(key, ())) == 1}
    if arguments.compute:
        section["compute"] = _by_name(arguments.compute, "--compute")
    more = _by_name(arguments.read, "--read")
    return section | {key.replace("-", "_"): _value(text) for key, text in more.items()}


def _errors(arguments: Namespace) -> Document:
    """The noise and the discrepancy, which every model shares."""
    found = _given(arguments, "noise")
    if arguments.discrepancy:
        amplitude, length = map(column, arguments.discrepancy)
        found["discrepancy"] = {"amplitude": amplitude, "length": length}
    return found


def _models(arguments: Namespace) -> Document:
    if not arguments.model:
        raise OptionError('There is no model. Give one or more, as --model "line=a + b*x".')
    named = []
    for text in arguments.model:
        name, body = re.split(r"(?<![<>=!])=(?!=)", f"{text}={text}", maxsplit=1)
        body = body.removesuffix(f"={text}").strip()
        kind = "function" if _FUNCTION.fullmatch(body) else "formula"
        named.append((name.strip(), {kind: body} | _errors(arguments)))
    return _by_name(named, "--model")


def _base(arguments: Namespace) -> Document:
    document = {"priors": _priors(arguments)}
    if section := data(arguments):
        document["data"] = section
    if getattr(arguments, "predict", None):
        document["predict"] = _places(arguments, x="predict")
    return document


def _priors(arguments: Namespace) -> Document:
    pairs = _by_name(arguments.prior, "--prior").items()
    return {name: column(text) for name, text in pairs}


def _compare(arguments: Namespace) -> Document:
    odds = _by_name(arguments.prior_odds, "--prior-odds").items()
    compare = {"prior_odds": {name: column(text) for name, text in odds}}
    return _base(arguments) | {"models": _models(arguments), "compare": compare}


def _simulate(arguments: Namespace) -> Document:
    words = arguments.simulator
    is_function = len(words) == 1 and _FUNCTION.fullmatch(words[0])
    section = {"function": words[0]} if is_function else {"command": words}
    section |= _given(arguments, "n", "store", "design", "timeout", "patience", "retry", "same")
    section |= _given(arguments, output_names="output_name") | _places(arguments, x="grid")
    section |= _given(arguments, "template", "input", "output", "column", "files", "keep")
    return {"simulators": {"simulator": section}, "priors": _priors(arguments)}


def _emulate(arguments: Namespace) -> Document:
    if arguments.outputs is None and not Path(arguments.design).is_dir():
        raise OptionError("Give a design table and an output table, or the folder of a store.")
    source = "design" if arguments.outputs else "store"
    section = _given(arguments, "outputs", "sd", "without", "sensitivity", "ranges")
    section |= {source: arguments.design} | _places(arguments, x="grid")
    document = _base(arguments) | {"emulators": {"emulator": section}}
    model = _errors(arguments) | _given(arguments, "history_match", "suggest")
    if not arguments.data and (model or data(arguments) or arguments.predict):
        raise OptionError("Those options are for a calibration. Give its measurements with --data.")
    if arguments.data:
        document["models"] = {"emulator": model | {"emulator": "emulator"}}
    return document


def _mix(arguments: Namespace) -> Document:
    models = _models(arguments)
    for name, formula in _by_name(arguments.theory_error, "--theory-error").items():
        if name not in models:
            raise OptionError(f"--theory-error names {name!r}. {did_you_mean(name, models)}")
        models[name]["discrepancy"] = formula
    section = _given(arguments, "method", "over")
    if arguments.holds:
        held = _by_name(arguments.holds, "--holds").items()
        section["holds"] = {n: [*map(column, t.split(":"))] if ":" in t else t for n, t in held}
    return _base(arguments) | {"models": models, "mix": section}


def _measurement(arguments: Namespace) -> Document:
    return _given(arguments, "dataset", "trials", "exposure", sigma="error", functions="function")


def _predict(arguments: Namespace) -> Document:
    if not arguments.result.endswith(".nc"):
        raise OptionError(
            f"{arguments.result} is not a saved result. Give a .nc file, such as the "
            "comparison.nc or fit.nc that --out writes."
        )
    section = _measurement(arguments) | _given(arguments, "observed", "model", using="result")
    return {"predict": section | _places(arguments, x="at")}


def _reach(texts: list[str]) -> Any:
    goals = [(name.strip(), column(size)) for name, _, size in (t.rpartition("=") for t in texts)]
    if all(name for name, _ in goals):
        return _by_name(goals, "--reach")
    if len(goals) > 1:
        raise OptionError(
            "A --reach with no name is the chance of a strong verdict between rivals, and must be "
            "the only one. For error bars, name each, as in --reach a=0.01 --reach b=0.1."
        )
    return goals[0][1]


def _design(arguments: Namespace) -> Document:
    section = _measurement(arguments) | _given(
        arguments, "cost", "n", "budget", parameters="parameter"
    )
    errors = {f"sigma_{kind}": f"error_{kind}" for kind in ("low", "high", "x")}
    section |= _given(
        arguments, "detection_limit", "saturation", cov="error_cov", repeats="no_repeats", **errors
    )
    section |= _places(arguments, candidates="candidates", prediction_at="prediction_at")
    if arguments.reach:
        section["reach"] = _reach(arguments.reach)
    is_saved = (arguments.data or "").endswith(".nc")
    if arguments.sigma and (is_saved or not arguments.data):  # it can only mean the new points'
        section.setdefault("sigma", arguments.sigma[0])
        arguments.sigma = None
    if is_saved:
        rivals = arguments.model or []
        if len(rivals) == 1 and "=" not in rivals[0]:
            section["model"] = rivals.pop()
        if rivals or arguments.prior or _errors(arguments) or len(data(arguments)) > 1:
            raise OptionError("A saved result has its data and models. Leave those options out.")
        return {"design": section | {"using": arguments.data}}
    return _base(arguments) | {"models": _models(arguments), "design": section}


DOCUMENTS: dict[str, Callable[[Namespace], Document]] = {
    "compare": _compare,
    "fit": _compare,
    "simulate": _simulate,
    "emulate": _emulate,
    "mix": _mix,
    "predict": _predict,
    "design": _design,
}
