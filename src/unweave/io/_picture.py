"""What the formats of ordinary pictures share."""

import numpy as np

# EXIF and TIFF orientation: whether to transpose, then the step along rows and along columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    """A picture ordered ``y, x (, channel)``, turned as its EXIF orientation says."""
    transpose, down, across = _TURNS.get(orientation or 1, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]


def is_grey(palette: np.ndarray) -> bool:
    """Whether every colour of a palette, one to a row, is a grey."""
    return bool((palette == palette[:, :1]).all())
