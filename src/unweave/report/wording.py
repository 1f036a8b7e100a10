"""How measurements are put in the tables and captions of every job."""

import math
from collections.abc import Sequence

ANGLES = "Angles run anticlockwise from x as a y-x slice is shown"


def unit_name(calibrated: bool, unit: str | None, ndim: int) -> str:
    """What lengths are in. It is empty where there is a spacing but no unit."""
    return (unit or "") if calibrated else "px" if ndim == 2 else "voxels"


def length(value: float | None, unit: str) -> str:
    return f"{float(f'{value:.3g}'):g} {unit}".strip() if value else ""


def direction(vector: Sequence[float] | None) -> str:
    return " ".join(f"{round(part, 2) + 0.0:+.2f}" for part in vector or ())


def direction_heading(ndim: int) -> str:
    return f"direction ({' '.join('zyx'[-ndim:])})"


def counted(number: int, one: str, several: str) -> str:
    return f"{number or 'no'} {several if number > 1 else one}"


def percent(share: float) -> str:
    """To a tenth of a percent, or to two digits of what little it has or lacks."""
    little = 100 * min(share, 1 - share)
    decimals = min(1 - math.floor(math.log10(little)), 10) if 1e-9 < little < 0.995 else 1
    return f"{share:.{decimals}%}"


def numbers(values: Sequence[float]) -> list[str]:
    """With three digits, or more if they lie close together."""
    size, span = max(map(abs, values)), max(values) - min(values) or 1.0
    digits = min(int(math.log10(size / span + 1)) + 3, 15)
    rounded = (float(f"{value:.{digits}g}") + 0.0 for value in values)
    return [f"{value:.{max(digits, 6)}g}" for value in rounded]


def in_degrees(kind: str | None, vector: Sequence[float] | None) -> str:
    """What the direction of that `kind` of texture is, and its angles as `orient` gives them."""
    if not vector:
        return ""
    *z, y, x = vector
    turn = round(math.degrees(math.atan2(-y, x)))
    rise = round(math.degrees(math.atan2(sum(z), math.hypot(y, x))))
    name = "axis" if kind == "fibres" else "normal"
    if abs(rise) == 90:
        return f"{name} along z"
    return f"{name} at {turn % 180}°" + f", elevation {rise if 0 <= turn < 180 else -rise}°" * len(
        z
    )


def direction_legend(ndim: int) -> str:
    if ndim == 2:
        return f"The direction of stripes is their normal, which points across them. {ANGLES}."
    return (
        "The direction of fibres is their axis, and that of sheets their normal, which points "
        f"across them. {ANGLES}, and elevation is towards z."
    )


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def sentence(clause: str) -> str:
    """With a full stop, and a capital unless it starts with what may be a file's name."""
    word = clause.partition(" ")[0]
    start = clause[:1].upper() if word.isalpha() and word.islower() else clause[:1]
    return start + clause[1:] + "." * (not clause.endswith("."))


def sentences(clauses: str) -> list[str]:
    """Of clauses that are joined by semicolons, as in a table's title."""
    return [sentence(clause) for clause in clauses.split("; ") if clause]


def treatment(remarks: str, masked: bool) -> list[str]:
    """What was done to an input, from the `remarks` of a title and whether it came `masked`."""
    said = ["Whatever the input has masked, or as NaN, was left out."] * masked
    said += [f"Of the scan, {s}" if s[0] in "<0123456789" else s for s in sentences(remarks)]
    return said or ["Nothing was masked or corrected."]
