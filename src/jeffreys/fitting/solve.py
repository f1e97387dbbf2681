"""From a problem to its posterior: the one route that every fit takes."""

import dataclasses
import time
from contextlib import ExitStack, suppress

import numpy as np

from jeffreys import engines
from jeffreys.arguments import fixed_seed
from jeffreys.arrays import Seed, Values, take_sets
from jeffreys.fitting.best import best_draw, find_best
from jeffreys.fitting.checkpoint import Checkpoint
from jeffreys.fitting.climbing import Terrain, by_label
from jeffreys.fitting.collapse import Collapse
from jeffreys.fitting.evaluator import FAR, Evaluator, OutOfBudget
from jeffreys.fitting.laplace import does_not_apply, find_laplace
from jeffreys.fitting.linear import Linear, find_linear
from jeffreys.fitting.options import Options
from jeffreys.fitting.posterior import Posterior, PosteriorMode
from jeffreys.fitting.problem import Problem
from jeffreys.fitting.remarks import doubts_about, remarks_on
from jeffreys.fitting.sampling import Sampled, sample_collapsed, sample_directly
from jeffreys.models.derived import derive
from jeffreys.parallel import Pool
from jeffreys.predictors import Caller
from jeffreys.predictors.calling import PROBES
from jeffreys.storage.fingerprint import fingerprint

MANY_ROWS = 50_000  # with these a call costs about a millisecond, whatever the model


def solve(problem: Problem, options: Options) -> Posterior:
    """Draws, ln Z and the approximations."""
    with Pool(options.workers, options.executor) as pool:
        caller = Caller(pool, chunk=16 if options.expensive else Caller.chunk)
        posterior = _Run(problem, options, caller).posterior()
        if caller.misled:  # batches gave other values than single calls: start again without them
            caller.trusting = caller.batching = False
            again = dataclasses.replace(options, seed=posterior.options.seed, checkpoint=None)
            posterior = _Run(problem, again, caller).posterior()
        return posterior


def _identity(problem: Problem, options: Options) -> dict[str, str]:
    """What must not have changed for a checkpoint to be resumed."""
    things = {
        "the data": [part.data.saved_arguments() for part in problem.parts.values()],
        "the priors": problem.prior,
        "the model": [*(part.model for part in problem.parts.values()), *problem.functions],
        "the options": (options.tolerance, options.expensive, options.invalid),
    }
    return {
        f"{name} ({part})": digest
        for name, thing in things.items()
        for part, digest in fingerprint(thing).items()
    }


