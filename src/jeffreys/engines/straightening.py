"""Choose the layers that make weighted points most nearly normal, one at a time and greedily.

The directions are found from the points, so a banana is straightened however it is rotated.
"""

import numpy as np
from scipy import special

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root
from jeffreys.engines.space import Bend, Layer, Warp, powers
from jeffreys.engines.weighted import effective_size

MOST_BENDS = 12
MOST_TERMS = 350
LEAST_GAIN = 0.02  # in mean ln q, beyond what chance gives
SCORES = np.linspace(-2.5, 2.5, 21)
SHAPES = np.array(
    np.meshgrid([0.3, 0.6, 1, 2, 4], np.geomspace(0.15, 1, 10), np.linspace(-1.2, 1.2, 13))
).reshape(3, -1)
"""The widths, tails and skews that a warp chooses from. It never makes tails lighter than normal,
since a sharp end may only be where the search has got to."""


def straighten(points: Array, weights: Array) -> tuple[Layer, ...]:
    """Bends and then a warp; or first a warp of the coordinates themselves, if that does better."""
    weights, dim = weights / weights.sum(), points.shape[1]
    plain, direct, turned = (_Plan(points, weights) for _ in range(3))
    direct.add(_warp(points, weights, np.eye(dim)))
    turned.add(_warp(points, weights, _independent_axes(points, weights)))
    warped = direct if direct.gain > 0.9 * turned.gain else turned
    while len(plain.layers) < MOST_BENDS and plain.bend():
        if plain.gain / len(plain.layers) * dim < 1.5 * warped.gain:
            break
    else:
        plain.warp()
    if warped.gain > plain.gain * 0.7:
        warped.finish()
    return tuple(
        max(plain, warped, key=lambda plan: plan.gain - LEAST_GAIN * len(plan.layers)).layers
    )


class _Plan:
    def __init__(self, points: Array, weights: Array) -> None:
        self._points, self._weights = points, weights
        self._fit, self.gain = _normal_fit(points, weights), 0.0
        self.layers: list[Layer] = []

    def add(self, layer: Layer) -> bool:
        """Take the layer if a normal density then fits better, and not thanks to a few points."""
        points, log_slopes = layer.forward(self._points)
        fit, weights = _normal_fit(points, self._weights), self._weights
        gains = fit + log_slopes - self._fit
        gain = weights @ gains
        chance = 2 * points.shape[1] / effective_size(weights)
        if isinstance(layer, Bend):
            chance += 2.5 * np.linalg.norm(weights * (gains - gain))
        if not gain > LEAST_GAIN + chance:
            return False
        self._points, self._fit, self.gain = points, fit, self.gain + gain
        self.layers.append(layer)
        return True

    def bend(self) -> bool:
        return self._points.shape[1] > 1 and self.add(_bend(self._points, self._weights))

    def finish(self) -> None:
        while len(self.layers) < MOST_BENDS and self.bend():
            pass
        self.warp()

    def warp(self) -> None:
        if self.layers and isinstance(self.layers[-1], Bend):
            self.add(
                _warp(self._points, self._weights, _independent_axes(self._points, self._weights))
            )


def _root(points: Array, weights: Array) -> Array:
    """R, for which the covariance is RᵀR."""
    return triangular_root((points - weights @ points) * np.sqrt(weights)[:, None])


def _normal_fit(points: Array, weights: Array) -> Array:
    """ln of the best normal density at each point, less a constant."""
    root = _root(points, weights)
    white = (points - weights @ points) @ np.linalg.inv(root)
    return -0.5 * np.einsum("nd,nd->n", white, white) - np.log(np.abs(root.diagonal())).sum()


