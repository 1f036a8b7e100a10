"""Collages of the photographs of textures that scikit-image ships."""

import itertools
from collections.abc import Iterator

import numpy as np

from .cases import Case
from .parts import Part


def photographs() -> Iterator[Case]:
    """Each two of scikit-image's brick, grass and gravel, at equal contrast.

    Returns
    -------
    cases : iterator of Case
        For each pair, side by side, and then one in a disc.

    Examples
    --------
    >>> image = next(unweave.datasets.photographs()).image
    """
    import skimage.data

    y, x = np.ogrid[-128:128, -128:128]
    regions = np.broadcast_to(x < 0, (256, 256)), np.hypot(y, x) < 96
    pairs = itertools.combinations(("brick", "grass", "gravel"), 2)
    for number, (names, region) in enumerate(itertools.product(pairs, regions)):
        parts = []
        for name, where in zip(names, (region, ~region), strict=True):
            photo = getattr(skimage.data, name)()[:256, 128:384].astype(np.float32)
            texture = Part((photo - photo.mean()) / photo.std(), None, "grains")
            parts.append(texture.within(where.astype(np.float32)))
        yield Case("photographs", number, parts[0].signal + parts[1].signal, tuple(parts))
