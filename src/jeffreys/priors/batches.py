"""The order in which priors are mapped: parents first, and those of one kind in a single call."""

import graphlib
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.errors import PriorError
from jeffreys.priors.arguments import Argument
from jeffreys.priors.base import Prior, Univariate


class Batch:
    """One vector parameter, or scalar ones that can be treated as the elements of a vector."""

    def __init__(self, priors: Mapping[str, Prior], slices: Mapping[str, slice]) -> None:
        self.names = tuple(priors)
        self.prior = priors[self.names[0]]
        self.columns = np.concatenate([np.r_[slices[name]] for name in priors])
        rows = [prior.arguments.values() for prior in priors.values()]
        self._arguments = [_stacked(column) for column in zip(*rows, strict=True)]

    def arguments(self, values: Values) -> list[Array]:
        return [argument(values) for argument in self._arguments]

    def gather(self, values: Values) -> Array:
        """Its parameters as one (n, k) matrix."""
        if self.prior.size:
            return values[self.names[0]]
        return np.array([values[name] for name in self.names]).T

    def from_latent(self, z: Array, values: dict[str, Array]) -> None:
        """Add its parameters to `values`, which already holds their parents."""
        x = self.prior.from_latent(z[:, self.columns], *self.arguments(values))
        values.update(zip(self.names, [x] if self.prior.size else x.T, strict=True))

    def valid(self, values: Values) -> Array:
        """For each set, whether the arguments describe a distribution."""
        return np.asarray(np.atleast_2d(self.prior.valid(*self.arguments(values))).all(axis=1))

    def log_density(self, values: Values) -> Array:
        x, arguments = self.gather(values), self.arguments(values)
        low, high = self.prior.support(*arguments)
        terms = self.prior.log_density(x, *arguments)
        return np.where((low <= x) & (x <= high), terms, -np.inf).sum(axis=1)


def plan_batches(priors: Mapping[str, Prior], slices: Mapping[str, slice]) -> list[Batch]:
    """Batches in an order in which each comes after all that it depends on."""
    graph = {name: [p for p in prior.parents if p in priors] for name, prior in priors.items()}
    sorter = graphlib.TopologicalSorter(graph)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise PriorError(
            f"These priors depend on each other in a circle: {' → '.join(error.args[1])}. "
            "Give one of them a prior that names none of the others."
        ) from None
    batches = []
    while sorter.is_active():
        ready = sorter.get_ready()
        groups: dict[Hashable, dict[str, Prior]] = defaultdict(dict)
        for name in ready:
            groups[_key(name, priors[name])][name] = priors[name]
        batches += [Batch(group, slices) for group in groups.values()]
        sorter.done(*ready)
    return batches


def _key(name: str, prior: Prior) -> Hashable:
    if prior.size or not isinstance(prior, Univariate):
        return name
    return prior.batch_key(), tuple(str(a) if a.names else None for a in prior.arguments.values())


def _stacked(arguments: Sequence[Argument]) -> Argument:
    if len(arguments) == 1 or len({str(argument) for argument in arguments}) == 1:
        return arguments[0]
    return Argument(np.array([argument.numbers for argument in arguments]))
