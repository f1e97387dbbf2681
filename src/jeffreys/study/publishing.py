"""Write a study's results to its folder: all of them, or none."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jeffreys as jf
from jeffreys import storage
from jeffreys.arrays import checksum
from jeffreys.errors import OptionError, StorageError
from jeffreys.study.results import StudyResults

type Writer = Callable[[Path], Any]
type Checked = list[jf.Section]
FIGURE_FORMATS = ("png", "pdf", "svg", "eps", "jpg")
MOST_POINTWISE_ROWS = 500  # summed over the fits. Each row adds up to 80 kB to the saved result
OVERVIEW = ("report.html", "figure.png", "summary.json")


def file_name(name: str) -> str:
    """A user's name as part of a file's: itself if plain, and otherwise tamed and told apart."""
    plain = re.sub(r"[^a-z0-9_-]+", "_", name.lower())[:40]
    return name if plain == name and name else f"{plain}-{checksum(name)[:8]}"


def check_figure_path(path: Path) -> None:
    if path.suffix[1:].lower() not in FIGURE_FORMATS:
        raise OptionError(
            f"Cannot draw to {path}. End it with one of .{', .'.join(FIGURE_FORMATS)}."
        )


def write_figure(result: Any, path: Path) -> None:
    """A result's main plot."""
    from jeffreys.plots.finishing import finished  # it imports Matplotlib

    with storage.atomic_path(path) as scratch:
        finished(result.plot).savefig(scratch, format=path.suffix[1:].lower(), dpi=150)


def pictured(results: StudyResults) -> Any:
    """The result whose plot stands for the study, if any has one."""
    ordered = (results.inference, results.mixture, results.plan, *results.validations.values())
    return next((r for r in (*ordered, *results.parts().values()) if hasattr(r, "plot")), None)


def _write_report(results: StudyResults, checked: Checked, path: Path) -> None:
    (_, first), *others = results.parts().items()
    # An emulator's plot is that of its validation, which has a section of its own if it was wanted.
    plain = list(results.emulators.values())
    items = [(heading, one.blocks() if one in plain else [one]) for heading, one in others]
    sections = [*checked, *(jf.Section(heading, *own) for heading, own in items)]
    sections += [jf.Section("Notes on the input", *results.notes)] * bool(results.notes)
    jf.write_report(
        path,
        first,
        sections=sections,
        title=results.title,
        provenance={f"SHA-256 of {name}": digest for name, digest in results.checksums.items()},
        seed=results.seed,
        checks=False,
    )


def _text(make: Callable[[], str]) -> Writer:
    return lambda path: storage.write_text(path, make())


def _writers(results: StudyResults, checked: Checked | None) -> Iterator[tuple[str, Writer]]:
    if checked is not None:
        yield "report.html", partial(_write_report, results, checked)
    if (shown := pictured(results)) is not None:
        yield "figure.png", partial(write_figure, shown)
    if results.inference is not None:
        stem = "comparison" if len(results.fits) > 1 else "fit"
        rows = sum(
            len(p.data) for f in results.fits.values() for p in f.require_problem().parts.values()
        )
        pointwise = None if rows <= MOST_POINTWISE_ROWS else False
        yield f"{stem}.nc", partial(results.inference.save, log_likelihood=pointwise)
        yield f"{stem}.csv", _text(results.inference.to_csv)
        yield f"{stem}.tex", _text(results.inference.to_latex)
    for kind, named in (("emulator", results.emulators), ("series", results.series)):
        for name, result in named.items():
            yield "-".join(dict.fromkeys([kind, file_name(name)])) + ".nc", result.save
    for name, suggestion in results.suggestions.items():
        yield f"next-runs-{file_name(name)}.csv", suggestion.save
    if results.mixture is not None:
        yield "mixture.nc", results.mixture.save
    if results.prediction is not None:
        yield "prediction.csv", _text(results.prediction.table().to_csv)
    if results.plan is not None:
        yield "plan.nc", results.plan.save
        yield "plan.csv", _text(results.plan.to_csv)
        if results.plan is not shown:
            yield "plan.png", partial(write_figure, results.plan)
    yield "summary.json", _text(lambda: json.dumps(results.to_dict(), indent=1) + "\n")


def publish(results: StudyResults, checked: Checked | None, out: Path, inputs: list[Path]) -> None:
    """Files are made in a scratch folder, and take their places only once all are whole.

    `checked` holds the report's sections of checks, and is None if there is to be no report.
    """
    from jeffreys.plots.finishing import drawn_once  # it imports Matplotlib

    writers = dict(_writers(results, checked))
    shown = (pictured(results), results.plan)
    if any(read.suffix == ".nc" and read.parent.samefile(out) for read in inputs):
        # The report, the figure and the summary there are those of the saved result.
        kind = "prediction" if results.plan is None else "plan"
        writers = {f"{kind}-" * (name in OVERVIEW) + name: own for name, own in writers.items()}
    results.files = [out / name for name in writers]
    for path in results.files:
        if path.is_dir() or (path.exists() and any(path.samefile(read) for read in inputs)):
            raise StorageError(f"The results would replace {path}. Give them another folder.")
    try:
        with (
            tempfile.TemporaryDirectory(prefix=".writing-", dir=out) as scratch,
            drawn_once(result.plot for result in shown if result is not None),
        ):
            for name, write in writers.items():
                write(Path(scratch, name))
            for name in writers:
                Path(scratch, name).replace(out / name)
    except OSError as error:
        raise StorageError(f"Cannot write to {out}: {error.strerror}. Check the disk.") from error
