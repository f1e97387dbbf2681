"""Condition each component on all the runs, and scale its variance to its leave-one-out errors."""

from dataclasses import dataclass, replace

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array, quantiles
from jeffreys.emulation.cliffs import Cliffs
from jeffreys.emulation.components import Decomposition, Group
from jeffreys.emulation.families import Families
from jeffreys.emulation.pilot import Training
from jeffreys.emulation.region import Region
from jeffreys.emulation.remainder import factor_model
from jeffreys.emulation.scores import (
    Scores,
    excess,
    is_cheap,
    log_variances,
    probe_points,
    regress_variances,
)
from jeffreys.emulation.tails import mean_square, typical_square
from jeffreys.gp.large import MOST_EXACT
from jeffreys.parallel import thread_map

JUDGED = slice(1000)  # the runs whose errors are looked at
MAJOR_GROUPS = 6  # beyond which a group of very many runs has half as many inducing points
MOST_VARYING = 32  # components whose variances vary, each of which slows a likelihood
NARROWEST = 0.75  # of the factor that fits the intervals to the left-out errors of the outputs
SCATTER, FEW_RUNS = 4.5, 40  # set so that 95% intervals cover that on average over small designs
GROWTHS = np.linspace(0, 0.3, 4)
STEADY = 0.2  # the sd of ln variance below which a minor component's variance is held constant


@dataclass(frozen=True)
class _Judged:
    """A group's process, with what leaving each run out shows."""

    columns: Array
    process: gp.Conditioned
    residuals: Array
    latent: Array  # the variance of each residual, less
    noise: Array  # the part that the runs' stated noise causes
    freedom: float  # how many numbers were fitted to each column
    count: int  # how many independent residuals it has
    lone: Array | None = None  # the runs that lie apart from a crowd, if there is one

    @classmethod
    def of(
        cls, data: Training, parts: Decomposition, group: Group, inducing: int, is_even: bool
    ) -> _Judged:
        own, hyper = data.project(parts.weights[:, group.columns]), group.fit.hyperparameters
        process = gp.condition(own.x, own.z, hyper, own.row_noise, inducing, group.like, is_even)
        residuals, variances = process.leave_one_out(JUDGED)
        noise = hyper.noise_factor * own.row_noise[JUDGED]
        latent = np.maximum(variances - noise, hyper.scatter(0.0))
        return cls(group.columns, process, residuals, latent, noise, group.freedom, len(residuals))

    def among(self, families: Families) -> _Judged:
        """With each run left out together with its family."""
        lone = None if families.lone is None else families.lone[JUDGED]
        if (numbers := families.numbers) is None:
            return replace(self, lone=lone)
        exact, hyper = self.process, self.process.hyperparameters
        if not isinstance(exact, gp.Process):
            noise, numbers = np.broadcast_to(exact.noise, len(exact.x))[JUDGED], numbers[JUDGED]
            exact = gp.Process(exact.x[JUDGED], exact.y[JUDGED], hyper, noise)
        residuals, variances = (part[JUDGED] for part in exact.leave_groups_out(numbers))
        latent, count = np.maximum(variances - self.noise, hyper.scatter(0.0)), numbers.max() + 1
        return replace(self, residuals=residuals, latent=latent, count=count, lone=lone)

    @property
    def spent(self) -> float:
        """The share of the runs' freedom that went into fitting the kernel."""
        return min(self.freedom / self.count, 0.5)

    @property
    def optimism(self) -> float:
        """By how much new square errors usually exceed those that the kernel was fitted to."""
        return (1 - self.spent) ** -3

    @property
    def margin(self) -> float:
        """The optimism, and more for how widely it differs between designs of few runs."""
        if self.latent.mean() < 10 * self.noise.mean():  # stated noise is alike in every design
            return self.optimism
        few = 1 + min(FEW_RUNS / len(self.residuals), 1) ** 3
        return self.optimism * np.exp(SCATTER * self.spent**2) * few

    def is_useful(self, trust: Array, basis: Array) -> bool:
        """Whether it predicts new runs better than their mean does."""
        weights = trust * np.linalg.norm(basis[self.columns], axis=1)
        missed, whole = weights * self.residuals, weights * self.process.y[JUDGED]
        return bool(np.mean(missed**2) * self.optimism < np.mean(whole**2))

    @property
    def pivot(self) -> float:
        return float(np.log(self.latent).mean())

    def variances(self, growth: Array | float) -> Array:
        return self.latent * np.exp(growth * excess(np.log(self.latent) - self.pivot)) + self.noise

    def scales(self, growth: float) -> Array:
        """What multiplies each column's variance so that it matches the residuals."""
        pulls = self.residuals / np.sqrt(self.variances(growth))[:, None]
        scales = typical_square(pulls) + 1e-12
        return scales if self.lone is None else np.maximum(scales, typical_square(pulls[self.lone]))


