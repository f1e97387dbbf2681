"""What a reader of a result should be told, besides the engine's own warnings."""

from collections.abc import Iterator

from jeffreys.arrays import Values
from jeffreys.fitting.blur import blur, exposures, log_likelihood_error
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Problem

NOTABLE = 0.2  # the sd of ln Z from emulation that is worth a remark
MATTERS = 0.25  # an error in ln L that can move the posterior by a quarter of its width


def doubts_about(problem: Problem, values: Values) -> list[str]:
    """Reasons why the numbers cannot be vouched for, such as an emulator outside its runs."""
    found = (
        doubt
        for part in problem.parts.values()
        for doubt in part.model.predictor.doubts_against(part.data, values)
    )
    return list(dict.fromkeys([*found, *_emulation_doubts(problem, values)]))


def _emulation_doubts(problem: Problem, values: Values) -> Iterator[str]:
    """Where the likelihood leaves out a correlation of an emulator's errors, and it matters."""
    emulated = {n: part for n, part in problem.parts.items() if part.model.predictor.approximates}
    first_served: dict[str, str] = {}
    for name, part in emulated.items():
        is_loose = part.model.loosens(part.data.errors, part.data.is_limit.any())
        if not (is_loose or len(emulated) > 1):
            continue
        if (error := log_likelihood_error(part, values)) < MATTERS:
            continue
        if is_loose:
            yield (
                f"The emulator's error moves ln L by about {error:.2g}, and only Gaussian noise "
                "with symmetric errors and no limits can fully allow for it. Use that, or add runs "
                "near the posterior."
            )
        identity = part.model.predictor.error_field(values).identity
        if (other := first_served.setdefault(identity, name)) != name:
            yield (
                f"{other!r} and {name!r} share one emulator's error, which a joint fit takes as "
                "independent. Put their measurements in one data set."
            )


def remarks_on(posterior: Posterior) -> list[str]:
    """Remarks on the science, which leave the numbers standing."""
    problem = posterior.require_problem()
    prior, parts = problem.prior, problem.parts.values()
    remarks = [note for part in parts for note in part.data.notes]
    if posterior.best and posterior.fits_poorly:
        remarks.append(f"The model fits the data poorly: {posterior.best.goodness}.")
    if share := posterior.rejected_share:
        remarks.append(
            f"The model is NaN on {share:.1%} of the prior, which was rejected: it counts as zero "
            "likelihood, and the prior is not renormalised."
        )
    if (error := blur(exposures(posterior))) > NOTABLE:
        remarks.append(
            f"The emulator's own error leaves ln Z uncertain by about {error:.2g}. log_z_error "
            "does not include that, but the error of a comparison's ln B does. More runs near the "
            "posterior would lower it."
        )
    used = {name for part in parts for name in part.model.parameters} | set(prior.constrained)
    if idle := [n for n in prior.free if parts and n not in used and not prior.has_children(n)]:
        remarks.append(f"The likelihood does not use {', '.join(idle)}: check the spelling.")
    return remarks
