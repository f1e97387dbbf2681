"""Finding the unit in a column's heading."""

import re

_SYMBOL = (
    r"(?:[TGMkcmuµμnpf]?(?:eV|EV|Hz|Jy|pc|yr|barn|bar|Pa|mol|rad|mag|Ohm|[Ωmsg]|[VAWJKTNb])"
    r"|ergs?|deg(?:rees?|C)?|arc(?:sec|min)|mas|days?|hr?|min|sec|AU|au|Msun|sr|seconds?|minutes?|hours?|years?|met(?:er|re)s?|volts?|kelvin"
    r"|counts?|events?"
    r"|Angstrom|Å|microns?|percent|pct|%|°[CF]?|a\.u\.|arb\.?)(?:(?:\^|\*\*)?-?\d|[⁻¹²³]+)?"
)
_COMMON = re.compile(rf"(?:1/|1e-?\d+ )?{_SYMBOL}(?: ?[ */.·] ?{_SYMBOL})*")
_BRACKETED = re.compile(r"(.*?)(\s*)(\[[^\[\]]*\]|\([^()]*\))")
_QUALIFIER = re.compile(
    r"stat|sys|tot|abs|rel|rms|obs|exp|err|upper|lower|high|low|std|sd$|\d.?(σ|sigma)|\d+ ?%",
    re.IGNORECASE,
)


def is_common_unit(text: str) -> bool:
    return _COMMON.fullmatch(text) is not None


def unbracket(text: str) -> str:
    """``[z]`` as ``z``; any other text as it is."""
    match = _BRACKETED.fullmatch(text)
    return match[3][1:-1].strip() if match and not match[1] else text


def split_heading(heading: str) -> tuple[str, str | None]:
    """The name and unit in ``E [MeV]``, ``E (MeV)`` or ``E / MeV``. ``H(z)`` has no unit."""
    if (match := _BRACKETED.fullmatch(heading)) and match[1]:
        name, gap, unit = match[1], match[2], match[3][1:-1].strip()
        set_apart = bool(gap) or match[3].startswith("[")
        worded = any(char.isalpha() for char in unit) and not _QUALIFIER.match(unit)
        if is_common_unit(unit) or (set_apart and worded):
            return name, unit
    name, slash, unit = heading.partition(" / ")
    return (name, unit) if slash and is_common_unit(unit) else (heading, None)


def unit_in_suffix(name: str) -> str | None:
    """The unit that a name such as ``flux_mJy`` or ``error %`` ends with."""
    *stem, suffix = re.split(r"[_ /]", name)
    return suffix if stem and is_common_unit(suffix) else None
