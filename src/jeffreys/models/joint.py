"""`joint`: one theory's models for several data sets, from one set of priors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jeffreys.errors import ModelError, PriorError, did_you_mean
from jeffreys.models.derived import Derived
from jeffreys.models.model import Model
from jeffreys.predictors import as_predictor
from jeffreys.priors import JointPrior


def joint(
    predictors: Mapping[str, Any],
    priors: Mapping[str, Any],
    noise: Any = None,
    *,
    discrepancy: Any = None,
    constraints: Sequence[Any] = (),
    derived: Derived | None = None,
    linear: Sequence[str] = (),
    vectorized: bool | None = None,
) -> dict[str, Model]:
    """A `Model` for each data set, as `fit` and `compare` take them. Each gets the priors it uses.

    Args:
        predictors: By data set: a formula, a function or an emulator.
        noise, discrepancy: One for all the data sets, or a dict for those that have one.

    The other arguments are those of `Model`.
    """
    if not isinstance(predictors, Mapping) or not predictors:
        raise ModelError("Give a predictor for each data set: joint({'sn': f, 'bao': g}, priors).")
    whole = JointPrior(priors, constraints)
    noises, discrepancies = (_by_dataset(one, predictors) for one in (noise, discrepancy))
    models = {
        name: Model(
            one, whole, noises[name], discrepancy=discrepancies[name], vectorized=vectorized
        )
        for name, one in predictors.items()
    }
    derived = dict(derived or {})
    deriving = [n for how in derived.values() for n in as_predictor(how).parameters(whole.names)]
    linear = [linear] if isinstance(linear, str) else list(linear)
    used: set[str] = set()
    for place, (name, model) in enumerate(models.items()):
        # The joint fit gathers constraints and derived quantities, so the first model holds them.
        first = place == 0
        own = _with_ancestors([*model.parameters, *[*whole.constrained, *deriving] * first], whole)
        models[name] = model.replaced(
            priors={key: prior for key, prior in priors.items() if key in own},
            constraints=whole.constraints if first else (),
            derived=derived if first else None,
            linear=model.predictor.parameters(linear),
        )
        used |= own
    for name in (name for name in whole.names if name not in used):
        raise PriorError(f"There is a prior for {name!r}, which no model uses. Check its spelling.")
    for name in set(linear).difference(*(model.linear for model in models.values())):
        raise ModelError(f"linear names {name!r}, which is no predictor's parameter.")
    return models


def _by_dataset(given: Any, datasets: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(datasets, given)
    for name in given.keys() - datasets.keys():
        raise ModelError(f"There is no data set {name!r}. {did_you_mean(str(name), datasets)}")
    return {name: given.get(name) for name in datasets}


def _with_ancestors(names: Iterable[str], prior: JointPrior) -> set[str]:
    found = list(names)
    for name in found:
        found += [parent for parent in prior.parents(name) if parent not in found]
    return set(found)
