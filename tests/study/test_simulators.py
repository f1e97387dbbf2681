"""Simulators, emulators and series in a study."""

from pathlib import Path

import numpy as np
import pytest

import jeffreys as jf

SIMULATOR = """
[simulators.line]
function = "line.py:line"
priors = { a = "uniform(0, 2)", b = "uniform(1, 3)" }
x = { from = 0, to = 2, n = 12 }
n = 10
"""
ORDERS = """
[series.eft]
x = "orders.csv"
orders = { 0 = "0", 2 = "2", 3 = "`3`", 4 = "4" }
reference = "0"
"""


@pytest.fixture(autouse=True)
def files(folder):
    Path("line.py").write_text(
        "import numpy as np\n"
        "def line(a, b):\n"
        "    with open('calls.log', 'a') as log:\n"
        "        print(a, b, file=log)\n"
        "    return a + b * np.linspace(0, 2, 12)\n"
    )
    p = np.linspace(1, 3, 9)
    table = np.c_[p, 0 * p, *sums(p).values(), p / 8]
    np.savetxt("orders.csv", table, delimiter=",", header="p,theta,0,2,3,4,Q", comments="")


def sums(p):
    terms = [(1 + p) * c * (p / 8) ** n for n, c in ((0, 1), (2, -0.8), (3, 1.3), (4, 0.6))]
    return dict(zip((0, 2, 3, 4), np.cumsum(terms, axis=0), strict=True))


def test_rival_calibrations_start_from_the_simulators_runs(run):
    models = """
    [models.plain]
    simulator = "line"
    budget = 13
    [models.scattered]
    simulator = "line"
    budget = 13
    noise = "gaussian(scatter=s)"
    priors = { s = "loguniform(0.01, 1)" }
    """
    results = run(SIMULATOR + models, "out")
    for fit in results.fits.values():
        np.testing.assert_array_equal(fit.runs.design[:10], results.runs["line"].design)
    assert len(Path("calls.log").read_text().splitlines()) <= 10 + 3 + 3


def test_history_matching_allows_for_the_models_discrepancy(run):
    models = """
    [emulators.line]
    simulator = "line"
    validation = false
    [models.line]
    emulator = "line"
    discrepancy = { amplitude = 0.5, length = 1.0 }
    history_match = true
    """
    results = run(SIMULATOR + models)
    priors = {"a": jf.Uniform(0, 2), "b": jf.Uniform(1, 3)}
    data = jf.read_data("line.csv")
    allowing, exact = (
        jf.history_match(results.emulators["line"], priors, data, discrepancy=sd, seed=0).share
        for sd in (0.5, 0)
    )
    assert results.checks["History match of line"].share == pytest.approx(allowing, rel=0.01)
    assert allowing > 2 * exact


def test_run_numbers_label_the_rows_and_are_not_emulated(run):
    design = "".join(f"{i / 7},{i},fine\n" for i in range(8))
    Path("design.csv").write_text("a,run,notes\n" + design)
    Path("outputs.csv").write_text("run,u\n" + "".join(f"{i},{i * i}\n" for i in range(8)[::-1]))
    text = '[emulators.e]\ndesign = "design.csv"\noutputs = "outputs.csv"\nvalidation = false'
    runs = run(text, data=False).emulators["e"].runs
    assert (runs.names, runs.output_names) == (("a",), ("u",))
    np.testing.assert_allclose(runs.outputs, (7 * runs.design) ** 2)


def test_a_model_that_is_only_mixed_is_fitted_before_it_predicts(run):
    results = run("""
    [models.line]
    formula = "a + 2*x"
    priors = { a = "normal(0, 5)" }
    [models.fixed]
    formula = "1 + 2*x"
    [mix]
    method = "evidence"
    [predict]
    using = "line"
    x = [0.0]
    """)
    assert results.prediction.sd[0] == pytest.approx(0.2 / np.sqrt(12), rel=0.1)


def test_columns_are_mixed_at_the_rows_of_another_table(run):
    Path("known.csv").write_text("Z,N,y,A,B\n1,1,2.0,2.1,1.7\n1,2,3.0,2.9,3.4\n2,2,5.0,5.1,4.6\n")
    Path("new.csv").write_text("Z,N,A,B\n3,3,7.0,7.5\n3,4,,8.5\n")
    text = """
    data = { file = "known.csv", x = ["Z", "N"], y = "y", sigma = 0.1 }
    models = { A = { formula = "A" }, B = { formula = "B" } }
    mix = { method = "evidence" }
    predict = { x = "new.csv" }
    """
    weights = run(text, data=False).to_dict()["mixture"]["weights"]
    np.testing.assert_allclose(weights["A"], [1, 0], atol=1e-6)


def test_a_series_in_a_table_predicts_between_its_rows(run):
    band = run(ORDERS + 'ratio = "Q"\n[predict]\nx = [1.6]', data=False).prediction
    expected = jf.truncation(sums(np.array([1.6])), [1.6], ratio=0.2, reference=2.6).predict()
    np.testing.assert_allclose([band.mean, band.sd], [expected.mean, expected.sd], rtol=1e-3)


def test_a_series_takes_a_shared_prior(run):
    text = 'ratio = "p/scale"\nover = ["p"]\ncorrelated = false\n[priors]\nscale = "uniform(4, 20)"'
    scale = run(ORDERS + text, data=False).series["eft"].samples["scale"]
    assert abs(scale.mean() - 8) < 3 * scale.std() < 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[series.s]\norders = { LO = "1" }\nratio = 0.3', "Number them"),
        (SIMULATOR + 'store = "r"\n[emulators.e]\nstore = "r"', 'give simulator = "line"'),
        (
            SIMULATOR + '[emulators.e]\nsimulator = "line"\n[mix]\n'
            '[models.m]\nemulator = "e"\nsuggest = 2',
            "need the model in",
        ),
    ],
)
def test_what_would_be_ignored_or_stale_is_refused(run, text, message):
    with pytest.raises(jf.StudyError, match=message):
        run(text)
    assert not Path("calls.log").exists()


@pytest.mark.parametrize(("limit", "runs"), [("max_calls = 9", 9), ("max_seconds = 1e-9", 10)])
def test_the_options_limit_a_calibration(run, limit, runs):
    """Left alone, it goes on from its first design of ten runs to choose others."""
    models = f'[models.m]\nsimulator = "line"\nbudget = 200\n[options]\n{limit}\n'
    assert run(SIMULATOR.replace("n = 10", "") + models).fits["m"].calls == runs
