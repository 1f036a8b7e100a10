"""Whether the patterns found in a case are its parts."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from .parts import Part

FOLLOWS = 0.5
"""The least correlation of a pattern's energy with where its part is."""
RESEMBLES = 0.7
"""The least correlation of its layer with a part that is everywhere, and so has no place."""

Lazy = Callable[[], np.ndarray]


def solved(parts: Sequence[Part], energies: Sequence[Lazy], layers: Sequence[Lazy]) -> bool:
    """Score patterns against the `parts`, given each pattern's `energy` and `layer` methods.

    Returns
    -------
    solved : bool
        Whether there is one pattern for each part, and each pattern's map follows its own part.

    Examples
    --------
    >>> found = unweave.decompose((case := unweave.datasets.composite(64)).image).patterns
    >>> unweave.datasets.solved(case.parts, [p.energy for p in found], [p.layer for p in found])
    True
    """
    if len(parts) != len(energies):
        return False
    maps = [energy() for energy in energies] if any(p.where is not None for p in parts) else []
    looks = [layer() for layer in layers] if any(p.where is None for p in parts) else []
    follows = np.array(
        [
            [_correlation(part.signal, layer) >= RESEMBLES for layer in looks]
            if part.where is None
            else [_correlation(part.where, energy) >= FOLLOWS for energy in maps]
            for part in parts
        ]
    ).reshape(len(parts), len(parts))
    return bool(follows[linear_sum_assignment(follows, maximize=True)].all())


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = (np.ravel(v - v.mean()) for v in (a, b))
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
