"""Wall time, CPU time and peak memory of each feature through each interface, start-up included.

    python -m benchmarks.features [FEATURE ...]

Every case is a fresh process, on a usual input and on one ten times its size. A study also writes
its report and saved results; the other two only print. Bytecode is cached, as pip leaves it.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jeffreys.display import Table

CODE = """
import math
import numpy as np

def singly(x, a, b, c):
    return np.array([a * math.exp(-b * one) + c for one in x])

def simulator(a, b, c):
    x = np.linspace(0.1, 4, 20)
    return a * np.exp(-b * x) + c * np.sin(b * x)
"""
PYTHON = "import numpy as np, jeffreys as jf, code_of_mine as mine\n"
WARM_UP = """
import importlib, pkgutil, jeffreys, h5netcdf, scipy.ndimage, scipy.stats
import matplotlib.backends.backend_agg, matplotlib.backends.backend_mixed, PIL.PngImagePlugin
for module in pkgutil.walk_packages(jeffreys.__path__, "jeffreys."):
    importlib.import_module(module.name)
"""
READ = "data = jf.read_data('data.csv', 'x', 'y', 'sigma')\n"
BOX = "box = dict.fromkeys('abc', jf.Uniform(0, 4))\n"
DECAY = "a*exp(-b*x) + c"
FIT = f"{READ}{BOX}fit = jf.fit(jf.Model('{DECAY}', box), data, seed=0)\n"
COLUMNS = "data.csv --x x --y y --sigma sigma"
STAR = "--prior '*=uniform(0, 4)'"
PRIORS = "priors = { '*' = 'uniform(0, 4)' }\n"
STUDY = PRIORS + "data = { file = 'data.csv', x = 'x', y = 'y', sigma = 'sigma' }\n"
SPECTRUM = PRIORS + "data = { file = 'spectrum.csv', y = 'y', sigma = 'sigma' }\n"
READ_SPECTRUM = "data = jf.read_data('spectrum.csv', y='y', sigma='sigma')\n"


@dataclass(frozen=True)
class Feature:
    """`size` is the usual number of `unit`, for which SIZE stands in the three texts."""

    size: int
    unit: str
    python: str
    command: str | None
    study: str | None


FEATURES = {
    "line against parabola": Feature(
        100,
        "rows",
        READ
        + "print(jf.compare({str(k): jf.polynomial(k, jf.Normal(0, 5)) for k in (1, 2)}, data))",
        f"compare {COLUMNS} --model a+b*x --model a+b*x+c*x^2 --prior '*=normal(0, 5)'",
        STUDY.replace("uniform", "normal") + "models.a.polynomial = 1\nmodels.b.polynomial = 2",
    ),
    "nonlinear formula": Feature(
        1000,
        "rows",
        FIT + "print(fit)",
        f"fit {COLUMNS} --model '{DECAY}' {STAR}",
        STUDY + f"models.m.formula = '{DECAY}'",
    ),
    "function with no batches": Feature(
        30,
        "rows",
        READ + BOX + "print(jf.fit(jf.Model(mine.singly, box), data, seed=0))",
        f"fit {COLUMNS} --model m=code_of_mine.py:singly {STAR}",
        STUDY + "models.m.function = 'code_of_mine.py:singly'",
    ),
    "Student-t noise": Feature(
        300,
        "rows",
        READ + BOX + f"print(jf.fit(jf.Model('{DECAY}', box, jf.StudentT(4)), data, seed=0))",
        f"fit {COLUMNS} --model '{DECAY}' {STAR} --noise 'student_t(4)'",
        STUDY + f"models.m = {{ formula = '{DECAY}', noise = 'student_t(4)' }}",
    ),
    "checks": Feature(
        100,
        "rows",
        FIT + "print(fit.loo(), fit.check(), fit.prior_sensitivity())",
        None,
        STUDY + f"models.m.formula = '{DECAY}'\n"
        "checks = { loo = true, predictive = true, prior_sensitivity = true }",
    ),
    "plot": Feature(
        100,
        "rows",
        FIT + "fit.plot().savefig('a.png')",
        f"fit {COLUMNS} --model '{DECAY}' {STAR} --plot a.png",
        None,
    ),
    "save, load, predict": Feature(
        100,
        "rows",
        FIT + "fit.save('a.nc')\nprint(jf.load('a.nc').predict(np.linspace(0, 5, SIZE)))",
        "predict a.nc --at 0:5:SIZE",
        "predict = { using = 'a.nc', x = { from = 0, to = 5, n = SIZE } }",
    ),
    "simulate": Feature(
        300,
        "runs",
        BOX + "print(jf.simulate(mine.simulator, box, SIZE, store='one', seed=0))",
        f"simulate code_of_mine.py:simulator -n SIZE --store two {STAR}",
        PRIORS + "simulators.s = { function = 'code_of_mine.py:simulator', n = SIZE }",
    ),
    "emulate, validate, fit": Feature(
        200,
        "runs",
        READ_SPECTRUM + BOX + "design, outputs = (jf.read_table(f'{n}.csv').matrix()[0] "
        "for n in ('design', 'outputs'))\nemulator = jf.emulate(jf.Runs(design, outputs, [*box]))\n"
        "print(emulator.validate(), jf.fit(jf.Model(emulator, box), data, seed=0))",
        f"emulate design.csv outputs.csv --data spectrum.csv --y y --sigma sigma {STAR}",
        SPECTRUM + "emulators.e = { design = 'design.csv', outputs = 'outputs.csv' }\n"
        "models.m.emulator = 'e'",
    ),
    "calibrate": Feature(
        60,
        "runs at most",
        READ_SPECTRUM + BOX + "print(jf.calibrate(mine.simulator, box, data, SIZE, seed=0))",
        None,
        SPECTRUM + "simulators.s.function = 'code_of_mine.py:simulator'\n"
        "models.m = { simulator = 's', budget = SIZE }",
    ),
    "mix": Feature(
        100,
        "rows",
        READ + "print(jf.mix({m: jf.Model(m) for m in ('3-2*x', '1+1/(1+x^3)')}, data, seed=0))",
        f"mix {COLUMNS} --model 3-2*x --model '1+1/(1+x^3)'",
        STUDY + "models.a.formula = '3-2*x'\nmodels.b.formula = '1+1/(1+x^3)'\n[mix]",
    ),
    "design": Feature(
        100,
        "candidates",
        FIT + "print(jf.design(fit, np.linspace(0, 8, SIZE), sigma=0.05, n=3, seed=0))",
        f"design {COLUMNS} --model '{DECAY}' {STAR} --candidates 0:8:SIZE --error 0.05 -n 3",
        STUDY + f"models.m.formula = '{DECAY}'\n"
        "design = { candidates = { from = 0, to = 8, n = SIZE }, sigma = 0.05, n = 3 }",
    ),
}


def write_inputs(folder: Path, size: int, rows: int) -> None:
    def table(name, header, *columns):
        np.savetxt(folder / name, np.column_stack(columns), delimiter=",", header=header)

    rng, code = np.random.default_rng(size), {}
    exec(CODE, code)
    (folder / "code_of_mine.py").write_text(CODE)
    x = rng.uniform(0, 4, rows)
    y = 2 * np.exp(-1.3 * x) + 1 + 0.1 * rng.standard_normal(rows)
    table("data.csv", "x,y,sigma", x, y, np.full(rows, 0.1))
    y = code["simulator"](2, 1.3, 1) + 0.1 * rng.standard_normal(20)
    table("spectrum.csv", "y,sigma", y, np.full(20, 0.1))
    design = rng.uniform(0, 4, (size, 3))
    table("design.csv", "a,b,c", design)
    table("outputs.csv", "", np.array([code["simulator"](*row) for row in design]))


def measure(words: list[str], folder: Path) -> str:
    """Wall seconds, CPU seconds and peak megabytes of one process."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen([sys.executable, *words], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        if child.returncode not in (0, 3):
            raise SystemExit(f"{words} failed:\n{log.read().decode()[-2000:]}")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    remark = " (not reliable)" * (child.returncode == 3)
    return f"{wall:.2f} / {cpu:.2f} / {usage.ru_maxrss / 1024:.0f}{remark}"


