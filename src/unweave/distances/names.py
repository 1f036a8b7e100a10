"""The distances' names."""

from collections.abc import Callable

import numpy as np

from ..errors import InputError
from .dependence import MEASURES

Distance = str | Callable[[np.ndarray, np.ndarray], float]

NAMES = (*(name + end for end in ("", "_maxima", "_roi") for name in MEASURES), "rgff", "psnr")


def check_name(name: Distance) -> None:
    if not callable(name) and name not in NAMES:
        raise InputError(
            f"there is no distance {name!r}: choose rgff, psnr, or one of {', '.join(MEASURES)}, "
            "which may end in _maxima or _roi"
        )
