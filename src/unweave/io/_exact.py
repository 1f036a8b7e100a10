"""Fitting values into the types that a format has, without changing one."""

import numpy as np

from ..errors import InputError


def exactly(values: np.ndarray, types: str, format_name: str) -> np.ndarray:
    """`values` in their own type if it is among `types`, else in the first that holds them all."""
    choices = [np.dtype(code) for code in types.split()]
    if values.dtype in choices:
        return values
    choices.sort(key=lambda choice: (choice.kind == "f") != (values.dtype.kind == "f"))
    for choice in choices:
        with np.errstate(invalid="ignore", over="ignore"):
            cast = values.astype(choice)
            kept = np.array_equal(cast, values, equal_nan=True)
            if kept and np.array_equal(cast.astype(values.dtype), values, equal_nan=True):
                return cast
    names = ", ".join(choice.name for choice in choices)
    raise InputError(
        f"{format_name} cannot hold these {values.dtype} values exactly: convert them to one of "
        f"{names}, or write NRRD"
    )