def _bend(points: Array, weights: Array) -> Bend:
    centre, root = weights @ points, _root(points, weights)
    whitening = np.linalg.inv(root)
    white = (points - centre) @ whitening
    tried = [_Regression(white, weights, axis, 3) for axis in _drivers(white, weights, root)]
    # A scale can mimic the arms of bananas, but only roughly, so a shift is preferred.
    best = max(tried, key=lambda found: found.gain * (0.6 if found.rates.any() else 1))
    for _ in range(6):
        better = _Regression(white, weights, best.turned(), 3)
        gained, best = better.gain - best.gain, max(best, better, key=lambda r: r.gain)
        if gained < 2e-3:
            break
    cubic = _Regression(white, weights, best.axis, 4)
    best = (
        cubic
        if cubic.gain > best.gain + LEAST_GAIN / 2 + len(root) / effective_size(weights)
        else best
    )
    return Bend(centre, whitening @ best.frame, best.shifts, best.rates, best.limit)


def _drivers(white: Array, weights: Array, root: Array) -> list[Array]:
    """Directions t to try: the one that scales the rest, and those whose squares most shift it.

    The last is the axis of the quadratic form that best predicts any direction.
    """
    dim, weighted = len(root), white.T * weights
    axes = root / np.linalg.norm(root, axis=0)
    pulls = weighted @ (white @ axes) ** 2
    pulls -= (pulls * axes).sum(axis=0) * axes
    scaling = weighted @ np.log1p((white * white).sum(axis=1) / dim) + 1e-12
    found = [scaling, axes[:, (pulls * pulls).sum(axis=0).argmax()]]
    first, second = np.triu_indices(dim)
    if len(first) > min(MOST_TERMS, len(white) / 6):
        return found
    terms = white[:, first] * white[:, second] - (first == second)
    links = weighted @ terms
    forms = np.linalg.solve(_moment(terms, weights) + 1e-9 * np.eye(len(first)), links.T)
    form = np.zeros((dim, dim))
    form[first, second] = forms @ np.linalg.eigh(links @ forms)[1][:, -1]
    sizes, axes = np.linalg.eigh(form + form.T)
    return [*found, axes[:, np.abs(sizes).argmax()]]


class _Regression:
    """Whitened points, as a normal density whose mean and spread follow t = points @ axis."""

    def __init__(self, white: Array, weights: Array, axis: Array, terms: int) -> None:
        self.axis, self._weights = axis / np.linalg.norm(axis), weights
        self._across = np.linalg.qr(self.axis[:, None], mode="complete")[0][:, 1:]
        self._driver, self._rest = driver, rest = white @ self.axis, white @ self._across
        self.limit = float(np.abs(driver).max())
        features, reliance, size = powers(driver, self.limit)[:terms], weights, rest.shape[1]
        for _ in range(2):
            weighted = features * reliance
            shifts = np.linalg.solve(weighted @ features.T + 1e-12 * np.eye(terms), weighted @ rest)
            residuals = rest - features.T @ shifts
            turn = np.linalg.inv(
                np.linalg.cholesky(_moment(residuals, reliance) + 1e-24 * np.eye(size))
            ).T
            turn = turn @ np.linalg.eigh(_moment(residuals @ turn, reliance * driver))[1]
            residuals = residuals @ turn
            rates = self._rates(residuals * residuals)
            if not rates.any():
                break
            reliance = weights * np.exp(-2 * rates.mean() * driver)
        self._scales = np.exp(-driver[:, None] * rates) if rates.any() else np.ones((1, size))
        spreads = np.sqrt(weights @ (residuals * self._scales) ** 2)
        turn /= spreads
        self._standard = residuals * self._scales / spreads
        self.gain = float(np.linalg.slogdet(turn)[1])
        self.frame = np.column_stack([self.axis, self._across @ turn])
        self.shifts, self.rates = np.zeros((4, size + 1)), np.append(0, rates)
        self.shifts[:terms, 1:] = shifts @ turn

    def _rates(self, squares: Array) -> Array:
        """Each column's rate by Newton's method; those that differ by chance are made equal."""
        driver, weights, size = self._driver, self._weights, squares.shape[1]
        moments = np.stack([weights, weights * driver, weights * driver**2])
        rates, count = np.zeros(size), effective_size(weights)
        kurtosis = max(1.0, float((weights @ (squares * squares)).mean()) / 3)
        noise = np.sqrt(2 * (size + 4) / count)
        for step in range(4):
            total, first, second = moments @ (
                squares * np.exp(-2 * driver[:, None] * rates) if step else squares
            )
            rates += (
                first / total / (2 * np.maximum(second / total - (first / total) ** 2, 0.5))
            ).clip(-0.5, 0.5)
            if (
                step == 0
                and np.abs(rates).max() < noise * min(kurtosis, 2)
                and abs(rates.mean()) < 0.1
            ):
                return np.zeros(size)
        middle = np.median(rates)
        alike = np.abs(rates - middle) < noise
        rates = np.where(alike, rates[alike].mean() if alike.any() else 0, rates)
        return np.where(np.abs(rates) > np.where(alike, 0.08, noise * min(kurtosis, 2)), rates, 0)

    def turned(self) -> Array:
        """A better axis, by one step of Fisher scoring."""
        rates, standard = self.rates[1:], self._standard
        slopes = (
            self.shifts[1, 1:] + 2 * self._driver[:, None] * self.shifts[2, 1:]
        ) * self._scales
        score = (standard * slopes).sum(axis=1) + (standard * standard - 1) @ rates
        information = (slopes * slopes).sum(axis=1) + 2 * rates @ rates + 1e-3
        curvature = _moment(self._rest, self._weights * information)
        return self.axis + self._across @ np.linalg.solve(
            curvature, (self._weights * score) @ self._rest
        )


