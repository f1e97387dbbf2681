"""A first study file for a table, which runs as it stands and is meant to be edited."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from jeffreys.data import Data
from jeffreys.errors import DataError, StorageError
from jeffreys.storage import write_text
from jeffreys.study import schema
from jeffreys.study.files import Files
from jeffreys.study.validation import validate_data
from jeffreys.tables import Table

# A looser guess than `read_data` may make, since the user reads the study before it runs.
_ERROR = "sig(ma)?|σ|err(or)?s?|unc(ertainty)?|st?d"
_LABEL = re.compile(r"name|c?id|idx|index|row|no|number|seq|recno|#", re.I)
_ERROR_NAME = re.compile(r".*(sigma|σ|err(or)?s?|unc(ertainty)?)(_?y)?|e_.+|d(y|mu|mag)|st?d", re.I)

_TEMPLATE = """\
# Run this with: jeffreys run {name}
seed = 1

# The columns are {columns}.
# Check that the right ones are chosen.
[data]
{data}

# These priors are only as wide as the data suggest. The evidence depends on them, so put in
# their place what you knew before you measured. "*" serves any parameter with no prior.
[priors]
{priors}

[models.line]
formula = "a + b*{u}"
{noise}
[models.parabola]
formula = "a + b*{u} + c*{u}^2"
{noise}
# [models.mine]
# function = "models.py:mine"
# priors = {{ amplitude = "uniform(0, 10)", lifetime = "loguniform(0.1, 100)" }}

[predict]
x = {{ from = {low!r}, to = {high!r}, n = 11 }}
"""


def _toml(value: Any) -> str:
    """TOML writes text, numbers and lists as JSON does."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def _error_of(name: str, among: list[str]) -> str | None:
    """The column that is named as this one's error: dmb, e_mb, mb_err and their like."""
    own = re.escape(name)
    pattern = rf"(d|e|delta|{_ERROR})[_ ]?{own}|{own}[_ ]?({_ERROR})"
    return next((other for other in among if re.fullmatch(pattern, other, re.I)), None)


def _varies(table: Table, name: str) -> bool:
    return len(set(table.text(name))) > 1


def _guess(table: Table, given: dict[str, Any]) -> dict[str, Any]:
    """x, y and σ: by their names where those say so, and otherwise in order."""
    numeric = [name for name in table.names if not table.column(name).is_text]
    chosen = {role: role for role in "xy" if role in numeric} | given
    roles = [chosen[role] for role in ("x", "y", "sigma") if role in chosen]
    keys = [key for one in roles for key in (one if isinstance(one, list) else [one])]
    taken = {table.name(k) for k in keys if type(k) is int or (isinstance(k, str) and k in table)}
    rest = [name for name in numeric if name not in taken]
    positive = [name for name in rest if (table.numbers(name, allow_missing=True) > 0).any()]
    own_error = {name: _error_of(name, positive) for name in numeric}
    loose = [name for name in positive if _ERROR_NAME.fullmatch(name)]
    loose = [name for name in loose if name not in own_error.values()]
    values = [name for name in rest if name not in (*loose, *own_error.values())]
    missing = [role for role in "xy" if role not in chosen]
    useful = [name for name in values if _varies(table, name) and not _LABEL.fullmatch(name)]
    values = useful if len(useful) >= len(missing) else values
    if len(values) < len(missing):
        raise DataError(f"{table.source} needs two columns of numbers, for x and y.")
    if "x" in missing:
        chosen["x"] = values.pop(0)
    if "y" in missing:
        chosen["y"] = next((name for name in values if own_error[name]), values[0])
        values.remove(chosen["y"])
    y = chosen["y"]
    if not {"sigma", "sigma_low"} & chosen.keys() and (isinstance(y, int) or y in table):
        errors = [own_error.get(table.name(y))]
        errors += loose + (values if len(numeric) == 3 and not table.column(-1).name else [])
        if sigma := next(filter(None, errors), None):
            chosen["sigma"] = sigma
    return {role: chosen.pop(role) for role in ("file", "x", "y")} | chosen


def write_starter(written: dict[str, Any], path: Path) -> str:
    """`written` is a ``[data]`` section, in which the columns may be left out.

    Returns:
        The columns that were chosen, in words.
    """
    if path.exists():
        raise StorageError(f"{path} exists already. Give another name with --out.")
    validate_data(written)
    files = Files(Path())
    reading = {key: written[key] for key in written if key in schema.TableFile.model_fields}
    table = files.table(schema.TableFile.model_validate(reading | {"skip_missing": False}))
    section = _guess(table, written)
    # A covariance may hold the statistical errors already, which only the user knows.
    spare = section.pop("sigma", None) if "cov" in written and "sigma" not in written else None
    data = files.data(validate_data(section))
    if isinstance(data.x, dict) or data.x.dtype.kind != "f":
        raise DataError("The starter's models need one column of numbers as x. Name it with --x.")
    places = [(section, "file"), (section, "cov"), (section.get("cov"), "file")]
    for holder, key in places:
        if isinstance(holder, dict) and isinstance(holder.get(key), str):
            holder[key] = Path(os.path.relpath(holder[key], path.parent)).as_posix()
    x = data.inputs.coordinates()[:, 0]
    low, high = float(x.min()), float(x.max())
    centre, width = (low + high) / 2, (high - low) / 2 or 1.0
    digits = 2 - int(np.log10(width) // 1)
    has_errors = data.sigma is not None or bool({"sigma_low", "cov"} & section.keys())
    text = _TEMPLATE.format(
        name=_toml(path.name),
        columns=", ".join(map(_toml, table.names[:30])),
        data="\n".join(f"{key} = {_toml(value)}" for key, value in section.items()),
        priors="\n".join(
            f'{name} = "{prior}"' for name, prior in _priors(data, has_errors).items()
        ),
        u=f"((x {'+' if centre < 0 else '-'} {abs(round(centre, digits)):.12g})/{width:.3g})",
        noise="" if has_errors else 'noise = "gaussian(scatter=s)"\n',
        low=low,
        high=high,
    )
    write_text(path, text)
    words = ", ".join(f"{k} = {_toml(section[k])}" for k in ("x", "y", "sigma") if k in section)
    return words + f". If the covariance leaves out {spare}, add sigma = {_toml(spare)}" * bool(
        spare
    )


def _priors(data: Data, has_errors: bool) -> dict[str, str]:
    spread = float(np.ptp(data.y)) or abs(float(data.y[0])) or 1.0
    centre = round(float(np.mean(data.y)), 1 - int(np.log10(spread) // 1))
    wide = f"normal(0, {spread:.2g})"
    priors = {"a": f"normal({centre:.12g}, {spread:.2g})", "b": wide, "c": wide}
    return (
        priors
        if has_errors
        else priors | {"s": f"loguniform({spread / 1e4:.1g}, {2 * spread:.1g})"}
    )
