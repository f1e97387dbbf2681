"""`truncation`."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jeffreys import gp
from jeffreys.arguments import fixed_seed
from jeffreys.arrays import Array, blocks, spans
from jeffreys.data import Inputs, as_column
from jeffreys.errors import DataError, ModelError, OptionError, PriorError, did_you_mean
from jeffreys.fitting.options import Options
from jeffreys.fitting.problem import Problem
from jeffreys.fitting.solve import solve
from jeffreys.mixing.expansion import Correlation, Truncation
from jeffreys.mixing.series import Series, Tabulated
from jeffreys.mixing.switches import spread_out
from jeffreys.predictors import Predictor, as_predictor
from jeffreys.priors import JointPrior, LogUniform

KNOWN = 10  # points for each input, at which correlated coefficients inform the rest


def truncation(
    orders: Mapping[int, Any],
    x: Any = None,
    *,
    ratio: Any,
    reference: Any = 1.0,
    priors: Mapping[str, Any] | None = None,
    correlated: bool | None = None,
    length: Any = None,
    kernel: str = "squared_exponential",
    nugget: float = 1e-6,
    over: str | Sequence[str] | None = None,
    learn_at: Any = None,
    skip: Sequence[int] = (),
    dof: float = 0.0,
    scale: float = 1.0,
    **options: Any,
) -> Truncation:
    """The error of an expansion y = reference × Σ cₙ Qⁿ, from the sizes of its known terms.

    Args:
        orders: The prediction through each order: an array over x, a formula or a function.
        x: The points, in any form that `Data` takes.
        ratio, reference: The expansion parameter Q, and the scale of y. Each is a number, an array,
            a formula or a function, and may have parameters, as in ``"p / breakdown"``.
        priors: For those parameters, which are then inferred.
        correlated: Whether the coefficients are Gaussian processes over x. By default only if
            `length` is given or parameters are inferred, since neighbouring points would otherwise
            count as separate evidence.
        length, kernel, nugget: Of those processes. The length is a number or a prior, or a list
            with one for each input; by default it is inferred.
        over: The columns that are inputs. By default, all of x.
        learn_at: The points whose coefficients inform c̄ and the parameters. By default, ten for
            each input, spread over x.
        skip: Orders whose coefficients are irregular, and do not inform the error.
        dof, scale: The scaled inverse-χ² prior of c̄². The default holds in any units.
        options: As for `fit`, such as `seed`.
    """
    _check(orders, skip, dof, scale, kernel)
    settings = Options().replaced(options)
    settings = dataclasses.replace(settings, seed=(seed := fixed_seed(settings.seed)))
    inputs, columns = _inputs([*orders.values(), ratio, reference], x, over)
    points, priors = inputs.coordinates(columns), dict(priors or {})

    def predictor(source: Any, name: str) -> Predictor:
        if isinstance(source, str) and source in inputs.names:
            source = f"`{source}`"  # a column may be named for its order, as "2" is
        if isinstance(source, str | Real | Predictor) or callable(source):
            return as_predictor(source)
        if len(np.unique(points, axis=0)) < len(points):
            raise DataError(f"{name} is an array, but x repeats a point. Give each point once.")
        return Tabulated(points, as_column(source, name, inputs.size), columns)

    parts = predictor(ratio, "ratio"), predictor(reference, "reference")
    for name in priors.keys() - {used for part in parts for used in part.parameters(priors)}:
        raise PriorError(f"There is a prior for {name!r}, which is in neither ratio nor reference.")
    if correlated is None:
        correlated = length is not None or (bool(JointPrior(priors).dim) and inputs.size > 1)
    if not correlated and length is not None:
        raise OptionError("length= belongs to correlated errors. Leave out correlated=False.")
    lengths = _length_priors(length, points) if correlated else {}
    sums = {int(n): predictor(orders[n], f"order {n}") for n in sorted(orders)}
    series = Series(sums, *parts, JointPrior(priors | lengths), tuple(skip), dof, scale)
    known = _known(series, inputs, columns, learn_at, bool(correlated))
    correlation = None
    if correlated:
        correlation = Correlation(kernel, nugget, tuple(lengths), columns, known)
    if not series.prior.dim:
        return Truncation(series, inputs, columns, correlation, {}, seed)
    likelihood = _log_likelihood(series, known, correlation)
    found = solve(Problem(series.prior, {}, (likelihood,), vectorized=True), settings)
    doubts = [] if found.reliable else list(found.remarks)
    if not correlated and known.size > 1:
        doubts.append(
            f"The {known.size} points count as independent evidence. If the coefficients vary "
            "smoothly with x, the parameters' errors are too small: use correlated=True."
        )
    return Truncation(
        series, inputs, columns, correlation, found.samples, seed, found.reliable, doubts
    )


def _check(orders: Any, skip: Sequence[int], dof: float, scale: float, kernel: str) -> None:
    whole = isinstance(orders, Mapping) and all(isinstance(n, int | np.integer) for n in orders)
    if not whole or not orders:
        raise OptionError("Give the prediction through each order by number: {0: lo, 2: nlo, ...}.")
    if not set(skip) < set(orders):
        raise OptionError(
            f"skip is {list(skip)}. Give some, not all, of the orders {list(orders)}."
        )
    numbers = isinstance(dof, Real) and isinstance(scale, Real)
    if not (numbers and 0 <= dof < np.inf and scale > 0):
        raise OptionError(f"dof is {dof!r} and scale is {scale!r}. Give dof ≥ 0 and scale > 0.")
    if kernel not in gp.KERNELS:
        raise OptionError(f"There is no kernel {kernel!r}. {did_you_mean(str(kernel), gp.KERNELS)}")


def _inputs(sources: list[Any], x: Any, over: Any) -> tuple[Inputs, tuple[str, ...]]:
    """The points, which without x are the row numbers; and the columns that are inputs."""
    if x is None:
        if any(isinstance(source, str) or callable(source) for source in sources[:-2]):
            raise OptionError("The orders are formulas or functions, so give the points as x.")
        x = np.arange(max(np.size(source) for source in sources))
    inputs = Inputs.of(x)
    if over is not None:
        return inputs, (over,) if isinstance(over, str) else tuple(over)
    tabulated = {source.strip("` ") for source in sources if isinstance(source, str)}
    named = [name for name in inputs.names if name not in tabulated] or inputs.names
    return inputs, tuple(named) if isinstance(inputs.x, dict) else ("x",)


def _length_priors(length: Any, points: Array) -> dict[str, Any]:
    spans = np.ptp(points, axis=0).tolist()
    given = list(length) if isinstance(length, list | tuple) else [length] * len(spans)
    if len(given) != len(spans) or any(
        isinstance(one, Real) and not float(one) > 0 for one in given
    ):
        raise OptionError(
            f"length is {length!r}. Give a positive one for each of {len(spans)} inputs."
        )
    names = ["length"] if len(spans) == 1 else [f"length_{j + 1}" for j in range(len(spans))]
    return {
        name: one if one is not None else LogUniform(span / 50, 3 * span) if span else 1.0
        for name, one, span in zip(names, given, spans, strict=True)
    }


def _known(series: Series, inputs: Inputs, over: Sequence[str], given: Any, thin: bool) -> Inputs:
    """The points to learn from, at which the series converges for some parameters at least."""
    inputs = inputs.like(given)
    terms = series.at(inputs, max(series.sums))(
        series.prior.sample(200 if series.prior.dim else 1, 0)
    )
    rows = np.flatnonzero(terms.converges.any(axis=0))
    if not len(rows) or (given is not None and len(rows) < inputs.size):
        raise ModelError(
            "The series does not converge at the points to learn from: the expansion parameter "
            "must lie between 0 and 1, the reference must not be 0, and every order needs a value."
        )
    for order, coefficients in zip(terms.orders, terms.coefficients, strict=True):
        if not coefficients[:, rows].any():
            raise ModelError(
                f"Order {order} adds nothing at any point, which would make the error too small. "
                "If it vanishes by symmetry, leave it out of the orders."
            )
    if given is None and thin:
        points = inputs.coordinates(over)[rows]
        rows = rows[np.unique(spread_out(points / spans(points), KNOWN * points.shape[1]))]
    return inputs.take(rows)


def _log_likelihood(
    series: Series, known: Inputs, correlation: Correlation | None
) -> Callable[[Array], Array]:
    """Of the parameters, given the orders at the known points, with c̄ integrated out."""
    bound, names = series.at(known, max(series.sums)), series.prior.names

    def block(rows: Array) -> Array:
        values = dict(zip(names, rows.T, strict=True))
        terms = bound(values)
        count = len(terms.orders)
        if correlation is None:
            total = series.log_marginal((terms.coefficients**2).sum(axis=0), count).sum(axis=-1)
        else:
            squares, log_det = correlation.whitened(terms, values)
            total = series.log_marginal(squares, count * known.size) - count * log_det / 2
        return np.where(terms.converges.all(axis=-1), total + terms.log_jacobian(), -np.inf)

    def log_likelihood(rows: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.concatenate([block(rows[some]) for some in blocks(len(rows), known.size**2)])

    return log_likelihood
