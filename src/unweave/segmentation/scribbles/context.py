"""How far a class's neighbours speak for it.

Classes that form wide regions gain from strong smoothing, and thin ones are erased by it. So all
that smooths is weighted by the image's *cohesion*, from 0 for thin classes to 1 for regions.
"""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Array, namespace
from .. import thresholds as t
from ..logits import softmax

REACH = 6
"""The deviation, in cells, of the neighbourhood."""
_ROUNDS = 3


def cohesion_of(shares: np.ndarray, nearby: np.ndarray) -> float:
    """From each class's probability at some places, and its mean around them, in rows.

    It rests on the share of a class's surroundings that is that class, beyond chance.
    """
    chance = 1 / len(shares)
    own = np.mean((shares * nearby).sum(axis=1) / (shares.sum(axis=1) + 1e-9))
    return float(np.interp((own - chance) / (1 - chance), t.COHESIVE, (0, 1)))


def blended(ends: tuple[float, float], cohesion: float) -> float:
    """A setting between its value for thin classes and that for regions."""
    return ends[0] + cohesion * (ends[1] - ends[0])


def prior(unary: Array, nearby: Callable[[Array], Array], cohesion: float, weight: float) -> Array:
    """The logits that the neighbours add to `unary`, by a mean field.

    The logarithm of a class's share `nearby` bars it where it is absent, and leaves classes that
    are mixed alone. The share itself is the term of a Potts model.
    """
    xp, (barring, pull) = namespace(unary), (blended(e, cohesion) for e in (t.BARRING, t.POTTS))
    added = xp.zeros_like(unary)
    for _ in range(_ROUNDS):
        shares = nearby(softmax(unary + added))
        added = weight * (barring * xp.log(shares + t.ABSENT) + pull * shares)
    return added
