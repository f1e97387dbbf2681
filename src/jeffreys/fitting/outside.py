"""`evidence`: ln Z from draws that emcee, Stan, PyMC or any other sampler has made."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jeffreys.arguments import fixed_seed
from jeffreys.arrays import Array, Seed
from jeffreys.covariance import triangular_root
from jeffreys.engines.outside import FOLDS, Bridge, bridge_draws
from jeffreys.errors import DataError, ModelError, OptionError, did_you_mean
from jeffreys.fitting.evaluator import batched_over
from jeffreys.fitting.options import Options
from jeffreys.fitting.result import Fit
from jeffreys.predictors import Caller

MOST_USED = 60_000  # draws. More are thinned, as each costs two calls
FEWEST_EFFECTIVE = 100
LARGEST_ERROR = 0.05
LARGEST_MISMATCH = 5.0


def evidence(
    draws: Any,
    log_density: Callable[..., Any],
    *,
    names: Sequence[str] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    vectorized: bool = False,
    seed: Seed = None,
) -> Fit:
    """The evidence behind posterior draws, by bridge sampling that allows for autocorrelation.

    Args:
        draws: After burn-in and in the order drawn: (n, d); (chains, n, d) or emcee's
            (n, walkers, d); or a mapping of names to (n, ...) or (chains, n, ...) arrays, such
            as ArviZ's posterior.
        log_density: ln (prior × likelihood) with every normalising constant, for the parameters as
            they are in `draws`. It takes (d,), or (n, d) if `vectorized`, and returns -inf or NaN
            where the prior is zero.
        names: For the columns of an array.
        bounds: (low, high) by name, outside which `log_density` is not to be called.
    """
    if not callable(log_density):
        raise ModelError("evidence needs a function for ln (prior × likelihood), not its values.")
    seed = fixed_seed(seed)
    chains, shapes = _as_chains(draws, names)
    labels = [
        name + f"[{i}]" * bool(shape)
        for name, shape in shapes.items()
        for i in range(int(np.prod(shape)))
    ]
    used = _in_time_order(chains)
    centre, root = _frame(used, labels)
    caller = Caller()
    function = batched_over(log_density, labels, vectorized, caller)
    low, high = _limits(bounds or {}, labels, shapes)

    def density(points: Array) -> Array:
        inside = ((points >= low) & (points <= high)).all(axis=1)
        values = np.full(len(points), -np.inf)
        if inside.any():
            caller.calls += int(inside.sum())
            values[inside] = function(points[inside])[:, 0]
        return np.where((values > -1e290) & (values < np.inf), values, -np.inf)

    values = density(used.reshape(-1, len(labels))).reshape(used.shape[:2])
    if np.isinf(values).any():
        where = dict(zip(labels, used[np.isinf(values)][0].tolist(), strict=True))
        raise ModelError(
            f"log_density is not finite, or the bounds are broken, at the draw {where}. Check "
            "that it takes the parameters in this order, and leave out the burn-in."
        )
    top = values.max()
    found = bridge_draws(
        (used - centre) @ np.linalg.inv(root),
        values - top,
        lambda white: density(centre + white @ root) - top,
        np.random.default_rng(seed),
    )
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes.values()])
    columns = np.split(chains.reshape(-1, len(labels)), ends[:-1], axis=1)
    doubts = _doubts(found)
    return Fit(
        samples={
            name: own.copy() if shape else own[:, 0].copy()
            for (name, shape), own in zip(shapes.items(), columns, strict=True)
        },
        log_z=float(found.log_z + top + np.linalg.slogdet(root)[1]),
        log_z_error=found.error,
        ess=found.ess,
        calls=caller.calls,
        reliable=not doubts,
        remarks=doubts,
        options=Options(seed=seed),
    )


def _doubts(found: Bridge) -> list[str]:
    doubts = []
    if found.ess < FEWEST_EFFECTIVE:
        doubts.append(
            f"The draws are worth only about {found.ess:.0f} independent ones: the chains drift or "
            "disagree. Run them for longer, and leave out the burn-in."
        )
    if found.mismatch > LARGEST_MISMATCH:
        doubts.append(
            f"The draws do not follow log_density (by {found.mismatch:.0f} standard errors). Check "
            "that it includes the prior with its limits, and any Jacobian, and that the chains "
            "have converged."
        )
    if found.error > LARGEST_ERROR:
        doubts.append("The draws are too few to fix ln Z in this many dimensions. Give more.")
    return doubts


def _numbers(values: Any) -> Array:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"The draws must be an array of numbers, or arrays by name: {error}"
        ) from None
    if not numbers.size or not np.isfinite(numbers).all():
        raise DataError("The draws are empty, or hold NaN or infinite values. Remove those.")
    return numbers


def _posterior(draws: Any) -> Any:
    """ArviZ's containers give their posterior, and xarray's put chains and draws first."""
    draws = draws["posterior"] if hasattr(draws, "groups") and "posterior" in draws else draws
    if not hasattr(draws, "data_vars"):
        return draws
    order = [name for name in ("chain", "draw") if name in draws.dims]
    return {name: values.transpose(*order, ...) for name, values in draws.data_vars.items()}


def _as_chains(draws: Any, names: Sequence[str] | None) -> tuple[Array, dict[str, tuple]]:
    """A three-dimensional array whose last axis is the parameters, and each name's own shape."""
    if hasattr(draws, "items"):
        given = {str(name): _numbers(values) for name, values in _posterior(draws).items()}
        if missing := [name for name in names or () if name not in given]:
            raise DataError(f"The draws have no {missing[0]!r}. {did_you_mean(missing[0], given)}")
        given = {name: given[name] for name in names or given}
        lead = min((values.shape for values in given.values()), key=len, default=())[:2]
        lead = lead[:1] if len(lead) == 2 and lead[0] > 50 * lead[1] and len(given) == 1 else lead
        if not lead or any(values.shape[: len(lead)] != lead for values in given.values()):
            shapes = {name: values.shape for name, values in given.items()}
            raise DataError(f"Every parameter needs the same number of draws, not {shapes}.")
        flat = [values.reshape(lead[0], int(np.prod(lead[1:])), -1) for values in given.values()]
        return np.concatenate(flat, axis=2), {n: v.shape[len(lead) :] for n, v in given.items()}
    chains = _numbers(draws)
    if not 1 <= chains.ndim <= 3:
        raise DataError(f"The draws have shape {chains.shape}. Give (n, d) or (chains, n, d).")
    chains = chains if chains.ndim == 3 else chains.reshape(len(chains), 1, -1)
    names = [f"p{i}" for i in range(chains.shape[2])] if names is None else list(names)
    if not len(set(names)) == len(names) == chains.shape[2]:
        raise OptionError(f"The draws have {chains.shape[2]} columns. Give a name for each, once.")
    return chains, dict.fromkeys(names, ())