def _moment(points: Array, weights: Array) -> Array:
    return (points.T * weights) @ points


def _independent_axes(points: Array, weights: Array) -> Array:
    """Hyvärinen's fixed-point independent components, by skewness and the weight of the tails."""
    whitening = np.linalg.inv(_root(points, weights))
    white = (points - weights @ points) @ whitening
    left, _, right = np.linalg.svd(whitening.T)
    axes = left @ right  # the whitened axes nearest to the coordinates
    weighted, white = (white.T * weights).astype(np.float32), white.astype(np.float32)
    for _ in range(15):
        sources = white @ axes.astype(np.float32)
        soft = np.tanh(sources)
        skewed = weighted @ (sources * soft)
        tailed = weighted @ soft - (1 - weights @ (soft * soft)) * axes
        pull = sum(part * (part * axes).sum(axis=0) * k for part, k in ((skewed, 1), (tailed, 8)))
        left, _, right = np.linalg.svd(pull + 1e-3 * axes)
        axes = left @ right
    return whitening @ axes


def _warp(points: Array, weights: Array, axes: Array) -> Warp:
    """Along each axis, the shape that makes the quantiles most nearly a normal density's."""
    middle, dim = weights @ points, len(axes)
    sources = (points - middle) @ axes
    quantiles = np.empty((dim, len(SCORES)))
    for j, order in enumerate(np.argsort(sources.T)):
        quantiles[j] = np.interp(
            special.ndtr(SCORES), weights[order].cumsum() - weights[order] / 2, sources[order, j]
        )
    medians, spreads = quantiles[:, 10], (quantiles[:, 14] - quantiles[:, 6]) / 2 + 1e-300
    widths, tails, skews = SHAPES[:, :, None, None]
    mapped = np.sinh(
        tails * np.arcsinh((quantiles - medians[:, None]) / spreads[:, None] / widths) - skews
    )

    def misfit(values: Array) -> Array:
        values = values - values.mean(axis=-1, keepdims=True)
        return 1 - (values @ SCORES) ** 2 / (
            (values * values).sum(axis=-1) * (SCORES @ SCORES) + 1e-300
        )

    misfits = misfit(mapped)
    widths, tails, skews = SHAPES[:, misfits.argmin(axis=0)]
    columns = np.flatnonzero(
        misfit(quantiles) - misfits.min(axis=0) > 0.002 + 3 / effective_size(weights)
    )
    centre = middle + np.linalg.solve(axes.T, medians)
    return Warp(centre, axes / (spreads * widths), columns, tails[columns], skews[columns])
