"""The simulator's parameters, as seen from the priors' latent space."""

from collections.abc import Callable, Collection, Mapping
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values, checksum
from jeffreys.errors import PriorError
from jeffreys.priors import JointPrior

PROBES, CONSTRAINT_PROBES = 32, 4096

type Priors = JointPrior | Mapping[str, Any]


class Space:
    """Maps latent points to rows of a design, and those to the simulator's keyword arguments.

    `wanted` picks, from the priors' names, those that the simulator takes. A design has a column
    for each element of those that are free.
    """

    def __init__(
        self, priors: Priors, wanted: Callable[[Collection[str]], Collection[str]]
    ) -> None:
        self.prior = prior = priors if isinstance(priors, JointPrior) else JointPrior(priors)
        self.wanted = wanted(prior.names)
        self.names = [name for name in prior.free if name in self.wanted]
        given = priors if isinstance(priors, Mapping) else {}
        # A count or a switch stays an integer, since a program reads it as one.
        self.fixed = {
            name: int(value) if isinstance(given.get(name), Integral) else value
            for name, value in prior.fixed.items()
            if name in self.wanted
        }
        if not self.names:
            raise PriorError(
                "The simulator takes none of the free parameters, so every run would be the same. "
                "Give priors under the names of its arguments."
            )
        self.labels = [
            label for name in self.names for label in prior.labels[prior.flat_slices[name]]
        ]

    @property
    def own(self) -> Array:
        """The latent columns of the simulator's own parameters, which a store keeps."""
        columns = np.arange(self.prior.dim)
        return np.concatenate([columns[self.prior.latent_slices[name]] for name in self.names])

    def design(self, latent: Array) -> Array:
        return self.columns(self.prior.from_latent(latent))

    def columns(self, values: Values) -> Array:
        return self.prior.flatten(values)[:, self.places].astype(float)

    @property
    def places(self) -> list[int]:
        """Where each column of a design stands among the prior's labels."""
        return [self.prior.labels.index(label) for label in self.labels]

    def completed(self, design: Array, typical: Values) -> Values:
        """Parameter sets with these columns, and from one `typical` set what they lack."""
        matrix = np.repeat(self.prior.flatten(typical).astype(float), len(design), axis=0)
        matrix[:, self.places] = design
        return self.prior.unflatten(matrix)

    def describe(self, latent: Array) -> str:
        row = self.design(latent[None])[0]
        return ", ".join(
            f"{name}={value:.4g}" for name, value in zip(self.labels, row, strict=True)
        )

    def allowed(self, latent: Array) -> Array:
        return self.prior.allowed(self.prior.from_latent(latent))

    def arguments(self, row: Array) -> dict[str, Any]:
        arguments: dict[str, Any] = dict(self.fixed)
        start = 0
        for name in self.names:
            prior = self.prior.priors[name]
            value = row[start : start + (prior.size or 1)].astype(int if prior.discrete else float)
            arguments[name] = value if prior.size else value.item()
            start += len(value)
        return arguments

    def refuse_idle(self, others: Collection[str] = ()) -> None:
        """Refuse a free parameter that neither the simulator nor a prior nor `others` use."""
        used = {*self.names, *self.prior.constrained, *others}
        for name in self.prior.free:
            if name not in used and not self.prior.has_children(name):
                raise PriorError(
                    f"{name!r} has a prior, but the simulator does not take it. "
                    "Check its spelling, or leave it out."
                )

    def signature(self) -> dict[str, Any]:
        """What a store keeps, to tell these priors from others by what they do."""
        probed = np.nan_to_num(self.design(self._probes(PROBES)))
        return {"fixed": self.fixed, "probed": probed.tolist()}

    def kept(self) -> str | None:
        """What a store keeps, to tell these constraints from others. None if they keep all."""
        if not self._is_constrained:
            return None
        kept = self.allowed(self._probes(CONSTRAINT_PROBES))
        return None if kept.all() else checksum(kept)

    @property
    def _is_constrained(self) -> bool:
        """Whether constraints can reach the simulator's parameters, if only through a hierarchy."""
        prior = self.prior
        return any(
            name in self.names or prior.has_children(name) or prior.parents(name)
            for name in prior.constrained
            if name in prior.free
        )

    def _probes(self, count: int) -> Array:
        # Multiples of irrational numbers, which no version of a random generator can change.
        # The simulator's parameters come first, so that a noise's or a discrepancy's move nothing.
        ranks = np.argsort([*self.own, *np.setdiff1d(np.arange(self.prior.dim), self.own)])
        steps = np.outer(np.arange(1, count + 1), np.sqrt(ranks + np.pi))
        return special.ndtri(0.01 + 0.98 * (steps % 1))

    def written(self) -> dict[str, str]:
        """The simulator's priors as text, if text alone can state them."""
        priors = self.prior
        plain = priors.has_text and not priors.constraints
        if not plain or any(priors.parents(name) for name in self.names):
            return {}
        return {name: text for name, text in priors.describe().items() if name in self.names}

    def changes(self, signature: Mapping[str, Any]) -> list[str]:
        """The parameters whose priors differ from those that gave `signature`."""
        now = self.signature()
        fixed = [
            n
            for n in signature["fixed"] | now["fixed"]
            if signature["fixed"].get(n) != now["fixed"].get(n)
        ]
        before, probed = np.array(signature["probed"]), np.array(now["probed"])
        moved = np.abs(before - probed).max(axis=0) > 1e-8 * np.ptp(before, axis=0)
        return fixed + list(compress(self.labels, moved))
