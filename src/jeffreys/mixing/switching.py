"""Fit a switch's weights together with the models' own parameters."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from jeffreys.arrays import Array, Values, blocks, count_sets, resampled, take_sets
from jeffreys.data import Inputs
from jeffreys.errors import OptionError, PriorError, did_you_mean
from jeffreys.fitting import Band, Fit
from jeffreys.fitting.bands import planned_noise, predict_band
from jeffreys.fitting.checks.diagnostic import terrain_of
from jeffreys.fitting.checks.pareto import FAILED, smooth
from jeffreys.mixing.averaging import FORECAST_DRAWS, forecast_of
from jeffreys.mixing.blend import Blend, DensityBlend, Strand
from jeffreys.mixing.members import OWN_ERROR, Member
from jeffreys.mixing.rivals import fit_rows, on_rows
from jeffreys.mixing.switches import SWITCHES, Switch
from jeffreys.mixing.task import Candidate, Forecast, Request, Task, Unsuitable, coordinates
from jeffreys.models import Likelihood, Model
from jeffreys.priors import JointPrior, LogUniform
from jeffreys.storage.fingerprint import fingerprint

MOST_TRIED = 10  # parameters, in a switch that the user did not ask for
TRIAL_CALLS = 120_000
MOST_TRIED_CELLS = 4000  # rows × models in such a switch
LEAST_EFFECTIVE = 100  # draws that must survive reweighting to a fold


@dataclass(frozen=True, eq=False)
class Switching(Candidate):
    fit: Fit

    @property
    def blend(self) -> Blend:
        return cast(Blend, self.fit.model.predictor)

    @property
    def members(self) -> dict[str, Member]:
        return {name: strand.member for name, strand in self.blend.strands.items()}

    def weights(self, inputs: Inputs) -> Array:
        logs, values = self.blend.log_weights(inputs), self.fit.values
        pieces = blocks(count_sets(values), inputs.size * len(self.members))
        with np.errstate(all="ignore"):
            sums = [np.exp(logs(take_sets(values, rows))).sum(axis=1) for rows in pieces]
        return np.sum(sums, axis=0) / count_sets(values)

    def band(self, request: Request) -> Band:
        model, noise = self.fit.model, None
        if request.errors is not None:
            noise = planned_noise(model.noise, request.settings, request.same_points)
        values = self.fit.values
        return predict_band(model, values, request.inputs, request.rng, None, request.errors, noise)

    def forecast(self, test: Task) -> Forecast:
        return self._forecast(self.fit.values, test)

    def _forecast(self, values: Values, test: Task) -> Forecast:
        model = self.fit.model.replaced(noise=next(iter(test.members.values())).model.noise)
        return forecast_of(model, values, test.measured)

    def held_out(self, training: Array, test: Task) -> Forecast:
        """The forecast of `test` from a fit to the `training` rows alone, which a mask picks.

        Weights of L(training) / L(all) turn the draws into that fit's. If they fail, it is made.
        """
        fit = self.fit
        if Likelihood(fit.model, fit.data).example.independent:
            ratio = -Likelihood(*on_rows(fit.model, fit.data, ~training))(fit.values)
        else:
            kept = Likelihood(*on_rows(fit.model, fit.data, training))
            ratio = kept(fit.values) - terrain_of(fit).log_likelihood
        logs, (shape,) = smooth(ratio[:, None])
        weights = np.exp(logs[:, 0])
        if not (
            shape <= FAILED and fit.ess / len(weights) / (weights @ weights) >= LEAST_EFFECTIVE
        ):
            return _settled(fit_rows(fit.model, fit.data, training, fit.options)).forecast(test)
        return self._forecast(take_sets(fit.values, resampled(weights, FORECAST_DRAWS)), test)

    @property
    def fits(self) -> dict[str, Fit]:
        return {"The mixture": self.fit}

    @property
    def evidence(self) -> tuple[float, float]:
        return self.fit.log_z, self.fit.log_z_error

    @property
    def samples(self) -> dict[str, Array]:
        return self.fit.samples


def _renamed(prior: JointPrior, names: Mapping[str, str]) -> JointPrior:
    """The same prior under other names, in the formulas that link its parts too."""
    changed = {old: new for old, new in names.items() if old != new}
    if not changed:
        return prior
    word = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, changed))})(?!\w|\s*\(|=[^=])")

    def rewritten(text: Any) -> str:
        if not isinstance(text, str):
            raise Unsuitable(
                f"Several models have parameters called {list(changed)}, and a Python function in "
                "a prior depends on them. Give them different names, or list them in shared=."
            )
        return word.sub(lambda found: changed[found[0]], text)

    given: dict[str, Any] = {}
    for name in prior.names:
        own: Any = prior.fixed[name] if name in prior.fixed else prior.priors[name]
        if changed.keys() & prior.parents(name):
            own = rewritten(str(own) if prior.priors[name].has_text else own)
        given[names[name]] = own
    affected = changed.keys() & prior.constrained
    return JointPrior(given, [rewritten(c) if affected else c for c in prior.constraints])


def _strands(task: Task, taken: set[str], marginal: bool) -> list[Strand]:
    """A name that several models use becomes ``model_name``, unless it is shared."""
    uses = Counter(name for member in task.members.values() for name in member.model.prior.names)
    for name in set(task.shared) - uses.keys():
        hint = did_you_mean(name, uses)
        raise OptionError(f"shared names {name!r}, which no model has as a parameter. {hint}")
    strands, prefixes = [], [re.sub(r"\W|^(?=\d)", "_", label) for label in task.members]
    for index, (prefix, member) in enumerate(zip(prefixes, task.members.values(), strict=True)):
        prefix += str(index + 1) * (prefixes.count(prefix) > 1)
        own = member.model.prior.names
        common = {*task.shared, *member.model.noise.parameters(own)}
        clashes = {name for name in own if uses[name] > 1 or name in taken} - common
        names = {name: f"{prefix}_{name}" if name in clashes else name for name in own}
        strands.append(Strand(Member(member.model, member.holds), names, marginal))
    return strands


def _own_priors(task: Task, switch: Switch) -> dict[str, Any]:
    """The defaults, and the user's. A prior for b0 serves b0_1, b0_2 and so on."""
    priors, bare = switch.priors(), any(member.is_bare for member in task.members.values())
    if task.own_error or (task.own_error is None and (bare or OWN_ERROR in task.priors)):
        priors[OWN_ERROR] = LogUniform(*task.error_range)
    for given in sorted(task.priors, key=len):
        matched = [name for name in priors if given in (name, re.sub(r"_\d+$", "", name))]
        if not matched:
            raise OptionError(f"The weights have no {given!r}. {did_you_mean(given, priors)}")
        priors |= dict.fromkeys(matched, task.priors[given])
    return priors


