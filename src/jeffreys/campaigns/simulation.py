"""`simulate`: a space-filling design from the priors, run and kept."""

from collections.abc import Sequence
from typing import Any

from jeffreys.arguments import whole_number
from jeffreys.arrays import Seed
from jeffreys.campaigns.campaign import PATIENCE, Campaign
from jeffreys.campaigns.designs import DESIGNS
from jeffreys.campaigns.gathering import SimulatedRuns
from jeffreys.campaigns.running import Simulator
from jeffreys.campaigns.space import Priors
from jeffreys.errors import OptionError, did_you_mean
from jeffreys.storage import FilePath


def simulate(
    simulator: Simulator,
    priors: Priors,
    n: int,
    *,
    store: FilePath | None = None,
    design: str = "sobol",
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    retry: bool = False,
    same: bool = False,
    patience: int = PATIENCE,
    x: Any = None,
    output_names: Sequence[str] | None = None,
    progress: bool = True,
    seed: Seed = None,
) -> SimulatedRuns:
    """Run a simulator at `n` parameter sets that fill the priors evenly.

    Args:
        simulator: A function called as ``simulator(**parameters)``, or a `Program`. It gives a
            number, a vector, or a dict of them.
        priors: A prior for each parameter. A number fixes it.
        n: The number of runs, those already in the store included.
        store: A folder in which each run is saved as it ends, and from which to go on.
        design: "sobol", or "lhs" for a maximin Latin hypercube.
        workers: A number of local processes.
        executor: Instead, any `concurrent.futures.Executor`, or a Dask client.
        timeout: Seconds after which a run is killed and counted as failed.
        retry: Run the store's failed runs again.
        same: Accept a store made with other priors or another simulator.
        patience: Stop if this many of the first runs all fail.
        x: Where each output lies, if the outputs form a grid.
        output_names: A name for each output.
        progress: Show a bar on standard error.
        seed: Fixes the design. With a store, the default is the store's own.
    """
    n = whole_number(n, "n")
    if design not in DESIGNS:
        raise OptionError(f"There is no design {design!r}. {did_you_mean(str(design), DESIGNS)}")
    campaign = Campaign(
        simulator,
        priors,
        store=store,
        workers=workers,
        executor=executor,
        timeout=timeout,
        seed=seed,
        same=same,
        patience=patience,
        x=x,
        output_names=output_names,
        progress=progress,
    )
    campaign.space.refuse_idle()
    with campaign:
        campaign.fill(n, design)
        campaign.run(n, retry)
        return campaign.store.runs(n)
