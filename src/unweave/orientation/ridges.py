"""Which voxels are fibres: those that stand out from their surroundings, to the same side."""

import math

import numpy as np

from .._core.arrays import Array, namespace
from .._core.boxes import Box
from . import thresholds as t
from .scales import Ladder, Patch, on_voxels

_MILLS = math.sqrt(math.pi / 2)  # beside a step, the most that a blur moves a value, over σ · slope


def heights(ladder: Ladder, image: Patch, box: Box) -> Array:
    """How far each channel lies over its mean around, beyond what a step nearby accounts for."""
    xp, coarse = namespace(image.values), t.SURROUNDINGS

    def mean(sigma: float, box: Box) -> Array:
        blur = ladder.blur(image.lattice, ladder.lattice(sigma), box, sigma)
        total = blur(image.values, image.box)
        return (
            total if image.certainty is None else total / (blur(image.certainty, image.box) + 1e-12)
        )

    def slope(box: Box) -> Array:
        gradients, _ = ladder.slopes(image, coarse, box)
        return xp.stack([xp.linalg.vector_norm(gradient, axis=0) for gradient in gradients])

    near = on_voxels(ladder, ladder.lattice(t.RIDGE), box, lambda box: mean(t.RIDGE, box))
    near -= on_voxels(ladder, ladder.lattice(coarse), box, lambda box: mean(coarse, box))
    step = on_voxels(
        ladder, ladder.lattice(coarse), box, lambda box: slope(box) * (_MILLS * coarse)
    )
    return near - xp.maximum(xp.minimum(near, step), -step)


def weight(ladder: Ladder, image: Patch, box: Box, tone: tuple[float, ...]) -> Array:
    """From 0 to 1, with one component. The `tone` takes a typical fibre's `heights` to 1."""
    found, (low, high) = heights(ladder, image, box), t.FIBRE_HEIGHT
    height = sum(found[k : k + 1, ...] * part for k, part in enumerate(tone))
    return namespace(found).clip((height - low) / (high - low), 0.0, 1.0)


def reach(ladder: Ladder) -> np.ndarray:
    """The voxels around its box that `weight` reads."""
    return ladder.reach(t.SURROUNDINGS, 0) + ladder.lattice(t.SURROUNDINGS).step


def tone_of(found: np.ndarray) -> tuple[float, ...]:
    """From a sample of `heights`, by channel. Fibres lie on the side to which they are skewed."""
    found = found.astype(float)
    skew = found @ np.square(found).sum(0)
    if np.square(found).max() < t.FLAT:
        return (0.0,) * len(found)
    way = skew / np.linalg.norm(skew) if skew.any() else np.eye(len(found))[0]
    height = way @ found
    if way.sum() < 0 and np.mean(height**3) < t.DARK * np.mean(height**2) ** 1.5:
        way, height = -way, -height  # the gaps between crowded, bright fibres
    height = height.clip(math.sqrt(t.FLAT))
    typical = np.quantile(height, 0.5, weights=height**2, method="inverted_cdf")
    return tuple((way / typical).tolist())
