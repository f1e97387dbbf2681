"""A study's model sections, with their priors settled, as recipes for `Model`s."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import jeffreys as jf
from jeffreys.arguments import signature_of
from jeffreys.data import Data
from jeffreys.errors import PriorError, did_you_mean
from jeffreys.formulas import Formula
from jeffreys.models import GaussianProcess, Model, polynomial
from jeffreys.noise import parse_noise
from jeffreys.study import schema
from jeffreys.study.code import UserCode
from jeffreys.study.priors import EVERY, SharedPriors, Written
from jeffreys.study.section import ByDataset

_WORD = re.compile(r"`([^`]+)`|([^\W\d]\w*)")


@dataclass(frozen=True)
class Source:
    """A simulator or an emulator: the parameters that it takes, and the priors that it brings."""

    parameters: Collection[str]
    priors: Mapping[str, Written]


@dataclass(frozen=True)
class Recipe:
    """One model for one data set. The predictor is None until its emulator has been made."""

    predictor: Any
    emulator: str | None
    priors: dict[str, Written]
    options: dict[str, Any]
    functions: list[str]

    @property
    def optional(self) -> list[str]:
        """The arguments for which a function has defaults."""
        if not callable(self.predictor):
            return []
        arguments = signature_of(self.predictor).parameters.values()
        return [argument.name for argument in arguments if argument.default is not argument.empty]

    def model(self, emulators: Mapping[str, Any]) -> Model:
        predictor = emulators[self.emulator] if self.emulator else self.predictor
        return Model(predictor, self.priors, **self.options)


def arguments_of(function: Callable[..., Any], known: Collection[str], skip: int) -> list[str]:
    """The arguments that have a prior among `known`, or need one. The first `skip` need none."""
    names = []
    for place, argument in enumerate(signature_of(function).parameters.values()):
        if argument.kind is argument.VAR_KEYWORD:
            names += [name for name in known if name != EVERY]
        elif argument.kind is not argument.VAR_POSITIONAL and (
            argument.name in known or (place >= skip and argument.default is argument.empty)
        ):
            names.append(argument.name)
    return names


def simulator_of(spec: schema.Simulator, code: UserCode) -> Any:
    """A function, or a `Program` whose paths start from the study's folder."""
    if spec.function:
        return code.function(spec.function)
    options = spec.given(*schema.PROGRAM_KEYS)
    if spec.read:
        options["read"] = code.function(spec.read)
    return jf.Program(spec.command or [], **options, base=code.folder)


def _words(texts: Iterable[Any]) -> list[str]:
    return [quoted or plain for text in texts for quoted, plain in _WORD.findall(str(text))]


def _for(dataset: str, written: ByDataset | None) -> str | None:
    return written.get(dataset) if isinstance(written, dict) else written


def _discrepancy(spec: schema.Discrepancy, code: UserCode) -> Any:
    if spec.function:
        return code.function(spec.function)
    return GaussianProcess(**spec.given(but=("datasets",))) if spec.sd is None else spec.sd


@dataclass
class RecipeMaker:
    """Turns model sections into recipes."""

    shared: SharedPriors
    code: UserCode
    data: Mapping[str, Data]
    emulators: Mapping[str, Source]
    simulators: Mapping[str, Source]

    def recipes(self, name: str, spec: schema.Model) -> dict[str, Recipe]:
        """A recipe for each data set. They share parameters by name."""
        datasets = list(self.data) or ["data"]
        found = {d: self._recipe(name, spec, d, d == datasets[0]) for d in datasets}
        taken = {parameter for recipe in found.values() for parameter in recipe.priors}
        optional = {argument for recipe in found.values() for argument in recipe.optional}
        for spare in spec.priors.keys() - taken - {EVERY}:
            raise PriorError(
                f"There is a prior for {spare!r}, which the model does not use. "
                f"{did_you_mean(spare, sorted(self.shared.asked | optional))}"
            )
        for name in set(spec.linear) - taken:
            raise PriorError(f"linear names {name!r}, with no prior. {did_you_mean(name, taken)}")
        return found

    def _recipe(self, name: str, spec: schema.Model, dataset: str, is_first: bool) -> Recipe:
        formula, function = _for(dataset, spec.formula), _for(dataset, spec.function)
        emulator, noise = _for(dataset, spec.emulator), _for(dataset, spec.noise)
        if spec.polynomial is not None:
            formula = polynomial(spec.polynomial, 0).predictor.name
        source = self.emulators.get(emulator or "") or self.simulators.get(spec.simulator or "")
        own = {**(source.priors if source else {}), **spec.priors}
        known = [*self.shared.priors, *own]
        predictor = self.code.function(function) if function else formula
        needed = list(source.parameters) if source else _names_in(predictor, known)
        functions = [function] if function else []

        options = spec.given("vectorized")
        if spec.linear:
            options["linear"] = [n for n in spec.linear if n in needed or len(self.data) < 2]
        if noise:
            options["noise"] = parse_noise(noise)
            needed += options["noise"].parameters(_words([noise]))
        if spec.discrepancy and dataset in (spec.discrepancy.datasets or [dataset]):
            options["discrepancy"] = discrepancy = _discrepancy(spec.discrepancy, self.code)
            functions += spec.discrepancy.given("function").values()
            if isinstance(discrepancy, GaussianProcess):
                needed += discrepancy.parameters(_words(spec.discrepancy.given().values()))
            else:
                needed += _names_in(discrepancy, known)
        data = self.data.get(dataset)
        if is_first:
            options |= spec.given("constraints", "derived")
            mentioned = _words([*spec.constraints, *spec.derived.values()])
            needed += [word for word in mentioned if word in known]
            needed += [
                n
                for text in spec.derived.values()
                for n in _names_in(text, known)
                if n not in spec.derived
            ]
        priors = self.shared.serve(name, own, needed, data)
        for missing in (n for n in (source.parameters if source else ()) if n not in priors):
            raise PriorError(f"{missing!r} has no prior. Give it one, or a number to fix it.")
        return Recipe(predictor, emulator, priors, options, functions)


def _names_in(predictor: Any, known: Collection[str]) -> list[str]:
    if callable(predictor):
        return arguments_of(predictor, known, skip=1)
    return list(Formula(predictor).names) if isinstance(predictor, str) else []
