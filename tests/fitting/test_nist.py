"""NIST's certified regressions, from wide priors and no starting point."""

import re

import numpy as np
import pytest

import jeffreys as jf

EXPONENTIALS = "b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)"
GAUSSIANS = "b1*exp(-b2*x) + b3*exp(-(x - b4)^2/b5^2) + b6*exp(-(x - b7)^2/b8^2)"
CUBICS = "(b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)"
CYCLES = " + ".join(
    f"{cos}*cos(2*pi*x/{period}) + {sin}*sin(2*pi*x/{period})"
    for period, cos, sin in [(12, "b2", "b3"), ("b4", "b5", "b6"), ("b7", "b8", "b9")]
)
NONLINEAR = {
    "Bennett5": "b1*(b2 + x)^(-1/b3)",
    "BoxBOD": "b1*(1 - exp(-b2*x))",
    "Chwirut1": "exp(-b1*x)/(b2 + b3*x)",
    "Chwirut2": "exp(-b1*x)/(b2 + b3*x)",
    "DanWood": "b1*x^b2",
    "ENSO": f"b1 + {CYCLES}",
    "Eckerle4": "b1/b2*exp(-0.5*((x - b3)/b2)^2)",
    "Gauss1": GAUSSIANS,
    "Gauss2": GAUSSIANS,
    "Gauss3": GAUSSIANS,
    "Hahn1": CUBICS,
    "Kirby2": "(b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)",
    "Lanczos1": EXPONENTIALS,
    "Lanczos2": EXPONENTIALS,
    "Lanczos3": EXPONENTIALS,
    "MGH09": "b1*(x^2 + x*b2)/(x^2 + x*b3 + b4)",
    "MGH10": "b1*exp(b2/(x + b3))",
    "MGH17": "b1 + b2*exp(-x*b4) + b3*exp(-x*b5)",
    "Misra1a": "b1*(1 - exp(-b2*x))",
    "Misra1b": "b1*(1 - (1 + b2*x/2)^-2)",
    "Misra1c": "b1*(1 - (1 + 2*b2*x)^-0.5)",
    "Misra1d": "b1*b2*x/(1 + b2*x)",
    "Nelson": "b1 - b2*x[0]*exp(-b3*x[1])",
    "Rat42": "b1/(1 + exp(b2 - b3*x))",
    "Rat43": "b1/(1 + exp(b2 - b3*x))^(1/b4)",
    "Roszman1": "b1 - b2*x - arctan(b3/(x - b4))/pi",
    "Thurber": CUBICS,
}
# Terms that can swap places without changing the curve, each with the parameter to sort by first.
SWAPS = {
    EXPONENTIALS: [(2, 1), (4, 3), (6, 5)],
    GAUSSIANS: [(4, 3, 5), (7, 6, 8)],
    NONLINEAR["ENSO"]: [(4, 5, 6), (7, 8, 9)],
    NONLINEAR["MGH17"]: [(4, 2), (5, 3)],
}
LINEAR = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
LINEAR += [f"Wampler{number}" for number in range(1, 6)]


def certified(path):
    """The estimates and their standard deviations by name, x, and y."""
    lines = path.read_text().splitlines()
    rows = [line.split() for line in lines[:60] if re.match(r"\s*(b\d+ *=|B\d+ +-?\d)", line)]
    table = np.loadtxt(lines[60:])
    answers = {row[0]: (float(row[-2]), float(row[-1])) for row in rows}
    sd = re.search(r"Standard Deviation:? +([\d.E+-]+)", "\n".join(lines[:60]))
    return answers, float(sd[1]), table[:, 1:], table[:, 0]


def walls_of(answers):
    """Between 10 and 100 times each answer: only the sign and the scale are given away."""
    return {n: np.sign(v) * 10 ** np.ceil(np.log10(abs(v)) + 1) for n, (v, _) in answers.items()}


def in_standard_order(pairs, formula):
    """(estimate, error) pairs, with interchangeable terms sorted."""
    pairs, groups = np.array(pairs), np.array(SWAPS.get(formula, [(1,)])) - 1
    pairs[groups] = pairs[groups[np.argsort(pairs[groups[:, 0], 0])]]
    return pairs


@pytest.mark.parametrize(
    "name",
    [
        n if n in ("BoxBOD", "MGH10", "Rat43") else pytest.param(n, marks=pytest.mark.slow)
        for n in NONLINEAR
    ],
)
def test_nonlinear_regressions(outside, name):
    answers, sd, x, y = certified(outside / f"nist_nonlinear/{name}.dat")
    walls = walls_of(answers)
    model = jf.Model(
        NONLINEAR[name], {n: jf.Uniform(*sorted([0, wall])) for n, wall in walls.items()}
    )
    data = jf.Data(x, np.log(y) if name == "Nelson" else y, sigma=sd)
    best = jf.fit(model, data, seed=1, invalid="reject").best
    found = in_standard_order(
        [(best.parameters[n], best.errors[n]) for n in answers], NONLINEAR[name]
    )
    wanted = in_standard_order(list(answers.values()), NONLINEAR[name])
    np.testing.assert_allclose(found[:, 0], wanted[:, 0], rtol=1e-6)
    np.testing.assert_allclose(found[:, 1], wanted[:, 1], rtol=1e-3)


@pytest.mark.parametrize("prior", [jf.Normal(0, 1e9), jf.Uniform(-1e9, 1e9)], ids=str)
@pytest.mark.parametrize("name", LINEAR)
def test_linear_regressions(outside, name, prior):
    answers, sd, x, y = certified(outside / f"nist_linear/{name}.dat")
    column = "x[{}-1]" if name == "Longley" else "x^{}"
    terms = [n if n == "B0" else f"{n}*{column.format(n[1:])}" for n in answers]
    model = jf.Model(" + ".join(terms), dict.fromkeys(answers, prior))
    best = jf.fit(model, jf.Data(x, y, sigma=sd or 1), seed=1).best
    estimates, errors = np.transpose(list(answers.values()))
    np.testing.assert_allclose(list(best.parameters.values()), estimates, rtol=1e-7)
    if sd:
        np.testing.assert_allclose(list(best.errors.values()), errors, rtol=1e-6)


@pytest.mark.slow
def test_two_blended_lines_and_their_twin_are_found_from_every_seed(outside):
    answers, sd, x, y = certified(outside / "nist_nonlinear/Gauss3.dat")
    model = jf.Model(GAUSSIANS, {n: jf.Uniform(0, wall) for n, wall in walls_of(answers).items()})
    for seed in range(10, 20):
        fit = jf.fit(model, jf.Data(x, y, sigma=sd), seed=seed, invalid="reject", progress=False)
        assert fit.best.chi2 == pytest.approx(len(y) - len(answers), abs=1e-3)
        assert 0.2 < np.mean(fit.samples["b4"] < fit.samples["b7"]) < 0.8
