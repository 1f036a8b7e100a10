"""The function by which ImageJ turns the numbers of an 8-bit or 16-bit image into values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import InputError

# By the number that ImageJ stores as ``cf``. The coefficients are ``c0``, ``c1``...
_FUNCTIONS: dict[int, Callable[..., Any]] = {
    **dict.fromkeys(range(4), lambda x, *c: np.polyval(c[::-1], x)),
    4: lambda x, a, b: a * np.exp(b * x),
    5: lambda x, a, b: a * x**b,
    6: lambda x, a, b: a * np.log(b * x),
    7: lambda x, a, b, c, d: d + (a - d) / (1 + (x / c) ** b),  # Rodbard
    8: lambda x, a, b, c, d: b * np.maximum(x - a, 0) ** c * np.exp((a - x) / d),  # gamma variate
    9: lambda x, a, b, c: a + b * np.log(x - c),
    10: lambda x, a, b, c, d: np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0),
    11: lambda x, a, b, c: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d: a + (b - a) * np.exp(-(((x - c) / d) ** 2) / 2),
    13: lambda x, a, b, c: a * (1 - np.exp(-b * x)) + c,
    21: lambda x, *_: np.log10(255 / (255 - np.minimum(x, 254.5))),  # optical density
}
_NONE = 20
_SIGNED = (0, -32768, 1)


def table(fields: Mapping[str, Any], dtype: np.dtype) -> np.ndarray | None:
    """The value of each stored number: int16 for a signed image, else float32 as in ImageJ."""
    if fields.get("cf", _NONE) == _NONE or dtype.str[1:] not in ("u1", "u2"):
        return None
    if fields["cf"] not in _FUNCTIONS:
        raise InputError("its calibration is of an unknown kind: convert it to 32 bits in ImageJ")
    coefficients = [float(fields[f"c{i}"]) for i in range(5) if f"c{i}" in fields]
    with np.errstate(all="ignore"):
        values = _FUNCTIONS[fields["cf"]](np.arange(256.0**dtype.itemsize), *coefficients)
        values = values.astype(np.int16 if (fields["cf"], *coefficients) == _SIGNED else np.float32)
    return values if values.dtype.kind == "i" else np.where(np.isfinite(values), values, np.nan)
