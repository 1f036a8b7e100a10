"""Fitting values into the types that a format has, without changing one."""

from typing import Any

import numpy as np

from ..errors import InputError
from ._flat import slabs


def exactly(values: Any, types: str, format_name: str) -> Any:
    """`values` in their own type if it is among `types`, else in the first that holds them all."""
    choices = [np.dtype(code) for code in types.split()]
    if values.dtype in choices:
        return values
    choices.sort(key=lambda choice: (choice.kind == "f") != (values.dtype.kind == "f"))
    for choice in choices:
        surely = np.can_cast(values.dtype, choice) and values.dtype.itemsize < 8
        if surely or all(_kept(slab, choice) for slab in slabs(values)):
            return values.astype(choice)
    names = ", ".join(choice.name for choice in choices)
    raise InputError(
        f"{format_name} cannot hold these {values.dtype} values exactly: convert them to one of "
        f"{names}, or write NRRD"
    )


def within(values: Any, low: int, high: int) -> bool:
    """Whether all of some integers lie from `low` to `high`."""
    return all(low <= int(slab.min()) and int(slab.max()) <= high for slab in slabs(values))


def _kept(values: np.ndarray, dtype: np.dtype) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype)
        same = np.array_equal(cast, values, equal_nan=True)
        return same and np.array_equal(cast.astype(values.dtype), values, equal_nan=True)
