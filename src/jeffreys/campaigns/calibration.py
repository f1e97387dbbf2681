"""`calibrate`: run the simulator where it matters, until the emulator's error no longer does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jeffreys.arguments import positive_number, whole_number
from jeffreys.arrays import Seed
from jeffreys.campaigns.campaign import PATIENCE, Campaign
from jeffreys.campaigns.gathering import SimulatedRuns
from jeffreys.campaigns.running import Simulator
from jeffreys.campaigns.search import TOLERANCE, Search, Verdict
from jeffreys.campaigns.space import Priors
from jeffreys.campaigns.surrogate import Question
from jeffreys.data import Data
from jeffreys.display import Block
from jeffreys.fitting import Fit
from jeffreys.fitting.problem import Problem
from jeffreys.fitting.remarks import MATTERS
from jeffreys.gp.hyperparameters import JITTER
from jeffreys.noise import Gaussian
from jeffreys.storage import FilePath

BLANK = 0.01  # the share of the prior that may stay unknown without a remark
TOUCHING = 0.01  # the share of the posterior that may lie at the edge of where runs fail


@dataclass(eq=False, repr=False)
class Calibration(Fit):
    """A fit through an emulator whose `runs` were chosen for it. `calls` counts those runs.

    `emulator_error` is the emulator's error in ln L over the posterior. `log_z_error` includes it.
    """

    runs: SimulatedRuns | None = None
    emulator_error: float = 0.0

    def blocks(self) -> list[Block]:
        failed = len(self.runs.failures) if self.runs else 0
        note = (
            f"The simulator ran {self.calls} times{f' ({failed} failed)' if failed else ''}. "
            f"Its emulator adds {self.emulator_error:.2g} to the error of ln Z, in quadrature."
        )
        return [*super().blocks(), note]

    def methods(self) -> list[str]:
        return [
            "Runs chosen by expected integrated variance: after Sürer, Plumlee & Wild, "
            "arXiv:2305.16506."
        ]


def calibrate(
    simulator: Simulator,
    priors: Priors,
    data: Data,
    budget: int,
    *,
    noise: Gaussian | None = None,
    discrepancy: Any = None,
    tolerance: float = TOLERANCE,
    max_seconds: float | None = None,
    batch: int | None = None,
    store: FilePath | None = None,
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    same: bool = False,
    patience: int = PATIENCE,
    x: Any = None,
    output_names: Sequence[str] | None = None,
    progress: bool = True,
    seed: Seed = None,
) -> Calibration:
    """The posterior and the evidence of a simulator, from as few runs as will do.

    Args:
        budget: The most runs to make, failed ones and those already in the store included.
        noise, discrepancy: As for `Model`. Their parameters go in `priors` too.
        tolerance: Stop once the emulator's error in ln L, over the posterior, is below this.
        max_seconds: Choose no more runs after this long. The first design, the batch under way
            and the last fit are finished.
        batch: How many runs to choose at a time. By default an eighth of those made so far.

    The other arguments are those of `simulate`.
    """
    tolerance = positive_number(tolerance, "tolerance")
    max_seconds = None if max_seconds is None else positive_number(max_seconds, "max_seconds")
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
        adaptive=True,
    )
    question = Question(campaign.space, data, {"noise": noise, "discrepancy": discrepancy})
    batch = None if batch is None else whole_number(batch, "batch")
    budget = whole_number(budget, "budget")
    search = Search(campaign, question, budget, batch, tolerance, max_seconds)
    with campaign:
        found, verdict = search.run()
        runs = campaign.store.runs()
        limit = "time allowed" if max_seconds and len(runs) < budget else "budget"
        return _judged(found, verdict, runs, tolerance, limit)


def _judged(
    found: Fit, verdict: Verdict, runs: SimulatedRuns, tolerance: float, limit: str
) -> Calibration:
    """The fit, with what the emulator adds to its error and takes from its reliability."""
    result, appraisal = Calibration.of(found), verdict.appraisal
    doubts = _doubts(verdict, tolerance, limit)
    result.runs, result.calls, result.emulator_error = runs, len(runs), verdict.error
    errors = [found.log_z_error, verdict.error, appraisal.fenced_share]
    result.log_z_error = float(np.linalg.norm(errors))
    result.reliable = found.reliable and not doubts
    result.remarks = [*(doubts or _remarks(verdict, tolerance, limit)), *found.remarks]
    result.known_laplace = found.laplace
    # Later fits may go where the emulator's error is not small, so they get its covariance back.
    surrogate, room = appraisal.surrogate, max(2, MATTERS / max(verdict.error, 1e-6)) ** 2
    vagueness = surrogate.emulator.vagueness(found.values).mean()
    ceiling = room * max(vagueness, JITTER * surrogate.emulator.fine.hyperparameters.variance)
    predictor = replace(surrogate.predictor, caveats=tuple(doubts), ceiling=float(ceiling))
    result.problem = Problem.of(surrogate.model.replaced(predictor=predictor), surrogate.data)
    return result


def _doubts(verdict: Verdict, tolerance: float, limit: str) -> list[str]:
    """Why the numbers cannot be vouched for."""
    appraisal, doubts = verdict.appraisal, []
    spent = f"The {limit} ran out at {len(appraisal.surrogate.runs)} runs"
    remedy = "Raise it: with store=, no run is repeated."
    if verdict.error > max(MATTERS, tolerance):
        doubts.append(
            f"{spent}, with the emulator's error in ln L at least {verdict.error:.2g}. {remedy}"
        )
    elif len(appraisal.leads):
        where = appraisal.space.describe(appraisal.leads[0])
        doubts.append(f"{spent} before another mode, near {where}, was ruled in or out. {remedy}")
    elif verdict.surprise is None:
        doubts.append(f"{spent} before runs in the posterior could test the emulator. {remedy}")
    if appraisal.fenced_share > TOUCHING:
        doubts.append(
            "The posterior reaches the region where the simulator fails, and is cut off at a "
            "guess of its edge. Mend the simulator there, or put that edge in the priors."
        )
    return doubts


def _remarks(verdict: Verdict, tolerance: float, limit: str) -> list[str]:
    """What else to know of a calibration that is not in doubt."""
    appraisal, remarks = verdict.appraisal, []
    if verdict.error > tolerance:
        cause = "scatter or roughness of the simulator" if verdict.has_stalled else limit
        remarks.append(
            f"The {cause} held the emulator's error in ln L at {verdict.error:.2g}, above the "
            f"tolerance of {tolerance:g}."
        )
    if len(appraisal.lost_leads):
        where = appraisal.space.describe(appraisal.lost_leads[0])
        remarks.append(f"The data might also be fitted near {where}, where the runs fail.")
    if (share := len(appraisal.blanks) / len(appraisal.survey.scattered)) > BLANK:
        remarks.append(
            f"Over {share:.0%} of the prior the emulator shows no other mode, but is too rough to "
            "rule one out. More even runs, from jf.simulate with the same store, would tell."
        )
    return remarks