def _in_time_order(chains: Array) -> Array:
    """(steps, chains, d). Time is the axis along which neighbours are alike, or else the longer."""
    if min(chains.shape[:2]) == 1:
        # Copies of a draw are put together, where they show as autocorrelation even if shuffled.
        flat = chains.reshape(-1, chains.shape[2])
        _, first, copy_of = np.unique(flat, axis=0, return_index=True, return_inverse=True)
        chains = flat[np.argsort(first[copy_of.ravel()], kind="stable"), None]
    else:
        scaled = chains / (chains.std(axis=(0, 1)) + 1e-300)
        down, across = (np.mean(np.diff(scaled, axis=axis) ** 2) for axis in (0, 1))
        alike = max(down, across) < 1.2 * min(down, across)
        if chains.shape[1] > chains.shape[0] if alike else across < down:
            chains = chains.swapaxes(0, 1)
    # Steps are taken at random, since a fixed stride could keep just one interleaved walker.
    wanted = max(MOST_USED // chains.shape[1], 30)
    return chains[np.sort(np.random.default_rng(0).permutation(len(chains))[:wanted])]


def _frame(chains: Array, labels: list[str]) -> tuple[Array, Array]:
    """The draws' mean, and R for which their covariance is RᵀR."""
    flat = chains.reshape(-1, len(labels))
    distinct, needed = len(np.unique(flat, axis=0)), 2 * FOLDS * (len(labels) + 10)
    if distinct < needed or len(chains) < FOLDS:
        raise DataError(
            f"{distinct} different draws are too few to find the evidence in {len(labels)} "
            f"dimensions. Give at least {needed}, one to a row, and preferably thousands."
        )
    centre = flat.mean(axis=0)
    root = triangular_root((flat - centre) / np.sqrt(len(flat)))
    tied = np.abs(root.diagonal()) <= 1e-12 * np.abs(flat).max(axis=0)
    if (odd := tied | (flat == flat.round()).all(axis=0) & (np.abs(flat).max(axis=0) < 1e9)).any():
        raise DataError(
            f"{labels[odd.argmax()]!r} is constant, takes whole values only, or follows from the "
            "other columns. Give the free, continuous parameters alone."
        )
    return centre, root


def _limits(bounds: Mapping[str, Any], labels: list[str], names: Mapping[str, Any]) -> Array:
    limits = np.repeat([[-np.inf], [np.inf]], len(labels), axis=1)
    if not isinstance(bounds, Mapping):
        raise OptionError("Give bounds by name, as in {'sigma': (0, None)}.")
    for name, pair in bounds.items():
        own = [name in (label, label.rpartition("[")[0]) for label in labels]
        if not any(own):
            raise OptionError(f"bounds names {name!r}. {did_you_mean(str(name), names)}")
        if np.shape(pair) != (2,):
            raise OptionError(f"The bounds of {name!r} are {pair!r}. Give (low, high).")
        for side, limit in enumerate(pair):
            if limit is not None:
                limits[side, own] = limit
    return limits
