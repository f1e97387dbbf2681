"""`Comparison`: rival fits, and all that can be asked of them together."""

from typing import Any

import numpy as np

from jeffreys.arrays import Seed
from jeffreys.comparison.checks import Checks
from jeffreys.comparison.figures import Figures
from jeffreys.comparison.printing import describe_ranking, emulation_remarks, verdict
from jeffreys.comparison.ranking import Ranking, named_warnings
from jeffreys.comparison.saving import Exports
from jeffreys.display import Block, Printable
from jeffreys.fitting.bands import Band, average_bands
from jeffreys.fitting.checkpoint import file_for

NEGLIGIBLE = 1e-9  # a probability that cannot show in a band


class Comparison(Printable, Checks, Figures, Exports, Ranking):
    """Rival models, weighed. ``comparison[name]`` is that model's fit."""

    @property
    def verdict(self) -> str:
        """What the evidence says, in plain words. An unreliable fit allows none."""
        return verdict(self)

    @property
    def warnings(self) -> list[str]:
        """The fits' remarks, and reasons to doubt the verdict."""
        remarks = named_warnings({name: fit.remarks for name, fit in self.fits.items()})
        return remarks + emulation_remarks(self) + self.doubts

    def blocks(self) -> list[Block]:
        return describe_ranking(self, self.warnings)

    def predict(self, x_new: Any = None, *, seed: Seed = None, **options: Any) -> Band:
        """The prediction averaged over the models by their probabilities. See `Fit.predict`."""
        rng = np.random.default_rng(self[self.best].seed if seed is None else seed)
        shares = {name: p for name, p in self.probabilities.items() if p > NEGLIGIBLE}
        bands = [self[name].predict(x_new, seed=rng, **options) for name in shares]
        band = average_bands(bands, np.array(list(shares.values())) / sum(shares.values()), rng)
        if not self.reliable:
            band.warnings.insert(0, "The weights of this average are not reliable.")
        return band

    def update(self, more_data: Any, **options: Any) -> Comparison:
        """The comparison after every model has taken in more data. See `Fit.update`."""
        checkpoint = options.pop("checkpoint", None)
        fits = {
            name: fit.update(more_data, checkpoint=file_for(name, checkpoint), **options)
            for name, fit in self.fits.items()
        }
        return Comparison(fits, self.prior_odds)
