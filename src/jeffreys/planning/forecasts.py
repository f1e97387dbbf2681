"""What a set of measurements will buy: its gain, the error bars afterwards, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from scipy import special

from jeffreys.arrays import LOG_2PI, Array
from jeffreys.noise import GaussianDistribution
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Batch
from jeffreys.planning.entropies import entropy_drops
from jeffreys.planning.information import mean_and_variance
from jeffreys.planning.linear import Exact, log_determinant, precision_root
from jeffreys.planning.outcomes import Outlook
from jeffreys.planning.pinning import Pinned, reconciled
from jeffreys.planning.weighing import PARTICLES, Weighed

ROUND = 64  # results that are weighed at once
READING_COST = 3  # of a posterior read off its neighbours, in results that are only reweighted
POINTS_PER_RESULT = 250  # calls of the model that count as much as reweighting for one result
ESS_FOR_DRAWS, ESS_FOR_EVIDENCE = 64, 24


@dataclass(frozen=True)
class Forecast:
    """`log_evidences[a]` is ln p(y | each model) for results simulated from model a."""

    gain: float
    gain_error: float
    errors: list[Array]
    log_evidences: list[Array] = field(default_factory=list)
    rough: float = 0.0


class ExactOutlook:
    """The closed forms for one batch."""

    def __init__(self, belief: Belief, exact: Exact, batch: Batch) -> None:
        example = {name: column[:1] for name, column in belief.values.items()}
        noise = cast(GaussianDistribution, belief.observer.at(batch)(example).distribution).cov
        self._root = np.linalg.cholesky(noise.matrix(len(batch.rows)))
        self._mean = exact.linear.mean[batch.rows]
        self._white = np.linalg.solve(self._root, exact.linear.slopes[0, batch.rows])
        upper = precision_root(self._white)
        self._back, self._gain = np.linalg.inv(upper), log_determinant(upper)
        self.errors = np.linalg.norm(exact.quantities @ self._back, axis=1)

    def simulate(self, count: int, rng: np.random.Generator) -> Array:
        rows, dim = self._white.shape
        white = rng.standard_normal((count, dim)) @ self._white.T
        return self._mean + (white + rng.standard_normal((count, rows))) @ self._root.T

    def log_evidence(self, y: Array) -> Array:
        white = np.linalg.solve(self._root, (y - self._mean).T).T
        best = white @ self._white @ self._back @ self._back.T
        left = white - best @ self._white.T
        chi2 = np.vecdot(left, left) + np.vecdot(best, best)
        return -(chi2 + y.shape[1] * LOG_2PI) / 2 - log_determinant(self._root) - self._gain


def _weigh_some(
    outlook: Outlook, y: Array, own: Array | None, wanted: float, effort: float
) -> Weighed:
    """Weigh results until they run out, or `effort` does. Refining one counts as several."""

    def spent() -> int:
        return outlook.refiner.spent if outlook.refiner else 0

    parts: list[Weighed] = []
    before = spent()
    for start in range(0, len(y), ROUND):
        rows = slice(start, start + ROUND)
        parts.append(outlook.weigh(y[rows], None if own is None else own[rows], wanted))
        effort -= ROUND * (1 + outlook.cells / 8 + READING_COST * outlook.reading)
        if effort <= (spent() - before) / POINTS_PER_RESULT and len(parts) > 1:
            break
    return Weighed.joined(parts)


def _errors_after(outlook: Outlook, weighed: Weighed) -> Array:
    """The mean of the standard deviations, each corrected for its effective number of draws."""
    belief, shortfall = outlook.belief, 0.6 / np.maximum(weighed.ess, 32) + 0.75 / PARTICLES
    after = (belief.unwrapped(weighed.particles).std(axis=1) * (1 + shortfall)[:, None]).mean(
        axis=0
    )
    # What little changes keeps the luck of the draws that were used, which all of them correct.
    used = belief.spreads(outlook.count) + np.finfo(float).tiny
    return after * (belief.errors / used) ** np.minimum(after / used, 1) ** 2


def _controls(outlook: Outlook, y: Array, own: Array, local: bool) -> Array:
    """Cheap numbers that go with a result's gain, for results (repeats, draws, rows)."""
    found, flat = [own], y.reshape(-1, y.shape[-1])
    if y.shape[-1] <= 64:
        centred = flat - flat.mean(axis=0)
        strengths, axes = np.linalg.eigh(centred.T @ centred / len(flat))
        kept = strengths > 1e-14 * strengths[-1]
        chi2 = ((centred @ axes[:, kept]) ** 2 @ (1 / strengths[kept])).reshape(own.shape)
        found += [chi2, np.log1p(chi2)]
    if local and (refiner := outlook.refiner):
        found.append(refiner.space.heights[: outlook.count])
        if refiner.space.dim <= 12:
            found.append(refiner.local_gain(np.arange(outlook.count), y[0]))
    if (target := outlook.belief.target) is not None:
        ranks = outlook.belief.quantities[: outlook.count, target].argsort(0).argsort(0)
        found.append((special.ndtri((ranks + 0.5) / outlook.count) ** 2).sum(axis=1))
    controls = np.stack(np.broadcast_arrays(*found), axis=-1)
    controls = np.clip(controls, *np.quantile(controls[0], [0.001, 0.999], axis=0))
    return controls - outlook.weights @ controls.mean(axis=0)


