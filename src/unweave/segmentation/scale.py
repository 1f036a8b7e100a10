"""The range of wavelengths at which to describe an image."""

import math

import numpy as np

from .features import CELLS_PER_SCALE
from .tones import places

FINEST = 2.8
"""The shortest useful wavelength, in voxels."""

_CELL = {2: 4, 3: 3}  # voxels
_CELLS = {2: (64**2, 170**2), 3: (24**3, 38**3)}  # the fewest worth having, and the most to fit


def choose(
    image: np.ndarray, mask: np.ndarray | None, spacing: tuple[float, ...], scale: float | None
) -> tuple[float, float]:
    """The longest wavelength, unless `scale` gives it, and the shortest.

    Cells are a few voxels wide, narrower in a small image, wider if it has no fine detail,
    and wide enough for their number to be bounded.
    """
    finest, step = min(spacing), oversampling(image, mask, int(np.argmin(spacing)))
    if scale is None:
        ndim = 3 if sum(n > 4 * _CELL[3] for n in image.shape) == 3 else 2
        filled = 1 if mask is None else max(np.count_nonzero(mask) / mask.size, 0.25)

        def cells(width: int) -> float:
            sizes = np.maximum(width * finest / np.array(spacing), 1)
            return filled * math.prod(np.ceil(image.shape / sizes))

        (fewest, most), width = _CELLS[ndim], _CELL[ndim]
        while cells(width) > most or (width < step * _CELL[ndim] and cells(width + 1) >= fewest):
            width += 1
        while width > 2 and cells(width) < fewest / 2**ndim:
            width -= 1
        scale = CELLS_PER_SCALE * width * finest
    return scale, max(FINEST * finest, min(FINEST * finest * step, scale / 4), scale / 32)


def oversampling(image: np.ndarray, mask: np.ndarray | None, axis: int) -> int:
    """1, 2, 4 or 8: the first lag at which second differences show more than noise."""
    where, powers = places(image.shape, mask, 5000), []
    for lag in (1, 2, 4, 8, 16):
        power = 0.0
        for along in {axis, image.ndim - 1, image.ndim - 2}:
            before, after = list(where), list(where)
            before[along] = np.maximum(where[along] - lag, 0)
            after[along] = np.minimum(where[along] + lag, image.shape[along] - 1)
            bend = image[tuple(before)] - 2 * image[where] + image[tuple(after)]
            if mask is not None:
                bend = bend[mask[tuple(before)] & mask[tuple(after)]]
            power += float(bend @ bend) / max(len(bend), 1)
        powers.append(power)
    gains = np.diff(powers)  # white noise adds the same at every lag
    return 2 ** int(np.argmax(gains >= 0.15 * gains.max())) if gains.max() > 0.1 * powers[0] else 1
