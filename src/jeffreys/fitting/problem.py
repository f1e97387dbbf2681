"""What is being fitted: models with their data sets, or a log-likelihood of the user's own."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array, checksum
from jeffreys.data import Data
from jeffreys.errors import DataError, ModelError, OptionError, did_you_mean
from jeffreys.models import Model
from jeffreys.models.derived import gathered
from jeffreys.priors import JointPrior

ONLY = "data"  # the name of the data set in a fit that has just one


@dataclasses.dataclass(frozen=True)
class Part:
    """One data set with its model."""

    model: Model
    data: Data

    def take(self, rows: slice | Array) -> Part:
        """Some of the rows, with their own noise settings."""
        return Part(self.model.replaced(noise=self.model.noise.take(rows)), self.data.take(rows))


@dataclasses.dataclass(frozen=True)
class Problem:
    """A prior, and a likelihood that is the product of the `parts`' and the `functions`'."""

    prior: JointPrior
    parts: dict[str, Part] = dataclasses.field(default_factory=dict)
    functions: tuple[Callable[..., Any], ...] = ()
    vectorized: bool = False
    derived: dict[str, str | Callable[..., Any]] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, model: Model | Mapping[str, Model], data: Data | Mapping[str, Data]) -> Self:
        """From a model and its data, or from dicts of both. One model may serve every data set."""
        datasets = dict(data) if isinstance(data, Mapping) else {ONLY: data}
        models = dict(model) if isinstance(model, Mapping) else dict.fromkeys(datasets, model)
        if not datasets or not all(isinstance(d, Data) for d in datasets.values()):
            raise DataError("The data must be a jf.Data, or a dict of them for a joint fit.")
        if not all(isinstance(m, Model) for m in models.values()):
            raise ModelError("The model must be a jf.Model: wrap it as jf.Model(f, priors).")
        if models.keys() != datasets.keys():
            raise ModelError(
                f"A joint fit needs one data set for each of {list(models)}, under the same names. "
                "To weigh rival models against one data set, use jf.compare."
            )
        priors = [m.prior for m in models.values()]
        prior = priors[0] if len(priors) == 1 else JointPrior.merge(priors)
        return cls(
            prior,
            {name: Part(models[name], datasets[name]) for name in datasets},
            derived=gathered((m.derived for m in models.values()), prior),
        )

    def part(self, name: str | None = None) -> Part:
        """The named data set with its model. The name may be left out if there is only one."""
        if not self.parts:
            raise OptionError("This needs a model and data, so it needs a result of jf.fit.")
        if name is None and len(self.parts) == 1:
            return next(iter(self.parts.values()))
        if name not in self.parts:
            hint = did_you_mean(name or "", self.parts)
            raise OptionError(f"Say which data set is meant, with dataset=. {hint}")
        return self.parts[name]

    def with_priors(self, priors: Mapping[str, Any]) -> Problem:
        """The same problem with other priors for some parameters. A number fixes one."""
        parts = {}
        for name, part in self.parts.items():
            own = {n: prior for n, prior in priors.items() if n in part.model.prior.names}
            parts[name] = Part(
                part.model.replaced(priors=part.model.prior.replaced(own)), part.data
            )
        return dataclasses.replace(self, prior=self.prior.replaced(priors), parts=parts)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The free parameters that the likelihood depends on."""
        used = {name for part in self.parts.values() for name in part.model.parameters}
        return tuple(name for name in self.prior.free if self.functions or name in used)

    def latent_mask(self, names: tuple[str, ...]) -> Array:
        """Which latent coordinates belong to `names`."""
        mask = np.zeros(self.prior.dim, bool)
        for name in names:
            mask[self.prior.latent_slices[name]] = True
        return mask

    @property
    def n_parameters(self) -> int:
        """The k of AIC and BIC."""
        return int(self.latent_mask(self.parameters).sum())

    @property
    def n_observations(self) -> int | None:
        """The n of BIC."""
        counts = [p.model.noise.observations(p.data, p.model.prior) for p in self.parts.values()]
        return sum(counts) if counts else None

    @property
    def runs_user_code(self) -> bool:
        return bool(self.functions) or not all(p.model.thread_safe for p in self.parts.values())

    @property
    def checksum(self) -> str | None:
        """Identifies the measured values, whatever the order of the data sets."""
        return (
            checksum(*sorted(p.data.checksum for p in self.parts.values())) if self.parts else None
        )