def _growth(groups: list[_Judged]) -> float:
    """How much faster than the processes say the errors grow towards the edges of the design."""
    misfits = np.zeros(len(GROWTHS))
    for group in [group for group in groups if len(group.columns) == 1] or groups[:1]:
        variances = group.variances(GROWTHS[:, None]).T
        errors = group.residuals[:, :, None] / np.sqrt(variances)[:, None]
        scales = typical_square(errors.reshape(len(errors), -1)).reshape(errors.shape[1:]) + 1e-12
        misfits += np.log(scales).mean(axis=0) + np.log(variances).mean(axis=0)
    return float(GROWTHS[misfits.argmin()])


def _shrinkage(runs: int, rank: int) -> float:
    """How much more a basis leaves of new runs than of those that it was fitted to, in sd."""
    return runs / max(runs - rank - 1, 1)


def _unpredicted(data: Training, noise: Array, parts: Decomposition) -> tuple[Array, Array]:
    """What the components leave of z, and its variance in new runs, less the stated noise."""
    z, weights, basis = data.z[JUDGED], parts.weights, parts.basis
    left = z - z @ weights @ basis
    passed = ((weights.T * noise) @ weights @ basis * basis).sum(axis=0)
    noise = np.maximum(noise * (1 - 2 * np.vecdot(weights, basis.T)) + passed, 0)
    seen, shrunk = typical_square(data.trust[JUDGED] * left), _shrinkage(len(data.z), len(basis))
    return left, np.maximum(shrunk * seen - noise, 0) + (shrunk - 1) * shrunk * seen


def _scores(groups: list[_Judged], points: Array, seed: int) -> tuple[Scores, list[_Judged], Array]:
    """The scores, the groups in their order, and the variances of the last, steady components."""
    if len(groups) == 1 and is_cheap(1, len(points)) and len(groups[0].columns) <= MOST_VARYING:
        group, growth = groups[0], _growth(groups)  # with nothing to regress, it needs no probes
        regression, scales = np.eye(2 + 2 * points.shape[1], 1), group.scales(growth) * group.margin
        scores = Scores([group.process], [0], regression, np.array([group.pivot]), growth, scales)
        return scores, groups, np.zeros(0)
    probes = probe_points(points, np.random.default_rng(seed))
    logs = log_variances([group.process for group in groups], probes)
    varies = (logs.std(axis=0) > STEADY) | np.array([len(g.columns) == 1 for g in groups], bool)
    varies &= np.cumsum([len(group.columns) for group in groups]) <= MOST_VARYING
    order, count, growth = np.argsort(~varies, kind="stable"), varies.sum(), _growth(groups)
    groups, logs = [groups[i] for i in order], logs[:, order]
    owner = np.repeat(np.arange(len(groups)), [len(group.columns) for group in groups])
    scales = np.concatenate([[], *(group.scales(growth) * group.margin for group in groups)])
    pivots, varying = np.array([group.pivot for group in groups])[:count], owner < count
    kept, computed, regression, edge = regress_variances(
        [g.process for g in groups], probes, logs[:, :count]
    )
    scores = Scores(kept, computed, regression, pivots, growth, scales[varying], edge)
    return scores, groups, (scales * np.exp(logs).mean(axis=0)[owner])[~varying]