class _Run:
    def __init__(self, problem: Problem, options: Options, caller: Caller) -> None:
        self.problem, self.prior, self.options, self.caller = (
            problem,
            problem.prior,
            options,
            caller,
        )
        self.deadline = time.monotonic() + (options.max_seconds or np.inf)
        self.evaluator = Evaluator(problem, caller, options.invalid)
        self.checkpoint: Checkpoint | None = None
        self.linear: Linear | None = None

    def posterior(self) -> Posterior:
        options = self.options
        with ExitStack() as stack:
            seed: Seed = None if options.seed is None else fixed_seed(options.seed)
            if options.checkpoint is not None:
                opened = Checkpoint(options.checkpoint, _identity(self.problem, options), seed)
                self.checkpoint = stack.enter_context(opened)
                seed = opened.seed
            seed = fixed_seed(seed)
            self.rng = np.random.default_rng(seed)
            sampled = self._sample()
        integral = sampled.integral
        if self.evaluator.far_invalid and np.abs(integral.latent).max() > FAR - 1:
            raise self.evaluator.far_invalid
        posterior = self._assemble(sampled, seed)
        self.evaluator.max_calls = (options.max_calls or np.inf) - PROBES
        self.evaluator.deadline = -np.inf if integral.stopped else self.deadline
        with suppress(OutOfBudget, KeyboardInterrupt):
            self._finish(posterior, sampled.values)
        posterior.remarks += remarks_on(posterior)
        posterior.calls = self.caller.calls
        return posterior

    def _sample(self) -> Sampled:
        if self.problem.runs_user_code and self.prior.dim:
            # A small first batch, so that little is lost on a function that cannot take one.
            self.evaluator.log_likelihood(self.prior.sample(7, np.random.default_rng(0)))
        self.linear = find_linear(self.evaluator)
        if self.linear is not None and not self._affords(self.linear):
            self.linear = None
        if self.linear is not None:
            collapse = Collapse(self.linear)
            # A checkpoint follows one run of the engine, and walls may call for a second.
            kept, self.checkpoint = self.checkpoint, None if collapse.has_walls else self.checkpoint
            is_capped = self.options.max_calls and self.linear.calls_per_draw
            draws, tolerance = engines.FEWEST_DRAWS if is_capped else None, self.options.tolerance
            if sampled := sample_collapsed(collapse, self._integrate, tolerance, self.rng, draws):
                return sampled
            self.checkpoint = kept if collapse.has_walls else None
            self.linear = self.linear if collapse.has_walls and self.linear.is_fixed else None
        return sample_directly(self.evaluator, self._integrate)

    def _affords(self, linear: Linear) -> bool:
        """Whether `max_calls` pays for drawing the linear parameters, and for as much besides."""
        needed = 2 * engines.FEWEST_DRAWS * linear.calls_per_draw
        return needed <= (self.options.max_calls or np.inf)

    def _integrate(self, target: engines.Target) -> engines.Integral:
        options, checkpoint = self.options, self.checkpoint
        calls = None
        if options.max_calls is not None:
            for_polish = min(
                options.max_calls / 10, 500 + 100 * self.prior.dim + 4 * self.prior.dim**2
            )
            each = max((t.calls_per_set for t in self.evaluator.likelihoods.values()), default=1)
            left = options.max_calls - self.caller.calls - for_polish
            if self.linear and target.dim < self.prior.dim:
                each = max(1, self.linear.calls_per_set)
                left -= engines.FEWEST_DRAWS * self.linear.calls_per_draw
            calls = max(1, int(left) // each)
        seconds = options.max_seconds and max(1e-3, self.deadline - time.monotonic())
        rows = sum(len(part.data) for part in self.problem.parts.values())
        expensive = options.expensive or (rows >= MANY_ROWS and target.dim == self.prior.dim)
        limits = engines.Limits(options.tolerance, expensive, calls, seconds, options.progress)
        if checkpoint is None:
            return engines.integrate(target, limits, self.rng)
        integral = engines.integrate(checkpoint.wrap(target), limits, self.rng)
        self.caller.calls += checkpoint.replayed - checkpoint.rechecked
        return dataclasses.replace(integral, warnings=integral.warnings + checkpoint.warnings)

    def _assemble(self, sampled: Sampled, seed: int) -> Posterior:
        """The result as it stands before any further calls."""
        integral, values, prior = sampled.integral, sampled.values, self.prior
        terrain = Terrain(
            integral.latent, integral.log_likelihood, integral.mode_of_draw, integral.candidates
        )
        height = integral.log_likelihood - 0.5 * np.vecdot(integral.latent, integral.latent)
        modes = []
        for index, mode in enumerate(integral.modes):
            top = np.where(integral.mode_of_draw == index, height, -np.inf).argmax()
            peak = mode.peak if len(mode.peak) == prior.dim else integral.latent[top]
            point = prior.flatten(prior.from_latent(peak[None]))[0]
            modes.append(PosteriorMode(mode.mass, mode.mass_error, by_label(prior, point)))
        doubts = doubts_about(self.problem, values)
        top = integral.latent[height.argmax()]
        return Posterior(
            samples={name: np.array(values[name]) for name in prior.free}
            | derive(self.problem.derived, prior, values),
            log_z=float(integral.log_z - prior.log_mass),
            log_z_error=float(np.hypot(integral.log_z_error, prior.log_mass_error)),
            ess=float(integral.ess),
            calls=self.caller.calls,
            reliable=bool(integral.reliable) and not doubts,
            remarks=[*integral.warnings, *doubts],
            modes=modes,
            options=self.options.for_refits(seed),
            problem=self.problem,
            terrain=terrain,
            best=best_draw(self.evaluator, terrain),
            known_laplace=does_not_apply(prior, top, "the run was stopped before it was found"),
        )

    def _finish(self, posterior: Posterior, values: Values) -> None:
        """The steps that cost further calls, the most needed first."""
        evaluator, prior, terrain = self.evaluator, self.prior, posterior.terrain
        if self.caller.batching:
            self._probe_again(values)
        if (self.caller.misled and self.caller.trusting) or terrain is None:
            return
        posterior.best = best = find_best(evaluator, terrain, self.linear)
        if self.options.invalid == "reject":
            draws = prior.sample(200 if self.options.expensive else 4000, self.rng)
            posterior.rejected_share = float(np.mean(~(evaluator.log_likelihood(draws) < np.inf)))
        if not self.problem.runs_user_code and self.options.max_calls is None:
            posterior.known_laplace = None
            return
        posterior.known_laplace = find_laplace(
            self.linear or evaluator,
            prior,
            terrain,
            best.log_likelihood,
            posterior.log_z,
            posterior.log_z_error,
        )

    def _probe_again(self, values: Values) -> None:
        """Check batches where it matters: at the posterior, and in company with the whole prior."""
        size = 13 if self.options.expensive else 129
        batch = {name: np.array(v) for name, v in self.prior.sample(size, self.rng).items()}
        checked = np.linspace(0, size - 1, PROBES).astype(int)
        for name, column in take_sets(
            values, np.arange(PROBES) % len(values[self.prior.free[0]])
        ).items():
            batch[name][checked] = column
        with self.caller.probing():
            self.evaluator.log_likelihood(batch)
