"""Checks of numeric options."""

import math
import sys
from numbers import Integral, Real
from typing import Any

from ..errors import InputError


def whole(value: Any, name: str, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r:.40}")
    return int(value)


def number(value: Any, name: str, low: float = 0.0, high: float = math.inf) -> float:
    """`value` as a float, if it is finite and from `low` to `high`."""
    if not isinstance(value, Real) or not low <= float(value) <= min(high, sys.float_info.max):
        limits = f"{low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a finite number, {limits}, not {value!r:.40}")
    return float(value)
