"""What known values of a Gaussian say about others that are correlated with them."""

from jeffreys.arrays import Array, times
from jeffreys.covariance.factors import Factor


class Given:
    """Residuals r, (m,) or (n, m), that are known; `factor` is that of their covariance Σ.

    Values whose covariance with them is C move by CΣ⁻¹r, and lose CΣ⁻¹Cᵀ = GGᵀ of their own.
    """

    def __init__(self, factor: Factor, residual: Array) -> None:
        self.factor, self._white = factor, factor.whiten(residual)

    def gains(self, cross: Array) -> Array:
        """G, from C of (k, m) or (n, k, m). It has an axis for the sets if C or Σ has several."""
        by_row = cross.reshape(-1, *cross.shape[-2:]).swapaxes(0, 1)
        gains = self.factor.whiten(by_row).swapaxes(0, 1)
        return gains[0] if cross.ndim == 2 and len(gains) == 1 else gains

    def shift(self, gains: Array) -> Array:
        """CΣ⁻¹r."""
        return times(gains, self._white)

    def update(self, cross: Array, own: Array) -> tuple[Array, Array]:
        """The mean and the covariance of values that had mean zero and covariance `own`."""
        gains = self.gains(cross)
        return self.shift(gains), own - gains @ gains.mT
