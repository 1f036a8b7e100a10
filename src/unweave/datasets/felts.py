"""A volume of separate fibres, as micro-CT shows a felt."""

import numpy as np
from scipy import ndimage

from ..errors import InputError
from . import parts
from .cases import Case
from .parts import Part

_SOLID = 0.15  # of the volume


def felt(
    size: int = 96, seed: int = 0, *, families: int = 3, radius: float = 4.0, degrees: float = 5.0
) -> Case:
    """A cube of rough, solid fibres, 5 to 12 diameters long, each about `degrees` off its axis.

    Returns
    -------
    case : Case
        Each family is a part. Their axes lie 40° apart or more.

    Examples
    --------
    >>> volume = unweave.datasets.felt(48, families=2).image
    """
    if not (1 <= families <= 5 and 1 <= radius <= size / 8):
        raise InputError("a felt has 1 to 5 families, and a radius from 1 to an eighth of its size")
    rng, shape = np.random.default_rng(seed), (size,) * 3
    axes = parts.directions(families, 3, rng)
    bumps = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 0.7 * radius)
    thickness = radius * (1 + 0.18 * bumps / bumps.std())
    owners, count = np.zeros(shape, np.uint8), 0
    while count < families or np.count_nonzero(owners) < _SOLID * owners.size:
        axis = axes[count % families] + np.radians(degrees) * rng.normal(size=3)
        axis, centre = axis / np.linalg.norm(axis), rng.uniform(0, size, 3)
        near = (
            parts.square_distance(shape, centre, axis) < (rng.uniform(0.8, 1.25) * thickness) ** 2
        )
        within = np.abs(parts.height(shape, axis, centre)) < rng.uniform(5, 12) * radius
        owners[near & within] = 1 + count % families
        count += 1
    solids = [
        ndimage.gaussian_filter(np.float32(1) * (owners == i + 1), 1) for i in range(families)
    ]
    found = [Part(s, s, "fibres", axis) for s, axis in zip(solids, axes, strict=True)]
    return Case.of("felt", seed, found, 0.03 * rng.standard_normal(shape, np.float32))