def _narrowing(
    groups: list[_Judged], scores: Scores, basis: Array, steady: Array, residuals: Array
) -> float:
    """What multiplies every sd, if the parts' margins add up to more than the outputs need.

    New errors exceed the left-out ones by the margin, which therefore must not be narrowed away.
    """
    count = len(scores.scales)
    each = np.hstack(
        [g.variances(scores.growth)[:, None].repeat(len(g.columns), 1) for g in groups]
    )
    variances = each[:, :count] * scores.scales @ basis[:count] ** 2 + steady
    pulls = np.abs(residuals) / np.sqrt(variances + 1e-300)
    needed = quantiles(pulls[~np.isnan(pulls)], [0.95])[0] / 1.96
    margin = max(group.margin for group in groups)
    return float(np.clip(needed * np.sqrt(margin), NARROWEST, 1))


def _from_gaps(data: Training, stated: Training) -> Array | float:
    """The variance that fillings pass on to predictions.

    Left-out errors miss it, since each run helped to fill its neighbours. Fillings past a cliff do
    not count: predictions there are flagged.
    """
    if not (gaps := np.isnan(stated.z)).any():
        return 0.0
    within = ~Cliffs.of(data.x, gaps).unseen(data.x)
    return (gaps * within * data.noise).sum(axis=0) / within.sum(axis=0)


def judge(
    data: Training,
    stated: Training,
    parts: Decomposition,
    groups: list[Group],
    region: Region,
    seed: int,
) -> tuple[Scores, tuple[Array, Array, Array], Array]:
    """The scores, the three arrays of a readout, and the leave-one-out residuals of z.

    `stated` is `data` as it was before its gaps were filled.
    """
    sizes = np.array([(parts.basis[group.columns] ** 2).sum() for group in groups])
    inducing = np.where(np.argsort(np.argsort(-sizes)) < MAJOR_GROUPS, MOST_EXACT, MOST_EXACT // 2)
    pairs = zip(groups, inducing.tolist(), strict=True)
    judged = thread_map(lambda pair: _Judged.of(data, parts, *pair, region.is_even), pairs)
    trust, families = data.trust[JUDGED], region.families
    judged = [group.among(families) for group in judged if group.is_useful(trust, parts.basis)]
    scores, judged, steady = _scores(judged, data.x, seed)
    columns = np.concatenate([np.zeros(0, int), *(group.columns for group in judged)])
    basis = parts.basis[columns]

    noise = np.broadcast_to((trust**2 * stated.noise[JUDGED]).mean(axis=0), basis.shape[1])
    left, variances = _unpredicted(data, noise, Decomposition(parts.weights[:, columns], basis))
    factors, own = factor_model(trust * left, variances)
    factors = np.vstack([np.sqrt(steady)[:, None] * basis[len(scores.scales) :], factors])

    missed = np.hstack([left[:, :0], *(group.residuals for group in judged)])
    residuals = np.where(np.isnan(stated.z[JUDGED]), np.nan, missed @ basis + left)
    # Components' errors are taken as independent. Where an output shows more, it gets the rest.
    expected = typical_square(trust * missed) @ basis**2 + typical_square(trust * left)
    own += np.maximum(typical_square(trust * residuals) - expected, 0)
    if noise.any():  # scatter past what the runs state may be the emulator's fault, so it counts
        latent = [group.scales(0) * group.latent.mean() for group in judged]
        allowed = np.concatenate([[], *latent]) @ basis**2 + variances
        allowed += noise * (1 + 2 * np.sqrt(2 / len(trust)))
        seen = mean_square(trust * residuals)
        more = factor_model(trust * np.nan_to_num(residuals), np.maximum(seen - allowed, 0))
        factors, own = np.vstack([factors, more[0]]), own + more[1]
    elif judged and families.lone is None:
        steady = (factors**2).sum(axis=0) + own
        unseen = residuals + (_shrinkage(len(data.z), len(basis)) - 1) * left
        narrowing = _narrowing(judged, scores, basis, steady, unseen)
        scores = replace(scores, scales=narrowing**2 * scores.scales)
        factors, own = narrowing * factors, narrowing**2 * own
    return scores, (basis, factors, own + _from_gaps(data, stated)), residuals