def _model(task: Task, family: str, on: str) -> Model:
    data, noises = task.measured, [member.model.noise for member in task.members.values()]
    if len(noises) < 2:
        raise Unsuitable("It needs two models or more.")
    if any(fingerprint(noise) != fingerprint(noises[0]) for noise in noises):
        raise Unsuitable("The models must share one noise model. Give them all the same.")
    if on == "densities" and not data.errors.covariance.is_diagonal:
        raise Unsuitable("Densities mix row by row, which a covariance forbids. Use on='means'.")
    if on == "densities" and noises[0].settings.keys() & {"normalisation", "systematics"}:
        raise Unsuitable("Densities mix row by row, which shared errors forbid. Use on='means'.")
    over = () if family == "constant" else task.over
    points = np.zeros((1, 0)) if family == "constant" else coordinates(data.inputs, over)
    if family == "cosine" and points.shape[1] > 1:
        raise Unsuitable("A cosine switch runs along one input. Name it with over=.")
    switch = SWITCHES[family](len(noises), points)
    own = _own_priors(task, switch)
    strands = _strands(task, {*own, OWN_ERROR}, marginal=on == "densities")
    theirs = [_renamed(strand.member.model.prior, strand.names) for strand in strands]
    try:
        prior = JointPrior.merge([JointPrior(own), *theirs])
    except PriorError as error:
        raise error if task.named else Unsuitable(str(error)) from None
    kind = DensityBlend if on == "densities" else Model
    return kind(
        Blend(dict(zip(task.members, strands, strict=True)), switch, over), prior, noises[0]
    )


def by_switching(task: Task, family: str, on: str | None = None) -> Switching:
    model, data = _model(task, family, on or task.on or "densities"), task.measured
    large = model.prior.dim > MOST_TRIED or len(data) * len(task.members) > MOST_TRIED_CELLS
    if large and task.trial:
        raise Unsuitable(f"With {model.prior.dim} parameters it is slow here; name it to fit it.")
    options = task.options
    if task.trial:
        options = replace(options, max_calls=min(options.max_calls or TRIAL_CALLS, TRIAL_CALLS))
    fit = fit_rows(model, data, np.ones(len(data), bool), options)
    return _settled(fit) if task.trial else Switching(fit)


def _settled(trial: Fit) -> Switching:
    if not trial.reliable:
        raise Unsuitable("It did not settle within a trial's calls; name it to fit it in full.")
    return Switching(trial)
