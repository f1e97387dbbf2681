"""Score sets by pairs of draws, where tangents mislead: a peak that could be anywhere, or aliases.

Two draws are as easily confused as the distributions of their results overlap. The score is how
well a set picks out each draw, or its cell or model, from a thousand: the mean of

    ln Σ_alike w K / Σ_all w K,  with K the squared Bhattacharyya overlap of a pair.

That is the gain itself for faint results. It is worked out for a short list of candidates only.
"""

from collections.abc import Sequence

import numpy as np

from jeffreys.arrays import Array, resampled
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.cells import split
from jeffreys.planning.search import Criterion
from jeffreys.planning.working import stand_in

DRAWS, CELLS = 1024, 16
STRIDE = 4  # one draw in so many is tried against all
SHORT_LIST = 48
TIE_BREAK = 0.02  # the weight of the other criterion, which decides once the score saturates
FAR = 30.0  # −ln of an overlap that counts as none. Products of smaller ones are slow


def short_list(gain: Array, cost: Array, chosen: Array) -> Array:
    """Those already chosen, the best alone, and others spread out in proportion to their worth."""
    if len(gain) <= SHORT_LIST:
        return np.arange(len(gain))
    spread = resampled((gain + 0.05 * gain.max() + 1e-12) / cost, SHORT_LIST)
    taken = np.argsort(-chosen, kind="stable")[: min(SHORT_LIST, np.count_nonzero(chosen))]
    return np.unique([*taken, gain.argmax(), (gain / cost).argmax(), *spread])


def _spread_out(belief: Belief, count: int, rng: np.random.Generator) -> Array:
    """Equally weighted draws, with neighbours together. Chance clumps would attract the search."""
    order = np.arange(len(belief))
    if belief.names:
        order = np.concatenate(split(belief.quantities, min(count, len(belief))))
    return order[resampled(belief.weights[order], count, rng.random())]


def _overlaps(mean: Array, variance: Array, trials: Array, discrete: bool, out: Array) -> None:
    """K for one measurement, between the draws `trials` and all."""
    unit = np.sqrt(variance.mean())
    mean = np.clip((mean - np.median(mean)) / unit, -1e12, 1e12).astype(np.float32)
    np.square(mean[trials, None] - mean, out=out)
    if np.ptp(variance):
        variance = np.maximum(variance / unit**2, 1e-12).astype(np.float32)
        both = variance[trials, None] + variance
        out /= 2 * both
        if not discrete:  # the spread of a count follows from its mean, and says nothing more
            sd = np.sqrt(variance)
            out += np.log(both / (2 * sd[trials, None] * sd))
    else:
        out /= 4
    np.exp(-np.minimum(out, FAR), out=out)


class Contrast:
    """A criterion over the candidates `columns`. With several beliefs, the goal is the model."""

    def __init__(
        self,
        beliefs: Sequence[Belief],
        shares: Array,
        columns: Array,
        other: Criterion,
        rng: np.random.Generator,
    ) -> None:
        self.columns, self.other = columns, other
        each = DRAWS // len(beliefs)
        picks = [_spread_out(belief, each, rng) for belief in beliefs]
        pairs = zip(beliefs, picks, strict=True)
        moments = [stand_in(b.cloud(b.table(columns), rows).distribution) for b, rows in pairs]
        means, variances = np.concatenate(moments, axis=1)
        labels = np.arange(len(beliefs)).repeat(each) if len(beliefs) > 1 else np.arange(each)
        if (target := beliefs[0].target) is not None:
            for label, rows in enumerate(split(beliefs[0].quantities[picks[0]][:, target], CELLS)):
                labels[rows] = label
        trials = np.arange(0, len(labels) - STRIDE + 1, STRIDE)
        trials += rng.integers(STRIDE, size=len(trials))
        weights = (np.maximum(shares, 1e-3).repeat(each) / each).astype(np.float32)
        alike = (labels[trials, None] == labels) * weights
        self._weights = np.stack(np.broadcast_arrays(alike, weights), axis=-1)
        self._weights /= self._weights.sum(axis=1, keepdims=True)
        self._shares = weights[trials] / weights[trials].sum()
        self._overlaps = np.ones((len(trials), len(columns) + 1, len(labels)), np.float32)
        for c, (mean, variance) in enumerate(zip(means.T, variances.T, strict=True)):
            _overlaps(mean, variance, trials, beliefs[0].observer.discrete, self._overlaps[:, c])
        self._counts, self._logs = np.zeros(len(columns), int), np.zeros(alike.shape)
        self.cells = self._overlaps.size

    def step(self, counts: Array) -> tuple[float, Array]:
        own, more = counts[self.columns], np.zeros(len(counts))
        for c in np.flatnonzero(own != self._counts):
            self._logs += (own[c] - self._counts[c]) * np.log(self._overlaps[:, c])
        self._counts = own
        product = np.exp(np.maximum(self._logs, -FAR), dtype=np.float32)
        sums = self._overlaps @ (product[..., None] * self._weights)
        scores = self._shares @ np.log(sums[..., 0] / sums[..., 1], dtype=float)
        more[self.columns] = scores[:-1] - scores[-1]
        score, extra = self.other.step(counts)
        return scores[-1] + TIE_BREAK * score, more + TIE_BREAK * extra