def row(name: str, feature: Feature, size: int) -> list[str | None]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_inputs(folder, size, size if feature.unit == "rows" else 100)
        python, command, study = (
            text and text.replace("SIZE", str(size))
            for text in (feature.python, feature.command, feature.study)
        )
        (folder / "study.toml").write_text(study or "")
        return [
            name,
            f"{size:,} {feature.unit}",
            measure(["-c", PYTHON + python], folder),
            command and measure(["-m", "jeffreys", *shlex.split(command)], folder),
            study and measure(["-m", "jeffreys", "run", "study.toml"], folder),
        ]


def main(wanted: list[str]) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(Path(__file__).with_name("results") / "bytecode")
    measure(["-c", WARM_UP], Path())
    for words in (["-m", "jeffreys", "--help"], ["-c", "import scipy.stats"]):
        print(shlex.join(words), measure(words, Path()))
    rows = []
    for name, feature in FEATURES.items():
        if not wanted or any(word in name for word in wanted):
            for size in (feature.size, 10 * feature.size):
                rows.append(row(name, feature, size))
                print(*rows[-1], sep=" | ", file=sys.stderr)
    print("Each cell is wall seconds / CPU seconds / peak MB.")
    print(Table(["feature", "size", "Python", "command line", "study file"], rows).to_markdown())


if __name__ == "__main__":
    main(sys.argv[1:])
