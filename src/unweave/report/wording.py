"""How measurements are put in the tables and captions of every job."""

from collections.abc import Sequence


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
