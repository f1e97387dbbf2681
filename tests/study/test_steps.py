"""Each section of a study against a closed form, or against the same calls made in Python."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf

STAR = '[priors]\n"*" = "normal(0, 5)"\n'
RIVALS = STAR + "[models.line]\npolynomial = 1\n[models.parabola]\npolynomial = 2\n"
SIMULATOR = """
[simulators.'../toy']
function = "toy.py:toy"
priors = { a = "normal(1, 0.5)", b = "normal(2, 0.5)" }
x = { from = 0, to = 2, n = 12 }
"""


@pytest.fixture
def toy(folder):
    """Writes a linear simulator, and gives its exact ln Z on line.csv."""
    Path("toy.py").write_text(
        "import numpy as np\ndef toy(a, b):\n    return a + b * np.linspace(0, 2, 12)"
    )
    x, y, sigma = np.loadtxt("line.csv", delimiter=",", skiprows=1).T
    cov = np.diag(sigma**2) + 0.25 * (1 + np.outer(x, x))
    return stats.multivariate_normal.logpdf(y, 1 + 2 * x, cov)


def test_a_comparison_with_checks_writes_every_file(run, exact):
    results = run(
        RIVALS
        + "[compare]\nprior_odds = { parabola = 3 }\n[predict]\nx = { from = 0, to = 3, n = 4 }\n"
        '[checks]\nloo = true\nnested = [["line", "parabola"]]\n[report]',
        "out",
    )
    summary = json.loads(Path("out/summary.json").read_text())
    odds = np.exp(exact(1) - exact(2)) / 3
    assert summary["models"]["line"]["probability"] == pytest.approx(odds / (1 + odds))
    assert jf.load("out/comparison.nc")["parabola"].log_z == pytest.approx(exact(2))
    assert jf.read_table("out/prediction.csv")["x"].tolist() == [0, 1, 2, 3]
    page = Path("out/report.html").read_text()
    assert "Leave-one-out" in page
    assert results.checksums["line.csv"] in page
    assert all(path.stat().st_size for path in results.files)


def test_data_sets_share_parameters_by_name(run, exact):
    sets = "".join(
        f'[data.{name}]\nfile = "line.csv"\nwhere = "{rows}"\n'
        for name, rows in (("early", "time < 1"), ("late", "time >= 1"))
    )
    Path("m.py").write_text("def late(x, a, b):\n    return a + b * x")
    model = '[models.m]\nformula.early = "a + b*x"\nfunction.late = "m.py:late"\n'
    fit = run(STAR + sets + model, data=False).fits["m"]
    assert fit.log_z == pytest.approx(exact(1), abs=4 * fit.log_z_error + 1e-6)


def test_noise_hyperparameters_and_derived_quantities(run):
    fit = run(
        '[priors]\n"*" = "normal(0, abar)"\nabar = "loguniform(0.1, 10)"\ns = "uniform(0, 1)"\n'
        '[models.m]\npolynomial = 1\nnoise = "gaussian(scatter=s)"\nderived = { root = "-a0/a1" }'
    ).fits["m"]
    priors = {"abar": jf.LogUniform(0.1, 10), "s": jf.Uniform(0, 1)}
    model = jf.polynomial(1, jf.Normal(0, "abar"), priors=priors, noise=jf.Gaussian(scatter="s"))
    twin = jf.fit(model, jf.read_data("line.csv"), seed=5)
    assert fit.log_z == pytest.approx(
        twin.log_z, abs=4 * np.hypot(fit.log_z_error, twin.log_z_error)
    )
    assert fit.samples["root"] == pytest.approx(-fit.samples["a0"] / fit.samples["a1"])


def test_simulate_emulate_and_calibrate(run, toy):
    text = SIMULATOR + "n = 40\n[emulators.gp]\nsimulator = '../toy'\n[models.m]\nemulator = 'gp'\n"
    results = run(text, "deep/out")
    fit = results.fits["m"]
    assert fit.log_z == pytest.approx(toy, abs=4 * fit.log_z_error + 0.05)
    assert [path.name for path in Path("deep").iterdir()] == ["out"]
    assert len(list(Path("deep/out/runs").iterdir())) == 1
    assert {"emulator gp", "fit of m"} <= set(run(text, "deep/out").reused)
    assert run(text.replace("n = 40", "n = 44"), "deep/out").reused == []


def test_a_simulator_is_calibrated_within_a_budget(run, toy):
    fit = run(SIMULATOR + "[models.m]\nsimulator = '../toy'\nbudget = 40", "out").fits["m"]
    assert fit.calls <= 40
    assert fit.log_z == pytest.approx(toy, abs=4 * fit.log_z_error + 0.05)


def test_runs_from_tables_are_matched_by_label(run):
    design = np.random.default_rng(1).random((20, 1))
    rows = [f"run{i},{value!r}" for i, value in enumerate(design[:, 0].tolist())]
    Path("design.csv").write_text("\n".join(["run,a", *rows]))
    Path("outputs.csv").write_text("\n".join(["run,y", *rows[::-1]]))
    text = '[emulators.e]\ndesign = "design.csv"\noutputs = "outputs.csv"'
    assert run(text, data=False).emulators["e"].runs.outputs == pytest.approx(design)
    Path("outputs.csv").write_text("\n".join(["run,y", *rows[1:], "other,1"]))
    with pytest.raises(jf.EmulatorError, match="Only one has 'other'"):
        run(text, data=False)


def test_precision_weighting_needs_no_data(run):
    results = run(
        '[models.low]\nformula = "1"\ndiscrepancy = "x"\n'
        '[models.high]\nformula = "3"\ndiscrepancy = 1\n'
        '[mix]\nmethod = "precision"\n[predict]\nx = [1, 2]',
        "out",
        data=False,
    )
    assert results.prediction.mean == pytest.approx([2, 2.6])
    assert results.to_dict()["mixture"]["weights"]["low"] == pytest.approx([0.5, 0.2])


def test_a_series_is_given_its_truncation_error(run):
    results = run(
        '[series.s]\norders = { 0 = "1", 1 = "1 + x", 2 = "1 + x + x^2" }\nratio = "x"\n'
        "x = { from = 0.1, to = 0.5, n = 5 }\ncorrelated = false\n[predict]\nx = [0.2]",
        data=False,
    )
    orders = {0: "1", 1: "1 + x", 2: "1 + x + x^2"}
    twin = jf.truncation(orders, np.linspace(0.1, 0.5, 5), ratio="x", correlated=False, seed=0)
    assert results.prediction.sd == pytest.approx(twin.predict([0.2]).sd)


def test_candidates_come_from_a_table_with_their_errors(run):
    Path("candidates.csv").write_text("Proposal\n TIME ;Error\n0;0,1\n1;0,2\n4;0,4\n")
    text = (
        STAR
        + '[models.line]\npolynomial = 1\n[design]\ncandidates = "candidates.csv"\nsigma = "error"'
    )
    results = run(text, "out")
    basis = np.vander(jf.read_data("line.csv").x, 2)
    cov, new = np.linalg.inv(basis.T @ basis / 0.04 + np.eye(2) / 25), np.vander([0, 1, 4], 2)
    gain = 0.5 * np.log1p(np.diag(new @ cov @ new.T) / np.array([0.1, 0.2, 0.4]) ** 2)
    assert np.all(abs(results.plan.gain - gain) <= 4 * results.plan.gain_error + 1e-6)
    assert "design" in run(text, "out").reused
    Path("candidates.csv").write_text("time,error\n0,0.1\n")
    assert run(text, "out").reused == ["fit of line"]


def test_an_unreliable_cross_check_leaves_the_study_reliable(run):
    models = "[models.flat]\npolynomial = 0\n[models.line]\npolynomial = 1\n"
    results = run(f'[priors]\n"*" = "normal(0, 5)"\n{models}[checks]\nnested = [["flat", "line"]]')
    results.checks["Savage–Dickey: flat in line"].reliable = False
    assert results.reliable
    assert results.to_dict()["checks"]["Savage–Dickey: flat in line"]["reliable"] is False


def test_a_covariance_takes_reading_keys(run, exact):
    rows = (
        ";".join(f"{value:.2f}".replace(".", ",") for value in row) for row in 0.04 * np.eye(12)
    )
    Path("cov.txt").write_text("a covariance\nlast year\n" + "\n".join(rows))
    study = """
    models.line = { polynomial = 1, priors = { "*" = "normal(0, 5)" } }
    [data]
    file = "line.csv"
    x = "time"
    y = "height"
    cov = { file = "cov.txt", skip_rows = 2, separator = ";", decimal = "," }
    """
    results = run(study, data=False)
    assert results.fits["line"].log_z == pytest.approx(exact(1))
    assert "cov.txt" in results.checksums