def _mean(
    outlook: Outlook, controls: Array, which: tuple[Array, Array], terms: Array, doubt: float
) -> tuple[float, float]:
    """The gain and its error, from the terms of some results and the controls of all."""
    design = np.column_stack([np.ones(len(terms)), controls[which]])
    coefficients, inflation = np.linalg.lstsq(design, terms)[0], outlook.belief.inflation
    left = np.var(terms - design @ coefficients, ddof=design.shape[1])
    explained = controls.mean(axis=0) @ coefficients[1:]
    variance = mean_and_variance(explained, outlook.weights, inflation)[1]
    variance += left * (1 / len(terms) + inflation * outlook.weights @ outlook.weights)
    return max(0.0, float(coefficients[0])), float(np.sqrt(variance + doubt**2))


def about_parameters(
    belief: Belief,
    pinned: Pinned | None,
    batch: Batch,
    effort: float,
    rng: np.random.Generator,
    gain: bool = True,
) -> Forecast:
    """By simulation. Without `gain`, only the error bars are worked out."""
    outlook = Outlook(belief, batch, rng)
    repeats = int(np.clip(32 // outlook.size, 2, 8)) if gain else 1
    y, own = map(np.array, zip(*(outlook.simulate() for _ in range(repeats)), strict=True))
    count = min(int(effort), outlook.count)
    draws = rng.choice(outlook.count, count, p=outlook.weights)
    which = np.arange(count) % repeats, draws
    weighed = _weigh_some(outlook, y[which], draws, ESS_FOR_DRAWS, effort)
    errors, rough = [_errors_after(outlook, weighed)], float(weighed.rough.mean())
    if not gain:
        return Forecast(np.nan, np.nan, errors, rough=rough)
    which = which[0][: len(weighed.ess)], draws[: len(weighed.ess)]
    controls = _controls(outlook, y, own, weighed.refined.mean() > 0.2)

    def about_everything() -> tuple[float, float]:
        if outlook.reading:
            more = np.full(6 * count, -1), rng.choice(outlook.count, 6 * count, p=outlook.weights)
            log_evidence, changes = outlook.neighbours.log_density(y[more], more[1])
            return _mean(outlook, controls, more, own[more] - log_evidence, abs(changes.mean()))
        terms = np.where(np.isnan(weighed.fit), own[which], weighed.fit) - weighed.log_evidence
        normalisation = belief.space.log_z_error if belief.space else 0
        doubt = np.hypot(weighed.doubt.mean(), normalisation * weighed.refined.mean())
        return _mean(outlook, controls, which, terms, doubt)

    if belief.target is None:
        return Forecast(*about_everything(), errors, rough=rough)
    terms, doubt = entropy_drops(outlook, weighed, rng)
    found: tuple[Any, Any] = _mean(outlook, controls, which, terms, np.hypot(doubt, rough))
    if pinned and (wasted := pinned.wasted(batch, rng)):
        whole, error = about_everything()
        found = reconciled(found, (whole - wasted[0], np.hypot(error, wasted[1])))
    return Forecast(float(found[0]), float(found[1]), errors, rough=rough)


def about_rivals(
    beliefs: Sequence[Belief],
    exact: Sequence[Exact | None],
    shares: Array,
    batch: Batch,
    effort: float,
    rng: np.random.Generator,
) -> Forecast:
    """Simulate results from each model in turn, and weigh them under all."""
    outlooks = [
        ExactOutlook(belief, known, batch) if known else Outlook(belief, batch, rng)
        for belief, known in zip(beliefs, exact, strict=True)
    ]
    gains, variances, errors, evidences, doubt, rough = [], [], [], [], 0.0, 0.0
    for share, true in zip(shares, outlooks, strict=True):
        count, own = int(effort * (8 if all(exact) else 1 / len(shares))) + 1, None
        if isinstance(true, ExactOutlook):
            y = true.simulate(count, rng)
            errors.append(true.errors)
        else:
            own = rng.choice(true.count, count, p=true.weights)
            y = true.simulate()[0][own]
        found: list[tuple[Array, Array]] = []
        for outlook in outlooks:
            if isinstance(outlook, ExactOutlook):
                found.append((outlook.log_evidence(y), np.zeros(len(y))))
                continue
            weighed = _weigh_some(
                outlook, y, own if outlook is true else None, ESS_FOR_EVIDENCE, count
            )
            y = y[: len(weighed.ess)]
            own = None if own is None else own[: len(y)]
            found.append((weighed.log_evidence, weighed.rough))
            if outlook is true:
                errors.append(_errors_after(outlook, weighed))
        logs, failed = (np.column_stack([pair[i][: len(y)] for pair in found]) for i in (0, 1))
        after = special.softmax(logs + np.log(shares), axis=1)
        divergence = special.rel_entr(after, shares).sum(axis=1)
        gains.append(divergence.mean())
        variances.append(divergence.var() / len(y))
        # A model that is ruled out by far need not have its evidence known well.
        matters = (failed * (logs > logs.max(axis=1, keepdims=True) - 10)).any(axis=1).mean()
        doubt, rough = doubt + share * matters * divergence.mean(), max(rough, matters)
        evidences.append(logs)
    sampling = max(
        (b.inflation * b.weights @ b.weights for b, e in zip(beliefs, exact, strict=True) if not e),
        default=0,
    )
    inflation = 1 + sampling * max(map(len, evidences))
    error = float(np.sqrt(inflation * shares**2 @ variances + doubt**2))
    return Forecast(float(shares @ gains), error, errors, evidences, rough)
