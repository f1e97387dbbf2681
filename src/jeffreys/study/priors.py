"""Hand a study's shared priors, and its ``*`` prior, to the parameters that have none."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from jeffreys.data import Data
from jeffreys.errors import JeffreysError, PriorError, did_you_mean
from jeffreys.priors import Prior, as_prior

EVERY = "*"
type Written = str | int | float


def _parents(name: str, written: Written) -> tuple[str, ...]:
    """The hyperparameters that a prior's text names."""
    try:
        prior = as_prior(written)
    except JeffreysError as error:
        raise PriorError(f"The prior of {name!r}: {error}") from None
    return prior.parents if isinstance(prior, Prior) else ()


@dataclass
class SharedPriors:
    """The priors that any model may draw on.

    `matched` lists, by model, the names that ``*`` has served, and `columns` those that it would
    have served had they not been columns. `asked` holds every name that some model uses.
    """

    priors: Mapping[str, Written]
    matched: dict[str, list[str]] = field(default_factory=dict)
    columns: dict[str, list[str]] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)

    def serve(
        self, model: str, own: Mapping[str, Written], needed: Iterable[str], data: Data | None
    ) -> dict[str, Written]:
        """Priors for the `needed` names and for their hyperparameters.

        A name that is left without one is a column, or a mistake that the model will report.
        """
        named = {**self.priors, **own}
        every = named.pop(EVERY, None)
        served: dict[str, Written] = {}
        waiting = list(needed)
        for name in waiting:
            if name in served or name == "x":
                continue
            self.asked.add(name)
            if name in named:
                served[name] = named[name]
            elif every is None or name in _parents(EVERY, every):
                continue
            elif data and name in data.inputs.names:
                if name != data.x_name and name not in self.columns.setdefault(model, []):
                    self.columns[model].append(name)
                continue
            else:
                _refuse_near_miss(name, data)
                served[name] = every
                if name not in self.matched.setdefault(model, []):
                    self.matched[model].append(name)
            waiting += _parents(name, served[name])
        return served

    def refuse_unused(self) -> None:
        """A shared prior that no model takes is a misspelling, which ``*`` would otherwise hide."""
        for name in self.priors.keys() - self.asked - {EVERY}:
            raise PriorError(
                f"There is a prior for {name!r}, but no model has that parameter. "
                f"{did_you_mean(name, self.asked)}"
            )

    def notes(self) -> list[str]:
        """What ``*`` has matched, in words."""
        return [
            f"In {model}, the * prior serves {', '.join(self.matched.get(model) or ['nothing'])}."
            + (
                f" Taken from the table: {', '.join(self.columns[model])}."
                if self.columns.get(model)
                else ""
            )
            for model in self.matched | self.columns
            if self.matched.get(model) or self.columns.get(model)
        ]


def _refuse_near_miss(name: str, data: Data | None) -> None:
    remedy = f"If {name!r} is a parameter, give it a prior of its own."
    if data and name.casefold() == (data.y_name or "").casefold():
        raise PriorError(f"{name!r} names the measured column, so * does not serve it. {remedy}")
    for column in ("x", *(data.inputs.names if data else ())):
        if column.casefold() == name.casefold():
            raise PriorError(
                f"{name!r} differs from {column!r} only by case, so * does not serve it. "
                f"{remedy} Otherwise write {column!r}."
            )
